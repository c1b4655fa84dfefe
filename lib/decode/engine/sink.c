// SPDX-License-Identifier: BSD-3-Clause
#include "decode/engine/sink.h"

#include <string.h>

#include "decode/clock.h"
#include "decode/engine/walk.h"
#include "decode/names.h"
#include "decode/tally.h"

/* How many timestamps and the like may come between an exception and its target. */
#define HOLD_LIMIT 64

static void update_watching(struct sink *sink)
{
	sink->watching =
		sink->state != SINK_RUNNING || sink->held || sink->check.doubt ||
		sink->check.adrift || sink->check.unsure || has_rivals(&sink->rivals) ||
		sink->uncommitted || sink->halted || sink->after_loss ||
		sink->next_address != ADDRESS_FOLLOWS_FROM_CODE ||
		(!sink->findings->ran_selected && sink->context && sink->context->selected) ||
		!sink->findings->ran_in_state[true];
}

static void set_state(struct sink *sink, enum sink_state state)
{
	sink->state = state;
	sink->missing_reported = state == SINK_IN_MISSING_CODE;
	update_watching(sink);
}

struct tcs_event *tcsi_sink_event(struct sink *sink, enum tcs_event_type type, uint64_t offset)
{
	struct tcs_event *event = &sink->discarded;

	if (sink->mode == SINK_EVENTS && ARRAY_RESERVE(&sink->events, 1))
		event = &sink->events.items[sink->events.count++];
	else if (sink->mode == SINK_EVENTS)
		sink->out_of_memory = true;
	if (sink->held && sink->events.count - sink->held > HOLD_LIMIT)
		sink->held = 0;
	memset(event, 0, sizeof(*event));
	event->type = type;
	event->offset = offset;
	event->context = &sink->context->public;
	return event;
}

static void enter(struct sink *sink, const struct processor_state *state)
{
	if (!sink->error)
		sink->error = tcsi_context_get(sink->contexts, sink->source, state, &sink->moment,
					       &sink->context, &sink->rivals);
	sink->judged = NULL;
	update_watching(sink);
}

void tcsi_sink_restart(struct sink *sink, bool return_stack)
{
	enter(sink, &PROCESSOR_STATE_UNKNOWN);
	sink->return_stack = return_stack;
	sink->check = (struct check){ 0 };
	sink->missed_kernel_code = sink->uncommitted = false;
	sink->next_address = ADDRESS_FOLLOWS_FROM_CODE;
	sink->held = 0;
	set_state(sink, sink->state == SINK_IN_GAP ? SINK_IN_GAP : SINK_STARTING);
}

void tcsi_sink_doubt_rest(struct sink *sink)
{
	sink->uncommitted = true;
	update_watching(sink);
}

void tcsi_sink_stop(struct sink *sink)
{
	sink->held = 0;
}

void tcsi_sink_context(struct sink *sink, uint64_t offset, struct processor_state state)
{
	if (state.context_id < 0)
		state.context_id = sink->context->public.context_id;
	if (state.vmid < 0)
		state.vmid = sink->context->public.vmid;
	enter(sink, &state);
	if (sink->context == sink->reported)
		return;
	sink->reported = sink->context;
	sink->missing_reported = false;
	tcsi_sink_event(sink, TCS_EVENT_CONTEXT, offset);
}

void tcsi_sink_timestamp(struct sink *sink, uint64_t offset, uint64_t ticks, bool has_cycles,
			 uint64_t cycles)
{
	struct tcs_timestamp *timestamp =
		&tcsi_sink_event(sink, TCS_EVENT_TIMESTAMP, offset)->timestamp;
	uint64_t time;

	timestamp->ticks = ticks;
	timestamp->has_cycles = has_cycles;
	timestamp->cycles = has_cycles ? cycles : 0;
	timestamp->has_nanoseconds = tcsi_clock_nanoseconds(sink->source, ticks, &time);
	timestamp->nanoseconds = timestamp->has_nanoseconds ? time : 0;
	if (!tcsi_clock_recorded(sink->source, ticks, &time))
		return;
	/* Another thread may have changed the mappings meanwhile. */
	sink->moment.from = sink->moment.to = time;
	if (sink->context->changes)
		tcsi_sink_context(sink, offset, context_state(sink->context));
	sink->moment.to = MAX(time, sink->moment.fragment->to);
}

/* Execution is at `address`, which an exception may be waiting to learn. */
static void arrive(struct sink *sink, uint64_t address)
{
	if (sink->held) {
		struct tcs_exception *exception = &sink->events.items[sink->held - 1].exception;

		exception->target = address;
		exception->has_target = true;
		sink->held = 0;
	}
}

void tcsi_sink_expect_address(struct sink *sink, enum next_address how)
{
	sink->next_address = MAX(sink->next_address, how);
	update_watching(sink);
}

void tcsi_sink_return_stack_emptied(struct sink *sink)
{
	check_return_stack_emptied(&sink->check);
	sink->missed_kernel_code = false;
	update_watching(sink);
}

static struct tcs_gap *add_gap(struct sink *sink, uint64_t offset, enum tcs_gap_reason reason,
			       uint64_t address)
{
	struct findings *findings = sink->findings;
	struct tcs_gap *gap = &tcsi_sink_event(sink, TCS_EVENT_GAP, offset)->gap;

	if (!findings->health.gaps[reason]++)
		findings->first[reason] = (struct first_gap){ sink->source, offset, address,
							      sink->context->public.aarch64 };
	if (reason != TCS_GAP_FILTERED && reason != TCS_GAP_BEFORE_SYNC)
		findings->health.complete = false;
	sink->after_loss = reason == TCS_GAP_LOST;
	gap->reason = reason;
	gap->address = address;
	sink->held = 0;
	return gap;
}

void tcsi_sink_gap(struct sink *sink, uint64_t offset, enum tcs_gap_reason reason, uint64_t bytes)
{
	add_gap(sink, offset, reason, reason == TCS_GAP_MISSING_CODE ? sink->missing_address : 0)
		->bytes = bytes;
	set_state(sink, SINK_IN_GAP);
}

static struct suspect_image *blame(struct sink *sink, const struct tcs_image *image)
{
	struct suspect_image *entry = tcsi_table_get(&sink->findings->suspect_images, &image);

	sink->out_of_memory |= !entry;
	return entry;
}

static void count_blank(struct sink *sink, const struct tcs_mapping *mapping, uint64_t address)
{
	struct suspect_image *entry = blame(sink, mapping->image);

	if (entry && !entry->blanks++)
		entry->first_blank = address;
}

static void count_missing(struct sink *sink, const struct wanted_code *wanted,
			  struct first_gap place)
{
	const char *sought = wanted ? tcsi_contexts_sought(sink->contexts, wanted) : NULL;
	struct findings *findings = sink->findings;
	struct missing_file *file;

	if (!sought) {
		if (!findings->unmapped++)
			findings->first_unmapped = place;
		return;
	}
	file = tcsi_findings_missing(findings, wanted->path, &wanted->build_id);
	if (!file) {
		sink->out_of_memory = true;
		return;
	}
	file->sought = sought;
	file->kind = wanted->kind;
	file->public.entered++;
}

void tcsi_sink_missing(struct sink *sink, uint64_t offset, uint64_t address)
{
	const struct wanted_code *wanted = sink->missing_mapping;
	const struct tcs_mapping *blank = tcsi_walk_blank(sink->context->space, address);

	arrive(sink, address);
	if (!sink->missing_reported || !wanted || address < wanted->start ||
	    address >= wanted->end || wanted->kind == CODE_KERNEL)
		wanted = tcsi_code_wanted(sink->contexts->code, &sink->context->view, address);
	if (!sink->missing_reported || wanted != sink->missing_mapping ||
	    blank != sink->missing_blank) {
		add_gap(sink, offset, TCS_GAP_MISSING_CODE, address)->object =
			wanted ? wanted->path : NULL;
		if (blank)
			count_blank(sink, blank, address);
		else
			count_missing(sink, wanted,
				      (struct first_gap){ sink->source, offset, address,
							  sink->context->public.aarch64 });
	}
	sink->missing_address = address;
	sink->missing_mapping = wanted;
	sink->missing_blank = blank;
	sink->missed_kernel_code |= sink->return_stack && sink->context->public.exception_level > 0;
	if (sink->return_stack)
		check_return_stack_doubted(&sink->check);
	set_state(sink, SINK_IN_MISSING_CODE);
}

void tcsi_sink_no_path(struct sink *sink, uint64_t offset, uint64_t address, uint64_t instructions)
{
	arrive(sink, address);
	add_gap(sink, offset, TCS_GAP_NO_PATH, address)->instructions = instructions;
	set_state(sink, SINK_RUNNING);
}

void tcsi_sink_trace_on(struct sink *sink, uint64_t offset)
{
	if (sink->state == SINK_RUNNING || sink->state == SINK_IN_MISSING_CODE)
		tcsi_sink_gap(sink, offset, TCS_GAP_FILTERED, 0);
	tcsi_sink_return_stack_emptied(sink);
}

/* Code ran. The gap that Trace On makes does not explain why no address came first. */
static void stop_waiting_for_address(struct sink *sink, uint64_t offset)
{
	bool is_late = sink->next_address == ADDRESS_MUST_COME && sink->state == SINK_IN_GAP;

	sink->next_address = ADDRESS_FOLLOWS_FROM_CODE;
	if (is_late)
		tcsi_sink_gap(sink, offset, TCS_GAP_CORRUPT, 0);
}

void tcsi_sink_skipped(struct sink *sink, uint64_t offset, enum tcs_gap_reason reason)
{
	stop_waiting_for_address(sink, offset);
	if (sink->state == SINK_STARTING || sink->state == SINK_RUNNING)
		tcsi_sink_gap(sink, offset, reason, 0);
}

/* The code at `address` does not lead to where the trace goes on. */
static void go_astray(struct sink *sink, uint64_t offset, uint64_t address)
{
	const struct tcs_mapping *mapping = tcsi_space_find(sink->context->space, address);
	struct suspect_image *entry = mapping ? blame(sink, mapping->image) : NULL;

	if (entry)
		entry->strays++;
	arrive(sink, address);
	tcsi_sink_gap(sink, offset, TCS_GAP_CORRUPT, 0);
}

void tcsi_sink_overshot(struct sink *sink, uint64_t offset, uint64_t address)
{
	if (sink->state == SINK_RUNNING)
		go_astray(sink, offset, address);
}

/* Code that is marked as uncertain is expected to lead to the wrong place at times. */
static bool trusts_position(const struct sink *sink)
{
	return sink->state == SINK_RUNNING && sink->next_address == ADDRESS_FOLLOWS_FROM_CODE &&
	       !sink->check.adrift && !sink->check.unsure &&
	       !(has_rivals(&sink->rivals) && sink->contested);
}

void tcsi_sink_address(struct sink *sink, uint64_t offset, uint64_t address, uint64_t position)
{
	if (position != NO_POSITION && position != address && trusts_position(sink))
		go_astray(sink, offset, position);
	arrive(sink, address);
	check_address(&sink->check);
	sink->next_address = ADDRESS_FOLLOWS_FROM_CODE;
	update_watching(sink);
}

static void count_suspect(struct sink *sink, const struct tcs_range *range)
{
	if (sink->context->selected)
		sink->findings->health.suspect_instructions += range->count;
	sink->findings->health.suspect++;
	sink->findings->health.complete = false;
}

void tcsi_sink_suspect(struct sink *sink, const struct tcs_range *range)
{
	struct suspect_image *entry = blame(sink, range->mapping->image);

	count_suspect(sink, range);
	if (entry)
		entry->ranges++;
}

static bool is_contested(struct sink *sink, const struct tcs_mapping *mapping)
{
	if (sink->judged != mapping)
		sink->contested = tcsi_rivals_contest(&sink->rivals, mapping->start, mapping->end);
	sink->judged = mapping;
	return sink->contested;
}

/* These doubts are no fault of the image. */
static void judge_range(struct sink *sink, struct tcs_range *range)
{
	struct findings *findings = sink->findings;
	bool contested = has_rivals(&sink->rivals) && is_contested(sink, range->mapping);

	if (contested && !findings->ambiguous++)
		findings->ambiguous_command = sink->context->public.command;
	findings->uncommitted += sink->uncommitted;
	if (contested || sink->uncommitted) {
		range->flags |= TCS_RANGE_SUSPECT;
		count_suspect(sink, range);
	} else if (range->flags & TCS_RANGE_SUSPECT) {
		tcsi_sink_suspect(sink, range);
	}
}

/* A source address vouches for its own instruction; the way there may be too long, or broken. */
static void check_way_to_source(struct sink *sink, uint64_t offset, struct tcs_range *range)
{
	uint64_t hole = tcsi_walk_extent(sink->context->space, range->start, range->end);

	if (hole != range->end)
		tcsi_sink_missing(sink, offset, hole);
	else if (range->end - range->start > LONGEST_RANGE)
		go_astray(sink, offset, range->start);
	else
		return;
	range->start = range->end - range->last_size;
	range->count = 1;
	range->mapping = NULL;
}

void tcsi_sink_range(struct sink *sink, uint64_t offset, struct tcs_range range,
		     enum range_cause cause)
{
	const struct space *space = sink->context->space;

	if (sink->mode == SINK_SILENT)
		return;
	stop_waiting_for_address(sink, offset);
	if (cause == RANGE_BY_SOURCE_ADDRESS)
		check_way_to_source(sink, offset, &range);
	if (!range.mapping)
		range.mapping = tcsi_space_find(space, range.start);
	if (!range.mapping) {
		tcsi_sink_missing(sink, offset, range.start);
		return;
	}
	if (range.end - range.start > LONGEST_RANGE) {
		tcsi_check_step(&sink->check);
		go_astray(sink, offset, range.start);
		return;
	}
	arrive(sink, range.start);
	tcsi_check_range(&sink->check, space, &range, cause, sink->return_stack);
	judge_range(sink, &range);
	if (sink->mode == SINK_COUNTS)
		sink->out_of_memory |=
			!tcsi_tally_add(sink->tally, &sink->context->public, &range, 1);
	else
		tcsi_sink_event(sink, TCS_EVENT_RANGE, offset)->range = range;
	/* ETE has no packet for this. */
	if (sink->source->config.protocol == TCS_PROTOCOL_ETE && (range.flags & TCS_RANGE_TAKEN) &&
	    range.branch == TCS_BRANCH_EXCEPTION_RETURN)
		tcsi_sink_event(sink, TCS_EVENT_EXCEPTION_RETURN, offset);
	sink->halted = sink->after_loss = false;
	sink->findings->ran = true;
	sink->findings->ran_in_state[range.isa == TCS_ISA_A64] = true;
	sink->findings->ran_selected |= sink->context->selected;
	set_state(sink, SINK_RUNNING);
}

void tcsi_sink_exception(struct sink *sink, uint64_t offset, uint32_t number,
			 bool has_return_address, uint64_t return_address)
{
	struct tcs_event *event = tcsi_sink_event(sink, TCS_EVENT_EXCEPTION, offset);

	event->exception.number = number;
	event->exception.name = tcsi_exception_name(&sink->source->config, number);
	sink->halted = strcmp(event->exception.name, "debug-halt") == 0;
	event->exception.has_return_address = has_return_address;
	event->exception.return_address = has_return_address ? return_address : 0;
	sink->held = event == &sink->discarded ? 0 : sink->events.count;
	tcsi_check_step(&sink->check);
	check_address(&sink->check);
	sink->next_address = ADDRESS_MAY_COME;
	set_state(sink, SINK_RUNNING);
}
