// SPDX-License-Identifier: BSD-3-Clause
#include "passes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "event_words.h"
#include "pass/decoder.h"

/* The fast path takes only ranges that were walked before, so the block engine goes twice. */
static const struct way {
	const char *name;
	enum tcs_engine engine;
	enum {
		EVENTS,
		PATHS,
		COUNTS
	} result;
} ways[] = {
	{ "auto", TCS_ENGINE_AUTO, EVENTS },
	{ "auto, warm", TCS_ENGINE_AUTO, EVENTS },
	{ "opencsd", TCS_ENGINE_OPENCSD, EVENTS },
	{ "paths, warm", TCS_ENGINE_AUTO, PATHS },
	{ "counts, warm", TCS_ENGINE_AUTO, COUNTS },
	{ "counts, opencsd", TCS_ENGINE_OPENCSD, COUNTS },
};

/* Each list ends with the health of the pass. */
struct pass {
	text_list details;
	text_list flow; /* the same, but ranges have no offsets, as a path has only one */
	text_list ranges; /* without offsets, and sorted, as counts have no order */
};

void text_list_free(text_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (text_list){ 0 };
}

static int compare_lines(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

void text_list_sort(text_list *list)
{
	if (list->count)
		qsort(list->items, list->count, sizeof(*list->items), compare_lines);
}

static const char *line_at(const text_list *list, size_t index)
{
	return index < list->count ? list->items[index] : "(nothing)";
}

char *text_list_difference(const char *left_name, const text_list *left, const char *right_name,
			   const text_list *right)
{
	for (size_t i = 0; i < left->count || i < right->count; i++)
		if (strcmp(line_at(left, i), line_at(right, i)) != 0)
			return format_text("event %zu\n  after: %s\n  %s: %s\n  %s: %s", i + 1,
					   line_at(left, i - 1), left_name, line_at(left, i),
					   right_name, line_at(right, i));
	return NULL;
}

/* Trace that gives only gaps is a result like any other here. */
static void end_pass(struct tcs_error *error)
{
	if (error && tcs_error_code(error) == TCS_ERROR_NOTHING_DECODED)
		tcs_error_free(error);
	else
		ck_assert_ok(error);
}

static void add_range(struct pass *pass, const struct tcs_context *context, struct tcs_range range)
{
	struct tcs_event event = { .type = TCS_EVENT_RANGE, .context = context, .range = range };

	APPEND(&pass->ranges, event_details(&event));
}

static void add_to_flow(struct pass *pass, struct tcs_event event)
{
	event.offset = event.type == TCS_EVENT_RANGE ? 0 : event.offset;
	APPEND(&pass->flow, event_details(&event));
}

struct path_reader {
	struct pass *pass;
	const struct merge *merge;
};

/* A seek needs to know how many events a source would have had without paths. */
static void check_position(const struct path_reader *reader)
{
	const struct source_decoder *source = reader->merge->readers.items[0].decoder;
	size_t queued;

	if (!source || reader->merge->source_list->sources.count != 1)
		return;
	queued = source->emitter.events.count - source->taken;
	if (reader->pass->flow.count +
		    single_events(source->emitter.events.items + source->taken, queued) !=
	    source->dropped + source->emitter.events.count + source->emitter.events_saved)
		ck_abort_msg("the position is wrong after %zu events", reader->pass->flow.count);
}

static bool take_paths(void *data, const struct batch *batch)
{
	const struct path_reader *reader = data;
	struct pass *pass = reader->pass;

	for (const struct tcs_event *event = batch->events; event < batch->events + batch->count;
	     event++) {
		if (event->type != EVENT_PATH)
			add_to_flow(pass, *event);
		for (size_t i = 0; event->type == EVENT_PATH && i < event_path_ranges(event); i++)
			add_to_flow(pass,
				    path_range_event(event, path_ranges(event_path(event))[i]));
	}
	check_position(reader);
	return true;
}

static void read_paths(struct tcs_decoder *decoder, struct pass *pass)
{
	struct path_reader reader = { pass, &decoder->merge };

	end_pass(pass_run_one(decoder,
			      (struct consumer){ &reader, take_paths,
						 .needs = { .takes_paths = true, .itm = true } }));
}

static void read_events(struct tcs_decoder *decoder, struct pass *pass, text_list *words)
{
	struct tcs_event events[100];
	struct tcs_error *error;
	size_t count;

	while (!(error = tcs_decoder_read(decoder, events, sizeof(*events), COUNT_OF(events),
					  &count)) &&
	       count) {
		for (const struct tcs_event *event = events; event < events + count; event++) {
			APPEND(&pass->details, event_details(event));
			if (!words)
				continue;
			APPEND(words, event_words(event));
			add_to_flow(pass, *event);
			if (event->type == TCS_EVENT_RANGE)
				add_range(pass, event->context, event->range);
		}
	}
	end_pass(error);
}

static void read_counts(struct tcs_decoder *decoder, struct pass *pass)
{
	const struct tcs_count *count;

	end_pass(tcs_decoder_count(decoder));
	for (size_t i = 0; (count = tcs_decoder_count_at(decoder, i)); i++)
		for (uint64_t time = 0; time < count->times; time++)
			add_range(pass, count->context, count->range);
}

static void add_health(text_list *list, const struct tcs_health *health)
{
	APPEND(list,
	       format_text("complete %d, suspect %" PRIu64, health->complete, health->suspect));
	for (enum tcs_gap_reason reason = 0; reason <= TCS_GAP_CORRUPT; reason++)
		APPEND(list, format_text("%" PRIu64 " gaps %s", health->gaps[reason],
					 tcs_gap_reason_name(reason)));
}

static void make_pass(struct tcs_decoder *decoder, const struct way *way, struct pass *pass,
		      text_list *words)
{
	tcs_decoder_reset(decoder);
	ck_assert_ok(tcs_decoder_set_engine(decoder, way->engine));

	if (way->result == COUNTS)
		read_counts(decoder, pass);
	else if (way->result == PATHS)
		read_paths(decoder, pass);
	else
		read_events(decoder, pass, words);
	text_list_sort(&pass->ranges);
	add_health(&pass->details, tcs_decoder_health(decoder));
	add_health(&pass->flow, tcs_decoder_health(decoder));
	add_health(&pass->ranges, tcs_decoder_health(decoder));
}

static void pass_free(struct pass *pass)
{
	text_list_free(&pass->details);
	text_list_free(&pass->flow);
	text_list_free(&pass->ranges);
}

static char *compare_way(struct tcs_decoder *decoder, const struct pass *first,
			 const struct way *way)
{
	struct pass pass = { 0 };
	char *difference;

	make_pass(decoder, way, &pass, NULL);
	if (way->result == COUNTS)
		difference =
			text_list_difference(ways->name, &first->ranges, way->name, &pass.ranges);
	else if (way->result == PATHS)
		difference = text_list_difference(ways->name, &first->flow, way->name, &pass.flow);
	else
		difference =
			text_list_difference(ways->name, &first->details, way->name, &pass.details);
	pass_free(&pass);
	return difference;
}

char *compare_passes(struct tcs_capture *capture, text_list *events)
{
	struct tcs_decoder *decoder;
	struct pass first = { 0 };
	char *difference = NULL;

	ck_assert_ok(tcs_decoder_new(capture, &decoder));
	make_pass(decoder, ways, &first, events);
	for (size_t i = 1; !difference && i < COUNT_OF(ways); i++)
		difference = compare_way(decoder, &first, &ways[i]);
	pass_free(&first);
	tcs_decoder_free(decoder);
	return difference;
}
