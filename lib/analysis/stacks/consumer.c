// SPDX-License-Identifier: BSD-3-Clause
/* The stacks and their observer as a consumer of a pass. */
#include "analysis/stacks/threads.h"
#include "pass/pass.h"

/* A function whose last traced instruction is its return has returned. */
static void leave_all(struct walker *walker)
{
	const struct tcs_range *last = &walker->last;

	if (walker->thread.frames.count && walker->pause <= PAUSE_FILTERED &&
	    last->branch == TCS_BRANCH_RETURN && (last->flags & TCS_RANGE_TAKEN))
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

	for (size_t i = 0; !stacks->failed && i < stacks->threads.count; i++)
		leave_all(walker_at(stacks, i));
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

	if (!stacks && observer->data && observer->finish)
		tcs_error_free(observer->finish(observer->data, tcsi_error_memory()));
	return (struct consumer){ .data = stacks,
				  .consume = consume,
				  .finish = finish,
				  .needs = { .lead_up = true,
					     .takes_paths = !observer->single_ranges } };
}

struct tcs_error *tcsi_stacks_follow(struct tcs_decoder *decoder,
				     const struct stack_observer *observer)
{
	return pass_run_one(decoder, tcsi_stacks_consumer(decoder, observer));
}
