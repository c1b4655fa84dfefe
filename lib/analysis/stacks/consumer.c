// SPDX-License-Identifier: BSD-3-Clause
/* The stacks and their observer as a consumer of a pass. */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/stacks/lookahead.h"
#include "analysis/stacks/segments.h"
#include "analysis/stacks/tasks.h"
#include "analysis/stacks/two_observers.h"
#include "pass/crash_signs.h"
#include "pass/pass.h"

struct whole_stacks {
	struct stacks stacks; /* first, so that the rest can be found */
	struct lookahead lookahead;
	struct tcs_decoder *decoder;
	struct routines routines;
	struct segments segments;
};

struct stacks *tcsi_stacks_new(struct tcs_capture *capture, const struct stack_observer *observer)
{
	struct whole_stacks *whole = calloc(1, sizeof(*whole));

	if (!whole)
		return NULL;
	if (observer && observer->calls && !(whole->segments.compact = tcsi_compact_paths_new())) {
		free(whole);
		return NULL;
	}
	tcsi_routines_init(&whole->routines, capture, observer && observer->inlines);
	if (observer && observer->calls)
		whole->segments.compact->takes_inlined = observer->matches_inlined;
	tcsi_stacks_init(&whole->stacks, &whole->routines, &whole->segments, observer);
	whole->stacks.lookahead = &whole->lookahead;
	whole->stacks.switch_task = tcsi_tasks_switch;
	return &whole->stacks;
}

void tcsi_stacks_free(struct stacks *stacks)
{
	if (!stacks)
		return;
	tcsi_lookahead_clear(stacks->lookahead);
	/* These go first, since an observer may need much memory for a thread's end. */
	matches_clear(&stacks->runs.own);
	tcsi_compact_paths_free(stacks->segments->compact);
	free(stacks->segments->items);
	tcsi_stacks_forget_threads(stacks);
	tcsi_routines_clear(stacks->routines);
	free(stacks);
}

struct previewer tcsi_stacks_previewer(const struct stacks *stacks)
{
	return tcsi_matching_previewer(stacks->segments->compact, stacks->observer.ignores_time);
}

/* A function whose last traced instruction is its return has returned. */
static void leave_all(struct walker *walker)
{
	const struct tcs_range *last = &walker->last;

	if (walker->thread.task)
		tcsi_task_rename(walker);
	/* A task that is suspended has returned to another. */
	if (walker->thread.frames.count && !(thread_top(&walker->thread)->marks & MARK_SWITCHED) &&
	    walker->pause <= PAUSE_FILTERED && last->branch == TCS_BRANCH_RETURN &&
	    (last->flags & TCS_RANGE_TAKEN))
		tcsi_stack_branch_away(walker);
	tcsi_stack_lose(walker);
}

static bool consume(void *data, const struct batch *batch)
{
	const struct stack_observer *observer = &((struct stacks *)data)->observer;

	return tcsi_stacks_take(data, batch) && !(observer->stop && observer->stop(observer->data));
}

static struct tcs_error *finish(void *data, struct tcs_error *error)
{
	struct stacks *stacks = data;
	const struct stack_observer observer = stacks->observer;
	struct tcs_decoder *decoder = ((struct whole_stacks *)stacks)->decoder;
	const struct routine *routine;

	if (tcsi_stacks_flush(stacks) && stacks->ambiguous)
		tcsi_note(tcsi_pass_notes(decoder),
			  "after %" PRIu64
			  " of %zu task switches, the trace does not show for sure which "
			  "task ran; the calls that were in progress have no duration",
			  stacks->ambiguous, stacks->switches);
	for (size_t i = 0; !stacks->failed && i < stacks->threads.count; i++)
		leave_all(walker_at(stacks, i));
	for (size_t i = 0;
	     !stacks->failed && (routine = tcsi_routine_numbered(stacks->routines, i)); i++)
		if (routine->function)
			tcsi_note_function_that_ran(decoder, routine_image(routine), routine->name);
	if (!error && stacks->failed)
		error = tcsi_error_memory();
	tcsi_stacks_free(stacks);
	return observer.finish ? observer.finish(observer.data, error) : error;
}

struct consumer tcsi_stacks_consumer(struct tcs_decoder *decoder,
				     const struct stack_observer *observer)
{
	struct stacks *stacks =
		observer->data ? tcsi_stacks_new(tcsi_pass_capture(decoder), observer) : NULL;

	if (stacks)
		((struct whole_stacks *)stacks)->decoder = decoder;
	if (!stacks && observer->data && observer->finish)
		tcs_error_free(observer->finish(observer->data, tcsi_error_memory()));
	return (struct consumer){
		.data = stacks,
		.consume = consume,
		.finish = finish,
		.previewer = stacks ? tcsi_stacks_previewer(stacks) : (struct previewer){ 0 },
		.needs = { .lead_up = true, .takes_paths = !observer->single_ranges }
	};
}

size_t tcsi_stacks_share(struct consumer consumers[2])
{
	struct stacks *first = consumers[0].data, *second = consumers[1].data;

	if (!first || !second || !tcsi_join_observers(&first->observer, &second->observer))
		return 2;
	if (!first->observer.calls)
		consumers[0].previewer.data = NULL;
	else
		first->segments->compact->takes_inlined &= second->observer.matches_inlined;
	tcsi_stacks_free(second);
	return 1;
}

struct tcs_error *tcsi_stacks_follow(struct tcs_decoder *decoder,
				     const struct stack_observer *observer)
{
	return pass_run_one(decoder, tcsi_stacks_consumer(decoder, observer));
}
