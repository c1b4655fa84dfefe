// SPDX-License-Identifier: BSD-3-Clause
#include "flow/emitter.h"

#include <string.h>

#include "code/walk.h"
#include "flow/clock.h"
#include "flow/count_table.h"
#include "image/instructions/isa.h"
#include "protocol/names.h"

/* How many timestamps and the like may come between an exception and its target. */
#define HOLD_LIMIT 64

/* The diagnostics learn that code ran only from a range that takes the long way. */
static bool is_first_of_its_kind(const struct context *context,
				 const struct diagnostics *diagnostics)
{
	return !context || (context->selected && !diagnostics->ran_selected) ||
	       (context->public.exception_level > 0 && !diagnostics->ran_privileged) ||
	       !diagnostics->ran_in_state[context->public.aarch64];
}

static void update_watching(struct emitter *emitter)
{
	emitter->watching = emitter->state.phase != FLOW_RUNNING || emitter->held ||
			    emitter->state.check.doubt || emitter->state.check.adrift ||
			    emitter->state.check.unsure || has_rivals(&emitter->state.rivals) ||
			    emitter->state.uncommitted || emitter->state.halted ||
			    emitter->state.after_loss ||
			    emitter->state.next_address != ADDRESS_FOLLOWS_FROM_CODE ||
			    is_first_of_its_kind(emitter->state.context, emitter->diagnostics);
}

static void set_state(struct emitter *emitter, enum flow_phase state)
{
	emitter->state.phase = state;
	emitter->state.missing_reported = state == FLOW_IN_MISSING_CODE;
	update_watching(emitter);
}

static void note_ending(struct emitter *emitter, uint64_t offset, const char *exception,
			uint64_t address)
{
	const struct moment *moment = &emitter->state.moment;
	const struct context *context = emitter->state.context;
	struct ending_key key = { emitter->source->public.index, context->public.tid };
	struct ending *ending;

	/* A recount must not allocate. */
	if (!context->selected || emitter->contexts->anonymous ||
	    (context->public.exception_level && !config_is_m_profile(&emitter->source->config)))
		return;
	ending = table_get_sized(&emitter->diagnostics->endings, &key, sizeof(key));
	emitter->out_of_memory |= !ending;
	if (ending)
		*ending = (struct ending){
			key,     &context->public, exception,
			address, moment->from,     moment->fragment ? moment->fragment->order : 0,
			offset
		};
}

struct tcs_event *tcsi_emit_event(struct emitter *emitter, enum tcs_event_type type,
				  uint64_t offset)
{
	struct tcs_event *event = &emitter->discarded;

	if (emitter->mode != EMIT_COUNTS && ARRAY_RESERVE(&emitter->events, 1))
		event = &emitter->events.items[emitter->events.count++];
	else if (emitter->mode != EMIT_COUNTS)
		emitter->out_of_memory = true;
	emitter->last_ranges = 0;
	if (emitter->held && emitter->events.count - emitter->held > HOLD_LIMIT)
		emitter->held = 0;
	if (type == TCS_EVENT_EXCEPTION_RETURN)
		note_ending(emitter, offset, NULL, 0);
	memset(event, 0, sizeof(*event));
	event->type = type;
	event->offset = offset;
	event->context = &emitter->state.context->public;
	return event;
}

static void enter(struct emitter *emitter, const struct processor_state *state)
{
	if (!emitter->error)
		emitter->error = tcsi_context_get(emitter->contexts, emitter->source, state,
						  &emitter->state.moment, &emitter->state.context,
						  &emitter->state.rivals, &emitter->entered_until);
	emitter->steady_until = 0;
	emitter->judged = NULL;
	update_watching(emitter);
}

void tcsi_emit_restart(struct emitter *emitter, bool return_stack)
{
	enter(emitter, &PROCESSOR_STATE_UNKNOWN);
	emitter->state.return_stack = return_stack;
	emitter->state.check = (struct check){ 0 };
	emitter->state.missed_kernel_code = emitter->state.uncommitted = false;
	emitter->state.next_address = ADDRESS_FOLLOWS_FROM_CODE;
	emitter->held = 0;
	set_state(emitter, emitter->state.phase == FLOW_IN_GAP ? FLOW_IN_GAP : FLOW_STARTING);
}

void tcsi_emit_doubt_rest(struct emitter *emitter)
{
	emitter->state.uncommitted = true;
	update_watching(emitter);
}

void tcsi_emit_context(struct emitter *emitter, uint64_t offset, struct processor_state state)
{
	const struct context *reported;

	if (state.context_id < 0)
		state.context_id = emitter->state.context->public.context_id;
	if (state.vmid < 0)
		state.vmid = emitter->state.context->public.vmid;
	enter(emitter, &state);
	reported = emitter->state.reported;
	emitter->state.reported = emitter->state.context;
	if (emitter->state.context == reported ||
	    tcsi_context_extends(emitter->state.context, reported))
		return;
	emitter->state.missing_reported = false;
	tcsi_emit_event(emitter, TCS_EVENT_CONTEXT, offset);
}

void tcsi_emit_changes(struct emitter *emitter, uint64_t offset, enum tcs_point kind,
		       uint64_t point)
{
	struct changes_made *made = &emitter->state.moment.changes, before = *made;

	while (next_given_change(emitter, kind) <= MIN(point, UINT64_MAX - 1))
		made->given++;
	while (kind == TCS_POINT_OFFSET && next_patch_change(emitter) <= point)
		made->patches++;
	/* Before the first context packet, that packet brings the change. */
	if ((made->given != before.given || made->patches != before.patches) &&
	    emitter->state.context->public.security != TCS_SECURITY_UNKNOWN)
		tcsi_emit_context(emitter, offset, context_state(emitter->state.context));
}

static bool keeps_context(const struct emitter *emitter, uint64_t time)
{
	return !emitter->state.context->changes ||
	       (time >= emitter->state.moment.from && time < emitter->steady_until);
}

static void reach_time(struct emitter *emitter, uint64_t time)
{
	emitter->state.moment.from = time;
	emitter->state.moment.to = MAX(time, emitter->state.moment.fragment->to);
}

bool tcsi_time_changes_nothing(const struct emitter *emitter, uint64_t ticks)
{
	uint64_t time;

	return ticks < next_given_change(emitter, TCS_POINT_TICKS) &&
	       (!tcsi_clock_recorded(emitter->source, ticks, &time) ||
		keeps_context(emitter, time));
}

void tcsi_emit_time_reached(struct emitter *emitter, uint64_t ticks)
{
	uint64_t time;

	if (tcsi_clock_recorded(emitter->source, ticks, &time))
		reach_time(emitter, time);
}

void tcsi_emit_timestamp(struct emitter *emitter, uint64_t offset, uint64_t ticks, bool has_cycles,
			 uint64_t cycles)
{
	uint64_t time;

	fill_timestamp(&tcsi_emit_event(emitter, TCS_EVENT_TIMESTAMP, offset)->timestamp,
		       emitter->source, ticks, has_cycles, cycles);
	tcsi_emit_changes(emitter, offset, TCS_POINT_TICKS, ticks);
	if (!tcsi_clock_recorded(emitter->source, ticks, &time)) {
		emitter->steady_until = 0;
		return;
	}
	/* Another thread may have changed the mappings meanwhile. */
	if (!keeps_context(emitter, time)) {
		const struct context *before = emitter->state.context;

		emitter->state.moment.from = emitter->state.moment.to = time;
		tcsi_emit_context(emitter, offset, context_state(before));
		emitter->steady_until =
			emitter->state.context == before ? emitter->entered_until : 0;
	}
	reach_time(emitter, time);
}

/* Execution is at `address`, which an exception may be waiting to learn. */
static void arrive(struct emitter *emitter, uint64_t address)
{
	if (emitter->held) {
		struct tcs_exception *exception =
			&emitter->events.items[emitter->held - 1].exception;

		exception->target = address;
		exception->has_target = true;
		emitter->held = 0;
	}
}

void tcsi_emit_expect_address(struct emitter *emitter, enum next_address how)
{
	emitter->state.next_address = MAX(emitter->state.next_address, how);
	update_watching(emitter);
}

static void empty_return_stack(struct emitter *emitter)
{
	check_return_stack_emptied(&emitter->state.check);
	emitter->state.missed_kernel_code = false;
	update_watching(emitter);
}

void tcsi_emit_trace_info(struct emitter *emitter)
{
	tcsi_check_step(&emitter->state.check);
	empty_return_stack(emitter);
	/* A unit that is enabled again gives its new address before Trace On. */
	tcsi_emit_expect_address(emitter, ADDRESS_MAY_COME);
}

static struct tcs_gap *add_gap(struct emitter *emitter, uint64_t offset, enum tcs_gap_reason reason,
			       uint64_t address)
{
	struct diagnostics *diagnostics = emitter->diagnostics;
	struct tcs_gap *gap = &tcsi_emit_event(emitter, TCS_EVENT_GAP, offset)->gap;

	if (!diagnostics->health.gaps[reason]++)
		diagnostics->first[reason] =
			(struct first_gap){ emitter->source, offset, address,
					    emitter->state.context->public.aarch64 };
	if (reason != TCS_GAP_FILTERED && reason != TCS_GAP_BEFORE_SYNC)
		diagnostics->health.complete = false;
	emitter->state.after_loss = reason == TCS_GAP_LOST;
	gap->reason = reason;
	gap->address = address;
	emitter->held = 0;
	return gap;
}

void tcsi_emit_gap(struct emitter *emitter, uint64_t offset, enum tcs_gap_reason reason,
		   uint64_t bytes)
{
	add_gap(emitter, offset, reason,
		reason == TCS_GAP_MISSING_CODE ? emitter->state.missing_address : 0)
		->bytes = bytes;
	set_state(emitter, FLOW_IN_GAP);
}

static struct suspect_image *blame(struct emitter *emitter, const struct tcs_image *image)
{
	struct suspect_image *entry = tcsi_table_get(&emitter->diagnostics->suspect_images, &image);

	emitter->out_of_memory |= !entry;
	return entry;
}

static void count_blank(struct emitter *emitter, const struct tcs_mapping *mapping,
			uint64_t address)
{
	struct suspect_image *entry = blame(emitter, mapping->image);

	if (entry && !entry->blanks++)
		entry->first_blank = address;
}

static void count_missing(struct emitter *emitter, const struct wanted_code *wanted,
			  struct first_gap place)
{
	const char *sought = wanted ? tcsi_contexts_sought(emitter->contexts, wanted) : NULL;
	struct diagnostics *diagnostics = emitter->diagnostics;
	struct missing_file *file;

	if (!sought) {
		if (!diagnostics->unmapped++)
			diagnostics->first_unmapped = place;
		return;
	}
	file = tcsi_diagnostics_missing(diagnostics, wanted->path, &wanted->build_id);
	if (!file) {
		emitter->out_of_memory = true;
		return;
	}
	file->sought = sought;
	file->kind = wanted->kind;
	file->public.entered++;
}

void tcsi_emit_missing(struct emitter *emitter, uint64_t offset, uint64_t address)
{
	const struct wanted_code *wanted = emitter->state.missing_mapping;
	const struct tcs_mapping *blank = tcsi_walk_blank(emitter->state.context->space, address);

	arrive(emitter, address);
	if (!emitter->state.missing_reported || !wanted || address < wanted->start ||
	    address >= wanted->end || wanted->kind == CODE_KERNEL)
		wanted = tcsi_code_wanted(emitter->contexts->code, &emitter->state.context->view,
					  address);
	if (!emitter->state.missing_reported || wanted != emitter->state.missing_mapping ||
	    blank != emitter->state.missing_blank) {
		add_gap(emitter, offset, TCS_GAP_MISSING_CODE, address)->object =
			wanted ? wanted->path : NULL;
		if (blank)
			count_blank(emitter, blank, address);
		else
			count_missing(emitter, wanted,
				      (struct first_gap){ emitter->source, offset, address,
							  emitter->state.context->public.aarch64 });
	}
	emitter->state.missing_address = address;
	emitter->state.missing_mapping = wanted;
	emitter->state.missing_blank = blank;
	emitter->state.missed_kernel_code |=
		emitter->state.return_stack && emitter->state.context->public.exception_level > 0;
	if (emitter->state.return_stack)
		check_return_stack_doubted(&emitter->state.check);
	set_state(emitter, FLOW_IN_MISSING_CODE);
}

void tcsi_emit_no_path(struct emitter *emitter, uint64_t offset, uint64_t address,
		       uint64_t instructions)
{
	arrive(emitter, address);
	add_gap(emitter, offset, TCS_GAP_NO_PATH, address)->instructions = instructions;
	set_state(emitter, FLOW_RUNNING);
}

void tcsi_emit_trace_on(struct emitter *emitter, uint64_t offset)
{
	if (emitter->state.phase == FLOW_RUNNING || emitter->state.phase == FLOW_IN_MISSING_CODE)
		tcsi_emit_gap(emitter, offset, TCS_GAP_FILTERED, 0);
	empty_return_stack(emitter);
}

/* Code ran. The gap that Trace On makes does not explain why no address came first. */
static void stop_waiting_for_address(struct emitter *emitter, uint64_t offset)
{
	bool is_late = emitter->state.next_address == ADDRESS_MUST_COME &&
		       emitter->state.phase == FLOW_IN_GAP;

	emitter->state.next_address = ADDRESS_FOLLOWS_FROM_CODE;
	if (is_late)
		tcsi_emit_gap(emitter, offset, TCS_GAP_CORRUPT, 0);
}

void tcsi_emit_skipped(struct emitter *emitter, uint64_t offset, enum tcs_gap_reason reason)
{
	stop_waiting_for_address(emitter, offset);
	if (emitter->state.phase == FLOW_STARTING || emitter->state.phase == FLOW_RUNNING)
		tcsi_emit_gap(emitter, offset, reason, 0);
}

/* The code at `address` does not lead to where the trace goes on. */
static void go_astray(struct emitter *emitter, uint64_t offset, uint64_t address)
{
	const struct tcs_mapping *mapping = tcsi_space_find(emitter->state.context->space, address);
	struct suspect_image *entry = mapping ? blame(emitter, mapping->image) : NULL;

	if (entry)
		entry->strays++;
	arrive(emitter, address);
	tcsi_emit_gap(emitter, offset, TCS_GAP_CORRUPT, 0);
}

void tcsi_emit_overshot(struct emitter *emitter, uint64_t offset, uint64_t address)
{
	if (emitter->state.phase == FLOW_RUNNING)
		go_astray(emitter, offset, address);
}

/* Code that is marked as uncertain is expected to lead to the wrong place at times. */
static bool trusts_position(const struct emitter *emitter)
{
	/* A core that speculates may give a branch's target, and then correct it. */
	if (emitter->source->config.registers.value[REG_TRCIDR8])
		return false;
	return emitter->state.phase == FLOW_RUNNING &&
	       emitter->state.next_address == ADDRESS_FOLLOWS_FROM_CODE &&
	       !emitter->state.check.adrift && !emitter->state.check.unsure &&
	       !(has_rivals(&emitter->state.rivals) && emitter->state.contested);
}

void tcsi_emit_address(struct emitter *emitter, uint64_t offset, uint64_t address,
		       uint64_t position)
{
	if (position != NO_POSITION && position != address && trusts_position(emitter))
		go_astray(emitter, offset, position);
	arrive(emitter, address);
	check_address(&emitter->state.check);
	emitter->state.next_address = ADDRESS_FOLLOWS_FROM_CODE;
	update_watching(emitter);
}

static void count_suspect(struct emitter *emitter, const struct tcs_range *range)
{
	if (emitter->state.context->selected)
		emitter->diagnostics->health.suspect_instructions += range->count;
	emitter->diagnostics->health.suspect++;
	emitter->diagnostics->health.complete = false;
}

void tcsi_emit_suspect(struct emitter *emitter, const struct tcs_range *range)
{
	struct suspect_image *entry = blame(emitter, range->mapping->image);

	count_suspect(emitter, range);
	if (entry)
		entry->ranges++;
}

static bool is_contested(struct emitter *emitter, const struct tcs_mapping *mapping)
{
	if (emitter->judged != mapping)
		emitter->state.contested =
			tcsi_rivals_contest(&emitter->state.rivals, mapping->start, mapping->end);
	emitter->judged = mapping;
	return emitter->state.contested;
}

/* Whether the range is suspect because another overlay may have run, there or on the way. */
static bool is_overlaid(struct emitter *emitter, const struct tcs_range *range)
{
	const struct context *context = emitter->state.context;
	struct diagnostics *diagnostics = emitter->diagnostics;
	struct check *check = &emitter->state.check;
	struct dispute dispute = { 0 };

	if (context->space->overlays.count && !context->view.overlays.on_trial)
		dispute = tcsi_overlays_dispute(context->space, range->start, range->end);
	if (dispute.shown && dispute.memory != MEMORY_AGREES)
		check_overlay_disputed(check, emitter->state.return_stack);
	if (!check->overlaid || !check->adrift)
		return false;
	diagnostics->overlaid++;
	if (!diagnostics->first_dispute.shown)
		diagnostics->first_dispute = dispute;
	/* In ETMv3 and PTM, the emitter is not told of the address that follows. */
	if (!config_is_etm4(&emitter->source->config) && (range->flags & TCS_RANGE_TAKEN) &&
	    branch_is_indirect(range->branch))
		check_address(check);
	return true;
}

/* These doubts are no fault of the image. */
static void judge_range(struct emitter *emitter, struct tcs_range *range)
{
	struct diagnostics *diagnostics = emitter->diagnostics;
	bool contested =
		has_rivals(&emitter->state.rivals) && is_contested(emitter, range->mapping);

	if (contested && !diagnostics->ambiguous++)
		diagnostics->ambiguous_command = emitter->state.context->public.command;
	diagnostics->uncommitted += emitter->state.uncommitted;
	if (is_overlaid(emitter, range) || contested || emitter->state.uncommitted) {
		range->flags |= TCS_RANGE_SUSPECT;
		count_suspect(emitter, range);
	} else if (range->flags & TCS_RANGE_SUSPECT) {
		tcsi_emit_suspect(emitter, range);
	}
}

/* A source address vouches for its own instruction; the way there may be too long, or broken. */
static void check_way_to_source(struct emitter *emitter, uint64_t offset, struct tcs_range *range)
{
	uint64_t hole = tcsi_walk_extent(emitter->state.context->space, range->start, range->end);

	if (hole != range->end)
		tcsi_emit_missing(emitter, offset, hole);
	else if (range->end - range->start > LONGEST_RANGE)
		go_astray(emitter, offset, range->start);
	else
		return;
	range->start = range->end - range->last_size;
	range->count = 1;
	range->mapping = NULL;
}

static bool emit_range(struct emitter *emitter, uint64_t offset, struct tcs_range range,
		       enum range_cause cause, bool counts_plain)
{
	const struct space *space = emitter->state.context->space;

	stop_waiting_for_address(emitter, offset);
	if (cause == RANGE_BY_SOURCE_ADDRESS)
		check_way_to_source(emitter, offset, &range);
	if (!range.mapping)
		range.mapping = tcsi_space_find(space, range.start);
	if (!range.mapping) {
		tcsi_emit_missing(emitter, offset, range.start);
		return false;
	}
	if (range.end - range.start > LONGEST_RANGE) {
		tcsi_check_step(&emitter->state.check);
		go_astray(emitter, offset, range.start);
		return false;
	}
	arrive(emitter, range.start);
	tcsi_check_range(&emitter->state.check, space, &range, cause, emitter->state.return_stack);
	judge_range(emitter, &range);
	if (emitter->mode != EMIT_COUNTS)
		tcsi_emit_event(emitter, TCS_EVENT_RANGE, offset)->range = range;
	else if (counts_plain || range.flags & TCS_RANGE_SUSPECT)
		emitter->out_of_memory |= !tcsi_count_table_add(
			emitter->count_table, &emitter->state.context->public, &range, 1);
	if (emitter->state.context->selected)
		emitter->diagnostics->instructions += range.count;
	/* ETE has no packet for this. */
	if (emitter->source->config.protocol == TCS_PROTOCOL_ETE &&
	    (range.flags & TCS_RANGE_TAKEN) && range.branch == TCS_BRANCH_EXCEPTION_RETURN)
		tcsi_emit_event(emitter, TCS_EVENT_EXCEPTION_RETURN, offset);
	emitter->state.halted = emitter->state.after_loss = false;
	if (emitter->state.phase != FLOW_RUNNING && !config_is_m_profile(&emitter->source->config))
		note_ending(emitter, offset, NULL, 0);
	emitter->diagnostics->ran = true;
	emitter->diagnostics->ran_privileged |= emitter->state.context->public.exception_level > 0;
	emitter->diagnostics->ran_in_state[range.isa == TCS_ISA_A64] = true;
	emitter->diagnostics->ran_selected |= emitter->state.context->selected;
	set_state(emitter, FLOW_RUNNING);
	return !(range.flags & TCS_RANGE_SUSPECT);
}

bool tcsi_emit_range(struct emitter *emitter, uint64_t offset, struct tcs_range range,
		     enum range_cause cause)
{
	return emit_range(emitter, offset, range, cause, true);
}

bool tcsi_emit_uncounted_range(struct emitter *emitter, uint64_t offset, struct tcs_range range)
{
	return emit_range(emitter, offset, range, RANGE_BY_ATOM, false);
}

void tcsi_emit_exception(struct emitter *emitter, uint64_t offset, uint32_t number,
			 bool has_return_address, uint64_t return_address)
{
	struct tcs_event *event = tcsi_emit_event(emitter, TCS_EVENT_EXCEPTION, offset);

	event->exception.number = number;
	event->exception.name = tcsi_exception_name(&emitter->source->config, number);
	emitter->state.halted = strcmp(event->exception.name, "debug-halt") == 0;
	event->exception.has_return_address = has_return_address;
	event->exception.return_address = has_return_address ? return_address : 0;
	emitter->held = event == &emitter->discarded ? 0 : emitter->events.count;
	/* A debugger stops the core in the handler that a crash has led to. */
	if (!emitter->state.halted)
		note_ending(emitter, offset, event->exception.name,
			    event->exception.return_address);
	/* A tail chain takes nothing from the return stack. */
	if (has_return_address)
		tcsi_check_step(&emitter->state.check);
	check_address(&emitter->state.check);
	emitter->state.next_address = ADDRESS_MAY_COME;
	set_state(emitter, FLOW_RUNNING);
}
