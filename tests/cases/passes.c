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
	bool counts;
} ways[] = {
	{ "auto", TCS_ENGINE_AUTO, false },
	{ "auto, warm", TCS_ENGINE_AUTO, false },
	{ "opencsd", TCS_ENGINE_OPENCSD, false },
	{ "counts, warm", TCS_ENGINE_AUTO, true },
	{ "counts, opencsd", TCS_ENGINE_OPENCSD, true },
};

/* Each list ends with the health of the pass. */
struct pass {
	text_list details;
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
			if (words)
				APPEND(words, event_words(event));
			if (words && event->type == TCS_EVENT_RANGE)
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

	if (way->counts)
		read_counts(decoder, pass);
	else
		read_events(decoder, pass, words);
	text_list_sort(&pass->ranges);
	add_health(&pass->details, tcs_decoder_health(decoder));
	add_health(&pass->ranges, tcs_decoder_health(decoder));
}

static void pass_free(struct pass *pass)
{
	text_list_free(&pass->details);
	text_list_free(&pass->ranges);
}

static char *compare_way(struct tcs_decoder *decoder, const struct pass *first,
			 const struct way *way)
{
	struct pass pass = { 0 };
	char *difference;

	make_pass(decoder, way, &pass, NULL);
	if (way->counts)
		difference =
			text_list_difference(ways->name, &first->ranges, way->name, &pass.ranges);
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
