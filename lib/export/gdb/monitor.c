// SPDX-License-Identifier: BSD-3-Clause
#include "export/gdb/monitor.h"

#include <inttypes.h>
#include <stdlib.h>

#include "export/event_text.h"
#include "export/gdb/stack_layout.h"
#include "util/amount.h"
#include "util/text.h"

static const char help[] = "monitor where        the instruction's number and time\n"
			   "monitor goto PLACE   to an instruction or a time, as in 12000i or "
			   "1.5ms; or start, or end\n"
			   "monitor gaps pass    run through gaps in the trace without stopping\n"
			   "monitor gaps stop    stop at each, as at first\n";

static struct tcs_error *put_fault(struct writer *out, struct history *history, uint32_t thread)
{
	const struct walker *walker;
	struct tcs_error *error = tcsi_history_stack(history, history->length, thread, &walker);

	if (error || !walker)
		return error;
	tcsi_put_format(out, "After all %" PRIu64 " instructions, thread %" PRIu32 " ends in ",
			history->length, thread);
	tcsi_put_name(out, thread_top(&walker->thread)->routine->name);
	put(out, " at ");
	tcsi_put_place(out, PLACE_KEYS("address"), walker->thread.context,
		       tcsi_shown_address(&history->program, walker));
	put(out, "; `reverse-stepi` goes to its last instruction\n");
	return NULL;
}

static struct tcs_error *put_where(struct writer *out, struct history *history,
				   struct history_place place)
{
	struct traced_instruction instruction;
	struct tcs_error *error;

	if (place.position == history->length)
		return put_fault(out, history, place.thread);
	error = tcsi_history_instruction(history, place.position, &instruction);
	if (error)
		return error;
	tcsi_put_format(out, "Instruction %" PRIu64 "i of %" PRIu64, place.position,
			history->length);
	if (instruction.has_time)
		tcsi_put_format(out, ", time %s",
				tcsi_amount_text((struct tcs_amount){ instruction.time,
								      TCS_UNIT_NANOSECONDS })
					.text);
	tcsi_put_format(out, ", thread %" PRIu32 ", at ", place.thread);
	tcsi_put_place(out, PLACE_KEYS("address"), instruction.context, instruction.address);
	put(out, instruction.is_suspect ? ", which is suspect and may not have run\n" : "\n");
	return NULL;
}

static struct tcs_error *position_of(struct history *history, const char *text, uint64_t *position)
{
	struct tcs_cursor *cursor = history->interval.cursor;
	struct tcs_amount duration = { tcsi_cursor_duration(cursor), TCS_UNIT_NANOSECONDS };
	struct tcs_amount amount = { 0, TCS_UNIT_INSTRUCTIONS };
	struct tcs_error *error = NULL;

	*position = strcmp(text, "end") == 0 ? history->length : 0;
	if (*position || strcmp(text, "start") == 0)
		return NULL;
	/* A bare number is an instruction's, as JSON has them. */
	if (*text && !text[strspn(text, "0123456789")])
		amount.value = strtoull(text, NULL, 10);
	else
		error = tcs_amount_parse(text, &amount);
	if (!error)
		error = tcs_cursor_seek(cursor, &amount);
	*position = tcs_cursor_tell(cursor);
	if (error || *position < history->length)
		return error;
	return tcsi_error(TCS_ERROR_ARGUMENT,
			  "no instruction lies at %s: the trace has %" PRIu64
			  ", counted from 0%s%s; `monitor goto end` goes to the last",
			  tcsi_amount_text(amount).text, history->length,
			  duration.value ? ", and lasts " : "",
			  duration.value ? tcsi_amount_text(duration).text : "");
}

static struct tcs_error *go_to(struct motion *motion, const char *text,
			       struct destination *destination, struct writer *out)
{
	uint64_t position;
	struct tcs_error *error = position_of(motion->history, text, &position);

	if (error) {
		tcsi_put_name(out, tcs_error_message(error));
		put(out, "\n");
		tcs_error_free(error);
		return NULL;
	}
	error = tcsi_place_from(motion, position, &destination->place);
	if (error)
		return error;
	destination->is_set = true;
	if (destination->place.position != position && position &&
	    position < motion->history->length)
		put(out, "Another program ran there. The nearest place in this one is:\n");
	error = put_where(out, motion->history, destination->place);
	put(out, "gdb will be there after `stepi`, or any other command that moves.\n");
	return error;
}

struct tcs_error *tcsi_monitor(struct motion *motion, const char *command,
			       struct destination *destination, struct writer *out)
{
	char verb[64] = "", argument[64] = "", more;

	if (sscanf(command, "%63s %63s %c", verb, argument, &more) > 2)
		*verb = '\0';
	if (strcmp(verb, "goto") == 0 && *argument)
		return go_to(motion, argument, destination, out);
	if (strcmp(verb, "where") == 0 && !*argument)
		return put_where(out, motion->history,
				 destination->is_set ? destination->place : motion->history->place);
	if (strcmp(verb, "gaps") == 0 && (!strcmp(argument, "pass") || !strcmp(argument, "stop")))
		motion->passes_gaps = *argument == 'p';
	else
		put(out, help);
	return NULL;
}

struct tcs_error *tcsi_put_greeting(struct writer *out, struct motion *motion,
				    const struct tcs_decoder *decoder)
{
	const struct tcs_note *note;

	for (size_t i = 0; (note = tcs_decoder_note_at(decoder, i)); i++) {
		if (!note->warning)
			continue;
		put(out, "warning: ");
		tcsi_put_name(out, note->text);
		put(out, "\n");
	}
	put(out, "This is a trace (");
	tcsi_put_health(out, tcs_decoder_health(decoder));
	put(out,
	    "), at its end. It has no data, and $sp is only a stand-in. See `monitor help`.\n");
	return put_where(out, motion->history, motion->history->place);
}

static void put_gap_cause(struct writer *out, const struct tcs_gap *gap)
{
	if (gap->reason == TCS_GAP_MISSING_CODE) {
		tcsi_put_format(out, "the code at 0x%" PRIx64 " is missing", gap->address);
		put(out, gap->object ? ", in " : "");
		tcsi_put_name(out, gap->object ? gap->object : "");
	} else if (gap->reason == TCS_GAP_NO_PATH) {
		tcsi_put_format(out, "%" PRIu64 " instruction%s ran, but it does not say which",
				gap->instructions, plural(gap->instructions));
	} else {
		put(out, gap->reason == TCS_GAP_LOST ? "some of it was lost" : "it is corrupt");
	}
}

void tcsi_put_stop(struct writer *out, const struct motion *motion,
		   const struct motion_request *request, const struct stop *stop)
{
	struct history_place end = request->backwards ? motion->first : motion->last;

	if (stop->has_gap) {
		put(out, "Gap in the trace: ");
		put_gap_cause(out, &stop->gap.gap);
		if (stop->reason == STOP_GAP)
			put(out, request->backwards ? ". This is the last instruction before it"
						    : ". This is the first instruction after it");
		put(out, ".\n");
	}
	if (stop->reason == STOP_END && motion->history->place.position != end.position)
		tcsi_put_format(out, "Thread %" PRIu32 " has no %s instruction in the trace.\n",
				stop->thread, request->backwards ? "earlier" : "later");
}

void tcsi_put_thread_details(struct writer *out, const struct thread *thread)
{
	if (thread->context->command) {
		tcsi_put_name(out, thread->context->command);
		put(out, ", ");
	}
	if (thread->task) {
		put(out, "task ");
		tcsi_put_name(out, thread->task);
		put(out, ", ");
	}
	if (thread->context->source->cpu >= 0)
		tcsi_put_format(out, "CPU %d", thread->context->source->cpu);
	else
		tcsi_put_source_name(out, thread->context->source);
}
