// SPDX-License-Identifier: BSD-3-Clause
/*
 * Trace Event JSON. A slice is a pair of "B" and "E" events: viewers add an "X" event's duration
 * to its start in floating point, and misplace it when that rounds past its neighbour.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/timing/timeline.h"
#include "export/foreign/timeline_marks.h"
#include "export/formats.h"
#include "pass/pass.h"
#include "util/amount.h"

/* About 25 MB, which a browser opens in seconds. */
#define MOST_SLICES 100000

/* For what has no ID of its own. Linux's end at 2^22. */
enum {
	UNKNOWN_PROCESS = 10000000,
	CPU_PROCESS,
	FIRST_TRACK,
};

struct track_ids {
	int64_t pid, tid;
};

struct document {
	struct writer *out;
	const struct timeline *timeline;
	const struct timeline_marks *marks;
	const struct tcs_health *health;
	struct table pids, tids; /* those taken */
	ARRAY(const struct slice *) open;
};

static bool has_time(const struct timeline *timeline)
{
	return timeline->unit == TCS_UNIT_NANOSECONDS;
}

static void begin_event(struct document *document, const char *phase, struct track_ids ids,
			uint64_t at)
{
	struct writer *out = document->out;

	json_break_line(out);
	tcsi_json_begin_object(out, NULL);
	tcsi_json_string(out, "ph", phase);
	tcsi_json_known(out, "pid", ids.pid);
	tcsi_json_known(out, "tid", ids.tid);
	tcsi_json_begin_value(out, "ts");
	if (has_time(document->timeline))
		tcsi_put_format(out, "%" PRIu64 ".%03u", at / 1000, (unsigned)(at % 1000));
	else
		tcsi_put_decimal(out, at + document->timeline->origin);
}

static void put_cpu_name(struct writer *out, const struct tcs_source *source)
{
	if (source->cpu >= 0)
		tcsi_put_format(out, "CPU %d", source->cpu);
	else
		tcsi_put_source_name(out, source);
}

static void put_thread_name(struct writer *out, const struct timeline_track *track)
{
	const struct tcs_context *context = track->context;

	tcsi_put_name(out, track->task        ? track->task
			   : context->command ? context->command
					      : "thread");
	if (context->tid >= 0)
		tcsi_put_format(out, " %" PRId64, context->tid);
	if (context->tid <= 0) {
		put(out, " on ");
		put_cpu_name(out, context->source);
	}
}

/* The name follows, and then end_name(). */
static void begin_name(struct document *document, struct track_ids ids, const char *kind)
{
	struct writer *out = document->out;

	begin_event(document, "M", ids, 0);
	tcsi_json_string(out, "name", kind);
	tcsi_json_begin_object(out, "args");
	tcsi_json_begin_string(out, "name");
}

static void end_name(struct writer *out)
{
	tcsi_json_end_string(out);
	tcsi_json_end_object(out);
	tcsi_json_end_object(out);
}

/* Viewers show microseconds whatever the file says, so the truth goes where they all show it. */
static void name_process(struct document *document, struct track_ids ids, const char *name)
{
	struct writer *out = document->out;

	begin_name(document, ids, "process_name");
	tcsi_put_name(out, name);
	put(out, has_time(document->timeline) ? " [interpolated between timestamps"
					      : " [not time: 1 us stands for 1 instruction");
	if (document->timeline->left_out)
		tcsi_put_format(out, "; nothing under %s",
				tcsi_amount_text(document->timeline->min_duration).text);
	put(out, document->health->complete ? "]" : "; INCOMPLETE]");
	end_name(out);
}

static bool is_new(struct table *table, int64_t id, bool *ok)
{
	size_t count = table->count;

	*ok &= tcsi_table_get(table, &id) != NULL;
	return table->count > count;
}

static bool name_track(struct document *document, size_t index, struct track_ids *ids)
{
	const struct timeline_track *track = &document->timeline->tracks.items[index];
	const struct tcs_context *context = track->context;
	const char *process = track->is_cpu ? "CPUs" : "threads";
	bool ok = true;

	*ids = (struct track_ids){ track->is_cpu ? CPU_PROCESS : UNKNOWN_PROCESS,
				   FIRST_TRACK + (int64_t)index };
	if (!track->is_cpu && context->pid > 0 && context->pid < UNKNOWN_PROCESS) {
		ids->pid = context->pid;
		process = context->command ? context->command : "process";
	}
	/* Several inputs may have used one ID. */
	if (!track->is_cpu && context->tid > 0 && context->tid < UNKNOWN_PROCESS &&
	    is_new(&document->tids, context->tid, &ok))
		ids->tid = context->tid;
	if (is_new(&document->pids, ids->pid, &ok))
		name_process(document, *ids, process);
	begin_name(document, *ids, "thread_name");
	if (track->is_cpu)
		put_cpu_name(document->out, context->source);
	else
		put_thread_name(document->out, track);
	end_name(document->out);
	return ok;
}

static void begin_slice(struct document *document, const char *phase, struct track_ids ids,
			const struct slice *slice, uint64_t at)
{
	struct writer *out = document->out;

	begin_event(document, phase, ids, at);
	tcsi_json_begin_string(out, "name");
	if (slice->name)
		tcsi_put_frame_name(out, slice->name, slice->image);
	else
		put_thread_name(out, &document->timeline->tracks.items[slice->thread]);
	tcsi_json_end_string(out);
	tcsi_json_string(out, "cat", slice->name ? tcsi_frame_kind_name(slice->kind) : "thread");
}

/* Only the end has arguments: speedscope takes those of the start for a part of the name. */
static void end_slice(struct document *document, const char *phase, struct track_ids ids,
		      const struct slice *slice)
{
	struct writer *out = document->out;

	begin_slice(document, phase, ids, slice, slice->end);
	tcsi_json_begin_object(out, "args");
	tcsi_json_number(out, "instructions", slice->instructions);
	tcsi_json_number(out, "from", slice->from);
	tcsi_json_number(out, "to", slice->to);
	if (slice->image)
		tcsi_json_string(out, "object", tcs_image_name(slice->image));
	if (has_time(document->timeline))
		tcsi_json_bool(out, "interpolated", !slice->measured);
	if (!slice->whole)
		tcsi_json_bool(out, "partial", true);
	tcsi_json_end_object(out);
	tcsi_json_end_object(out);
}

static void end_slices(struct document *document, struct track_ids ids, size_t depth)
{
	while (document->open.count > depth)
		end_slice(document, "E", ids, document->open.items[--document->open.count]);
}

static bool put_track(struct document *document, size_t index)
{
	const struct timeline_track *track = &document->timeline->tracks.items[index];
	struct track_ids ids;

	if (!track->count)
		return true;
	if (!name_track(document, index, &ids))
		return false;
	for (size_t i = track->first; i < track->first + track->count; i++) {
		const struct slice *slice = &document->timeline->slices.items[i];

		end_slices(document, ids, slice->depth);
		if (slice->start == slice->end) {
			end_slice(document, "i", ids, slice);
			continue;
		}
		if (!ARRAY_PUSH(&document->open, slice))
			return false;
		begin_slice(document, "B", ids, slice, slice->start);
		tcsi_json_end_object(document->out);
	}
	end_slices(document, ids, 0);
	return true;
}

/* They go on one more track among those of the CPUs. Only instructions can place them. */
static bool put_marks(struct document *document)
{
	const struct timeline *timeline = document->timeline;
	const struct timeline_marks *marks = document->marks;
	struct track_ids ids = { CPU_PROCESS, FIRST_TRACK + (int64_t)timeline->tracks.count };
	bool ok = true;

	if (!marks->list.count || has_time(timeline))
		return true;
	if (is_new(&document->pids, ids.pid, &ok))
		name_process(document, ids, "CPUs");
	begin_name(document, ids, "thread_name");
	put(document->out, "ITM");
	end_name(document->out);
	for (size_t i = 0; i < marks->list.count; i++) {
		const struct timeline_mark *mark = &marks->list.items[i];

		begin_event(document, "i", ids, mark->position - timeline->origin);
		tcsi_json_string(document->out, "name", marks->texts.text.items + mark->text);
		tcsi_json_string(document->out, "cat", "itm");
		tcsi_json_end_object(document->out);
	}
	return ok;
}

static bool put_document(struct document *document)
{
	const struct timeline *timeline = document->timeline;
	struct writer *out = document->out;

	out->json = true;
	tcsi_json_begin_object(out, NULL);
	tcsi_json_begin_array(out, "traceEvents");
	for (size_t i = 0; i < timeline->tracks.count; i++)
		if (!put_track(document, i))
			return false;
	if (!put_marks(document))
		return false;
	json_break_line(out);
	tcsi_json_end_array(out);
	tcsi_json_string(out, "displayTimeUnit", "ns");
	tcsi_json_begin_object(out, "otherData");
	tcsi_json_string(out, "axis", has_time(timeline) ? "time" : "instructions");
	if (has_time(timeline))
		tcsi_json_number(out, "origin_ns", timeline->origin);
	tcsi_json_string(out, "min_duration", tcsi_amount_text(timeline->min_duration).text);
	tcsi_json_number(out, "left_out", timeline->left_out);
	tcsi_put_health(out, document->health);
	tcsi_json_end_object(out);
	tcsi_json_end_document(out);
	return true;
}

static void explain(const struct document *document, bool chosen, struct notes *notes)
{
	const struct timeline *timeline = document->timeline;

	if (!has_time(timeline))
		tcsi_note(notes,
			  "%s, so the timeline's axis is instructions: a viewer shows each as a "
			  "microsecond",
			  timeline->has_ticks
				  ? "the rate of the timestamps is unknown without --clock-hz"
				  : "the trace has no timestamps");
	if (timeline->left_out && chosen)
		tcsi_note(notes,
			  "left out %" PRIu64 " slice%s shorter than %s, to keep the timeline "
			  "loadable; set --min-duration, or take a part with --from and --to",
			  timeline->left_out, plural(timeline->left_out),
			  tcsi_amount_text(timeline->min_duration).text);
	else if (!timeline->slices.count && (!document->marks->list.count || has_time(timeline)))
		tcsi_warn(notes, "the timeline is empty: no slice is as long as --min-duration");
}

static void explain_marks(const struct document *document, struct notes *notes)
{
	uint64_t left_out = document->marks->left_out;

	if (document->marks->list.count && has_time(document->timeline))
		tcsi_note(notes, "ITM and DWT events have no place on an axis of time, so the "
				 "timeline leaves them out; csdecode lists them");
	else if (left_out)
		tcsi_note(notes,
			  "left out the last %" PRIu64 " ITM and DWT event%s, to keep the timeline "
			  "loadable; take a part with --from and --to",
			  left_out, plural(left_out));
}

struct tcs_error *tcsi_write_timeline(const struct request *request)
{
	const struct tcs_output *output = &request->output;
	struct timeline timeline;
	struct timeline_marks marks = { 0 };
	const struct consumer consumers[] = {
		tcsi_request_timeline(request, output->min_duration ? 0 : MOST_SLICES, &timeline),
		tcsi_marks_consumer(&marks),
	};
	struct tcs_error *error = tcsi_pass_run(request->decoder, consumers,
						output->function ? 1 : COUNT_OF(consumers));
	struct document document = {
		.out = request->out,
		.timeline = &timeline,
		.marks = &marks,
		.health = tcs_decoder_health(request->decoder),
		.pids = TABLE_OF(int64_t, int64_t),
		.tids = TABLE_OF(int64_t, int64_t),
	};

	if (!error && !put_document(&document))
		error = tcsi_error_memory();
	if (!error)
		explain(&document, !output->min_duration, tcsi_pass_notes(request->decoder));
	if (!error)
		explain_marks(&document, tcsi_pass_notes(request->decoder));
	tcsi_table_clear(&document.pids);
	tcsi_table_clear(&document.tids);
	free(document.open.items);
	tcsi_timeline_clear(&timeline);
	return tcsi_marks_clear(&marks, error);
}
