// SPDX-License-Identifier: BSD-3-Clause
#include <inttypes.h>
#include <string.h>

#include "record/board/obstacles.h"
#include "record/perf/session.h"
#include "util/text.h"

static struct tcs_error *explain_no_trace(const struct session *session)
{
	if (session->store.writer.full)
		return tcsi_error(TCS_ERROR_IO, "--max-size leaves no room for trace; raise it");
	if (session->events.overflowed_with_others)
		return tcsi_error(
			TCS_ERROR_NOTHING_DECODED,
			"other tasks filled the %s of %s before it could be emptied; record "
			"again with --per-task",
			SIZE_TEXT(sink_size(&session->events)), session->events.setup.sink->name);
	if (!session->has_traced)
		return tcsi_error(
			TCS_ERROR_NOTHING_DECODED,
			"nothing was recorded, because no 'resume' came through --control");
	return explain_step(&session->events,
			    session->events.failed_starts ? STEP_START : STEP_NO_TRACE);
}

static void report_losses(const struct session *session)
{
	const struct tcs_recorder *recorder = session->recorder;
	const struct tcs_record_result *result = &recorder->result;
	const struct events *events = &session->events;
	uint64_t gaps = session->store.writer.interruptions;
	const char *remedy = "a larger --buffer-size";

	if (events->short_etr) {
		tcsi_notify(recorder, true,
			    "%s got only %s, not %s, for lack of contiguous memory; boot with a "
			    "larger cma=, or try a smaller --buffer-size",
			    events->short_etr->name, SIZE_TEXT(sink_size(events)),
			    SIZE_TEXT(events->aux_size));
		remedy = "that";
	} else if (sink_size(events) < events->aux_size) {
		remedy = "an ETR as --sink";
	}
	if (result->truncated_runs)
		tcsi_notify(recorder, true,
			    "trace was lost in %" PRIu64 " of %" PRIu64 " runs (%" PRIu64
			    "%%), because %s of buffer filled up; lose less with %s, --filter, "
			    "--return-stack or --window",
			    result->truncated_runs, result->runs,
			    (100 * result->truncated_runs + result->runs - 1) / result->runs,
			    SIZE_TEXT(sink_size(events)), remedy);
	if (gaps && !session->settings->window)
		tcsi_notify(
			recorder, false,
			"the trace has %" PRIu64 " gap%s where it was paused, or stopped to "
			"empty the sink; a larger --buffer-size or a --filter needs fewer stops",
			gaps, plural(gaps));
	if (events->collisions)
		tcsi_notify(recorder, true,
			    "trace may be missing at %" PRIu64
			    " place%s, where threads on two CPUs "
			    "met at the sink; lose none %s, or by keeping the program on one CPU "
			    "with taskset",
			    events->collisions, plural(events->collisions),
			    events->setup.sink->kind == DEVICE_ETR
				    ? "with -a, as root with the default options"
				    : "with -a");
	if (events->targets.filter.saw_no_thread && events->setup.context_ids)
		tcsi_notify(recorder, true, NO_THREAD_IDS "; " THREAD_IDS_REMEDY);
	if (result->lost_records)
		tcsi_notify(recorder, true,
			    "the kernel dropped %" PRIu64
			    " records of threads and maps, so some trace "
			    "may not decode; use a larger --buffer-size or a faster disk",
			    result->lost_records);
}

static void report_written(const struct session *session)
{
	const struct tcs_record_result *result = &session->recorder->result;
	const struct store *store = &session->store;

	if (store->writer.full)
		tcsi_notify(session->recorder, false, "stopped at --max-size");
	if (result->files > 1 || store_rotates(store))
		tcsi_notify(session->recorder, false, "wrote %s of trace to %" PRIu64 " file%s",
			    SIZE_TEXT(result->trace_bytes), result->files, plural(result->files));
	else
		tcsi_notify(session->recorder, false, "wrote %s of trace to %s",
			    SIZE_TEXT(result->trace_bytes),
			    strcmp(store->path, "-") == 0 ? "standard output" : store->path);
	report_losses(session);
}

struct tcs_error *tcsi_session_report(const struct session *session, struct tcs_error *error)
{
	if (!session->recorder->result.trace_bytes)
		return error ? error : explain_no_trace(session);
	report_written(session);
	return error;
}
