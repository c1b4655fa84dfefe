// SPDX-License-Identifier: BSD-3-Clause
/* Follows the stacks, and keeps each fault until the thread is seen to go on from it. */
#include "analysis/crash/suspects.h"

#include "analysis/cursor/backtrace.h"
#include "analysis/stacks/threads.h"
#include "pass/crash_signs.h"
#include "pass/pass.h"
#include "protocol/names.h"

/* The upper byte of the instruction. */
#define T32_SVC 0xdf

struct finder {
	struct tcs_decoder *decoder;
	struct crash *crash;
	ARRAY(struct suspect *) suspects;
	uint64_t position, losses;
	bool has_names, has_untraced, has_oopsed, has_concluded, failed;
};

static struct suspect *suspect_of(struct finder *finder, struct thread *thread)
{
	struct suspect *suspect = thread->data;

	if (suspect || !ARRAY_RESERVE(&finder->suspects, 1))
		return suspect;
	suspect = thread->data = calloc(1, sizeof(*suspect));
	if (suspect) {
		suspect->thread = thread;
		finder->suspects.items[finder->suspects.count++] = suspect;
	}
	return suspect;
}

static void arrive(struct suspect *suspect, uint64_t address)
{
	struct branches *branches = &suspect->branches;
	struct branch *last = &branches->ring[(branches->count - 1) % LAST_BRANCHES];

	if (!suspect->pending.kind)
		return;
	suspect->pending.to = address;
	if (branches->count && last->from == suspect->pending.from && last->to == address)
		last->times++;
	else
		branches->ring[branches->count++ % LAST_BRANCHES] = suspect->pending;
	suspect->pending.kind = TCS_BRANCH_NONE;
}

static void drop_fault(struct suspect *suspect)
{
	stack_copy_clear(&suspect->faults.items[--suspect->faults.count].at_branch);
	suspect->awaits_frame = suspect->has_ended_fault = false;
}

static bool on_run(void *data, struct thread *thread, const struct frame_run *run)
{
	struct suspect *suspect = thread->data;

	(void)data;
	if (suspect->has_ended_fault)
		drop_fault(suspect);
	for (unsigned i = 0; i < run->range_count || !i; i++) {
		struct tcs_range range = run_range(run, i);

		arrive(suspect, range.start);
		if (range.flags & TCS_RANGE_TAKEN)
			suspect->pending =
				(struct branch){ thread->context, range.end - range.last_size,
						 .kind = range.branch, .isa = range.isa,
						 .times = 1 };
	}
	return true;
}

/* A Cortex-M has its vector table at address 0, and faults on an address without its lowest bit. */
static bool is_no_code(const struct tcs_context *context, uint64_t address)
{
	return !address || !tcs_context_mapping(context, address);
}

/* A Cortex-M that cannot take an SVC takes a HardFault, which returns to the next instruction. */
static bool is_escalated_call(const struct walker *walker, const struct tcs_exception *exception)
{
	const struct tcs_range *last = &walker->last;

	return !strcmp(exception->name, "HardFault") && walker->pause == PAUSE_NONE &&
	       last->count && last->last_size == 2 && last->end == exception->return_address &&
	       last->end - last->mapping->start <= last->mapping->end - last->mapping->start &&
	       last->mapping->bytes[last->end - 1 - last->mapping->start] == T32_SVC;
}

static bool open_fault(struct finder *finder, struct suspect *suspect,
		       const struct tcs_event *event, bool follows_branch)
{
	const struct thread *thread = suspect->thread;
	const struct walker *walker = (const struct walker *)thread;
	struct open_fault open = { .fault = { .cause = CAUSE_EXCEPTION,
					      .exception = event->exception.name,
					      .context = event->context,
					      .address = event->exception.return_address,
					      .isa = walker->last.isa,
					      .position = finder->position,
					      .branches = suspect->branches } };

	open.returns_past_fault = is_escalated_call(walker, &event->exception);
	open.fault.is_wild = follows_branch && is_no_code(event->context, open.fault.address);
	if (!ARRAY_RESERVE(&suspect->faults, 1) ||
	    (open.fault.is_wild && !tcsi_stack_copy(&open.at_branch, thread, thread->frames.count,
						    last_instruction(walker))))
		return false;
	suspect->faults.items[suspect->faults.count++] = open;
	suspect->awaits_frame = true;
	return true;
}

static bool on_event(void *data, struct thread *thread, const struct tcs_event *event)
{
	struct finder *finder = data;
	struct suspect *suspect = suspect_of(finder, thread);
	const struct tcs_exception *exception = &event->exception;
	bool follows_branch;

	if (!suspect)
		return false;
	if (event->type == TCS_EVENT_GAP) {
		if (event->gap.reason == TCS_GAP_MISSING_CODE)
			arrive(suspect, event->gap.address);
		suspect->pending.kind = TCS_BRANCH_NONE;
		finder->losses += event->gap.reason >= TCS_GAP_LOST;
	}
	if (event->type != TCS_EVENT_EXCEPTION)
		return true;
	if (suspect->has_ended_fault)
		drop_fault(suspect);
	follows_branch = suspect->pending.kind && exception->has_return_address;
	if (follows_branch)
		arrive(suspect, exception->return_address);
	suspect->pending.kind = TCS_BRANCH_NONE;
	/* A handler that resets the core has given up. */
	if (!strcmp(exception->name, "reset") && thread->frames.count) {
		if (!tcsi_suspect_lose_stack(suspect, finder->position))
			return false;
		suspect->is_certain = suspect->fault.cause;
	}
	return tcsi_exception_class(exception->name) != EXCEPTION_IS_FAULT ||
	       open_fault(finder, suspect, event, follows_branch);
}

/* The others' stacks are kept as they are now, since the kernel may go on. */
static bool take_oops(struct finder *finder, struct suspect *suspect, enum fault_cause cause)
{
	finder->has_oopsed = true;
	for (size_t i = 0; i < finder->suspects.count; i++) {
		struct suspect *other = finder->suspects.items[i];

		if (other->thread->frames.count &&
		    !tcsi_suspect_lose_stack(other, finder->position))
			return false;
	}
	return tcsi_suspect_take_oops(suspect, cause, finder->position);
}

static bool on_enter(void *data, struct thread *thread)
{
	struct finder *finder = data;
	struct suspect *suspect = suspect_of(finder, thread);
	struct stack_frame *frame = thread_top(thread);
	const struct routine *routine = frame->routine;
	enum fatal_function fatal;
	struct open_fault *open;

	if (!suspect)
		return false;
	open = suspect->faults.count ? &suspect->faults.items[suspect->faults.count - 1] : NULL;
	frame->watched = routine->function != NULL;
	finder->has_names |= routine->function && routine->function->origin == TCS_FUNCTION_SYMBOL;
	finder->has_untraced |= routine->kind == TCS_FRAME_UNTRACED;
	suspect->is_unwinding = false;
	if (routine->kind == TCS_FRAME_SYSTEM_CALL)
		tcsi_suspect_take_system_call(suspect);
	if (!suspect->is_certain && !finder->has_oopsed && routine != suspect->spins_in &&
	    routine->kind != TCS_FRAME_INTERRUPT)
		suspect->fault.cause = CAUSE_NONE;
	if (open && suspect->awaits_frame && routine->kind == TCS_FRAME_FAULT) {
		open->frame = thread->frames.count - 1;
		open->fault.address = frame->return_address - (open->returns_past_fault ? 2 : 0);
		suspect->awaits_frame = false;
	} else if (open && suspect->has_ended_fault && routine->kind == TCS_FRAME_SIGNAL) {
		open->fault.has_handler = true;
		suspect->has_ended_fault = false;
	}
	fatal = finder->has_oopsed ? FATAL_NOT
				   : tcsi_fatal_function(routine_image(routine), routine->name);
	if (fatal == FATAL_ABORT)
		suspect->abort_site = frame->site;
	return fatal < FATAL_OOPS ||
	       take_oops(finder, suspect, fatal == FATAL_OOPS ? CAUSE_OOPS : CAUSE_PANIC);
}

static bool on_leave(void *data, struct thread *thread, enum frame_exit how)
{
	struct finder *finder = data;
	struct suspect *suspect = thread->data;
	size_t index = thread->frames.count - 1, open;

	if (how == EXIT_UNSEEN && !suspect->is_unwinding && !finder->has_oopsed) {
		suspect->is_unwinding = true;
		suspect->losses = finder->losses;
		if (!tcsi_suspect_lose_stack(suspect, finder->position))
			return false;
	}
	open = suspect->faults.count - suspect->awaits_frame - suspect->has_ended_fault;
	if (!open || suspect->faults.items[open - 1].frame != index)
		return true;
	if (suspect->has_ended_fault)
		drop_fault(suspect);
	if (suspect->awaits_frame) {
		stack_copy_clear(&suspect->faults.items[open - 1].at_branch);
		suspect->faults.items[open - 1] = suspect->faults.items[--suspect->faults.count];
	} else if (how == EXIT_UNSEEN || thread_top(thread)->routine->kind == TCS_FRAME_SIGNAL) {
		drop_fault(suspect);
	} else {
		suspect->has_ended_fault = true;
	}
	return true;
}

static bool keep_first_stack(struct crash *crash, const struct thread *thread)
{
	crash->first_bad_return = tcsi_backtrace_empty();
	return crash->first_bad_return &&
	       tcsi_backtrace_add(crash->first_bad_return, (const struct walker *)thread);
}

static bool on_stray(void *data, struct thread *thread, uint64_t target)
{
	struct finder *finder = data;
	struct crash *crash = finder->crash;
	const struct stack_frame *top = thread_top(thread);
	struct bad_return bad = { thread->context,
				  top->routine->name,
				  routine_image(top->routine),
				  last_instruction((const struct walker *)thread),
				  target,
				  top->return_address,
				  finder->position - 1,
				  1 };

	for (size_t i = 0; i < crash->bad_returns.count; i++) {
		struct bad_return *known = &crash->bad_returns.items[i];

		if (known->address == bad.address && known->target == target &&
		    known->expected == bad.expected && known->context->tid == bad.context->tid) {
			known->times++;
			return true;
		}
	}
	/* The latest is always listed, since a crash follows it. */
	if (crash->bad_returns.count == MOST_BAD_RETURNS)
		crash->more_bad_returns +=
			crash->bad_returns.items[--crash->bad_returns.count].times;
	return (crash->first_bad_return || keep_first_stack(crash, thread)) &&
	       ARRAY_PUSH(&crash->bad_returns, bad);
}

static bool same_process(const struct tcs_context *a, const struct tcs_context *b)
{
	return a->pid >= 0 && a->pid == b->pid &&
	       tcsi_input_key(a->source) == tcsi_input_key(b->source);
}

static bool is_in_user_dump(const struct fault *fault)
{
	const struct source *source = (const struct source *)fault->context->source;

	return !source->index->buffer->recording && fault->context->exception_level <= 0 &&
	       source->config.profile == PROFILE_A;
}

static bool has_crashed(const struct finder *finder, const struct suspect *suspect)
{
	const struct fault *fault = &suspect->fault;
	const struct source *source;

	if (!fault->cause || finder->has_oopsed || suspect->is_certain)
		return fault->cause && suspect->is_certain;
	source = (const struct source *)fault->context->source;
	if (fault->cause == CAUSE_ABORT || fault->is_wild)
		return true;
	if (!tcsi_sees_ends(finder->decoder))
		return false;
	if (fault->context->exception_level > 0 || source->config.profile != PROFILE_A)
		return true;
	if (suspect->losses != finder->losses && is_in_user_dump(fault))
		return false;
	for (size_t i = 0; i < finder->suspects.count; i++) {
		const struct suspect *other = finder->suspects.items[i];

		if (other != suspect && other->ends_process &&
		    same_process(other->thread->context, fault->context))
			return false;
	}
	return suspect->kernel_ran ? suspect->kernel_killed || fault->has_handler
				   : tcsi_thread_ended(finder->decoder, fault->context);
}

static bool add_crash(struct crash *crash, const struct suspect *suspect)
{
	struct fault fault = suspect->fault;

	fault.may_be_handled = fault.cause == CAUSE_EXCEPTION && !fault.is_wild &&
			       !fault.has_handler && !suspect->kernel_ran &&
			       is_in_user_dump(&fault);
	if (!crash->fault.cause)
		crash->fault = fault;
	else if (!ARRAY_PUSH(&crash->other_faults, fault))
		return false;
	return tcsi_backtrace_add(crash->backtrace, &suspect->at_fault.walker);
}

/* The stack of a task is lost when it has no way back. */
static bool has_ended(const struct finder *finder, const struct suspect *suspect)
{
	return suspect->has_exited || (suspect->thread->task && !finder->has_oopsed &&
				       suspect->position < finder->position);
}

static bool conclude(struct finder *finder)
{
	const struct suspect *first = NULL;
	struct crash *crash = finder->crash;
	bool ok, exits = false;

	for (size_t i = 0; i < finder->suspects.count; i++) {
		struct suspect *suspect = finder->suspects.items[i];

		suspect->has_crashed = has_crashed(finder, suspect);
		exits |= suspect->ends_process;
		if (suspect->has_crashed &&
		    (!first || suspect->fault.position < first->fault.position))
			first = suspect;
	}
	crash->instructions = finder->position;
	crash->may_end_untraced = finder->has_untraced && !exits;
	crash->lacks_names = !finder->has_names;
	crash->backtrace = tcsi_backtrace_empty();
	ok = crash->backtrace && (!first || add_crash(crash, first));
	for (size_t i = 0; ok && i < finder->suspects.count; i++)
		if (finder->suspects.items[i]->has_crashed && finder->suspects.items[i] != first)
			ok = add_crash(crash, finder->suspects.items[i]);
	for (size_t i = 0; ok && i < finder->suspects.count; i++) {
		const struct suspect *suspect = finder->suspects.items[i];

		if (!suspect->has_crashed && !has_ended(finder, suspect))
			ok = tcsi_backtrace_add(crash->backtrace, &suspect->last.walker);
	}
	return ok;
}

/* The first call comes while all threads and routines are still there. */
static void on_forget(void *data, struct thread *thread)
{
	struct finder *finder = data;

	(void)thread;
	if (!finder->has_concluded)
		finder->failed = !conclude(finder);
	finder->has_concluded = true;
}

struct tcs_error *tcsi_find_crash(struct tcs_decoder *decoder, struct crash *crash)
{
	struct finder finder = { .decoder = decoder, .crash = crash };
	struct tcs_error *error;

	*crash = (struct crash){ 0 };
	error = tcsi_stacks_follow(decoder,
				   &(struct stack_observer){ .data = &finder,
							     .enter = on_enter,
							     .leave = on_leave,
							     .run = on_run,
							     .event = on_event,
							     .stray = on_stray,
							     .forget = on_forget,
							     .position = &finder.position });
	for (size_t i = 0; i < finder.suspects.count; i++) {
		tcsi_suspect_clear(finder.suspects.items[i]);
		free(finder.suspects.items[i]);
	}
	free(finder.suspects.items);
	return error || (!finder.failed && crash->backtrace) ? error : tcsi_error_memory();
}

void tcsi_crash_clear(struct crash *crash)
{
	tcs_backtrace_free(crash->backtrace);
	tcs_backtrace_free(crash->first_bad_return);
	free(crash->bad_returns.items);
	free(crash->other_faults.items);
}
