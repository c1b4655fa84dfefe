// SPDX-License-Identifier: BSD-3-Clause
/* csdecode --backtrace. */
#include <inttypes.h>

#include "analysis/cursor/cursor.h"
#include "export/formats.h"
#include "export/reports/thread_stacks.h"
#include "pass/pass.h"
#include "util/amount.h"

static void put_report(const struct request *request, const struct tcs_cursor *cursor,
		       const struct tcs_backtrace *backtrace)
{
	uint64_t instruction = tcs_cursor_tell(cursor) - 1, length = tcs_cursor_length(cursor);
	struct writer *out = request->out;

	if (out->json) {
		tcsi_json_begin_object(out, NULL);
		tcsi_json_number(out, "instruction", instruction);
		tcsi_json_number(out, "instructions", length);
	} else {
		tcsi_put_format(out,
				"# At instruction %" PRIu64 " of %" PRIu64 ", counted from 0; ",
				instruction, length);
	}
	tcsi_put_health(out, tcs_decoder_health(request->decoder));
	put(out, out->json ? "" : "\n");
	tcsi_put_threads(&(struct thread_stacks){ out, backtrace,
						  !(request->output.flags & TCS_WRITE_NO_INLINE),
						  .first_verb = "runs" });
	if (out->json)
		tcsi_json_end_document(out);
}

/* To just after the instruction at `at`, or after the last one. */
static struct tcs_error *place_cursor(struct tcs_cursor *cursor, const struct tcs_amount *at)
{
	struct tcs_amount after = { tcs_cursor_length(cursor), TCS_UNIT_INSTRUCTIONS };
	struct tcs_amount duration = { tcsi_cursor_duration(cursor), TCS_UNIT_NANOSECONDS };
	struct tcs_error *error = at ? tcs_cursor_seek(cursor, at) : NULL;

	if (error)
		return error;
	if (at && tcs_cursor_tell(cursor) == after.value)
		return tcsi_error(TCS_ERROR_NOTHING_DECODED,
				  "no instruction lies at %s: the trace has %" PRIu64
				  " instruction%s, counted from 0%s%s; "
				  "choose an earlier place, or leave out --at for the end",
				  tcsi_amount_text(*at).text, after.value, plural(after.value),
				  duration.value ? ", and lasts " : "",
				  duration.value ? tcsi_amount_text(duration).text : "");
	if (at)
		after.value = tcs_cursor_tell(cursor) + 1;
	return tcs_cursor_seek(cursor, &after);
}

struct tcs_error *tcsi_write_backtrace(const struct request *request)
{
	struct tcs_backtrace *backtrace = NULL;
	struct tcs_cursor *cursor = NULL;
	struct tcs_error *error;

	if (selects_part(tcsi_pass_trace(request->decoder)->selection))
		return tcsi_error(TCS_ERROR_ARGUMENT, "a backtrace is of one place; name it with "
						      "--at, not with --from, --to or --last");
	error = tcs_cursor_new(request->decoder, &cursor);
	if (!error)
		error = place_cursor(cursor, request->output.at);
	if (!error)
		error = tcs_cursor_backtrace(cursor, &backtrace);
	if (!error)
		put_report(request, cursor, backtrace);
	tcs_backtrace_free(backtrace);
	tcs_cursor_free(cursor);
	return error;
}
