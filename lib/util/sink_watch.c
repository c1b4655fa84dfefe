// SPDX-License-Identifier: BSD-3-Clause
#include "util/sink_watch.h"

#include <string.h>

#include "util/array.h"

static void note_user(struct sink_watch *watch, const struct sink_user *user)
{
	bool other = watch->last_user && watch->last_user != user;

	watch->shared |= other;
	watch->contended |= other;
	watch->last_user = user;
}

static void begin_tracing(struct sink_watch *watch, struct sink_user *user)
{
	watch->starting -= user->starting;
	watch->tracing += !user->tracing;
	user->entered_at = watch->events;
	watch->owes_run = true;
	user->starting = false;
	user->tracing = true;
}

static bool enter(struct sink_watch *watch, struct sink_user *user)
{
	watch->suspected |= !watch->tracing && watch->owes_run;
	begin_tracing(watch, user);
	if (!watch->suspected || watch->starting)
		return false;
	watch->suspected = false;
	return watch->shared;
}

/* An event that is enabled while its task runs has no switch record after its start. */
static void see_task(struct sink_watch *watch, struct sink_user *user)
{
	if (user->starting) {
		begin_tracing(watch, user);
		watch->suspected = false;
	}
}

bool tcsi_sink_follow(struct sink_watch *watch, struct sink_user *user, enum sink_event event)
{
	bool resumes = user->may_resume;

	user->may_resume = false;
	user->seen_at = ++watch->events;
	if (event == SINK_START) {
		note_user(watch, user);
		if (user->has_task)
			return enter(watch, user);
		watch->starting += !user->starting;
		user->starting = true;
		return false;
	}
	user->has_task = event != SINK_SWITCH_OUT;
	if (event == SINK_SWITCH_IN && user->starting)
		return enter(watch, user);
	if (event == SINK_SWITCH_IN && resumes)
		begin_tracing(watch, user);
	see_task(watch, user);
	if (event == SINK_SWITCH_OUT && user->tracing) {
		watch->tracing--;
		watch->last_visit = MAX(watch->last_visit, user->entered_at);
		user->tracing = false;
		user->may_resume = true;
	}
	return false;
}

size_t tcsi_run_tail_size(uint64_t size)
{
	return (size_t)MIN(size - MIN(size, FRAME_SIZE), RUN_TAIL_SIZE);
}

static bool begins_with_barrier(const struct run_sample *run)
{
	return memcmp(run->first_frame, BARRIER_FRAME, FRAME_SIZE) == 0;
}

static bool is_alike(const struct run_sample *last, const struct run_sample *run, bool truncated)
{
	size_t last_length = tcsi_run_tail_size(last->size), length = tcsi_run_tail_size(run->size);
	size_t compared = MIN(length, last_length);

	if (!compared || memcmp(last->tail + last_length - compared, run->tail + length - compared,
				compared) != 0)
		return false;
	/* The last frame alone proves nothing, since it may be the padding that ends any run. */
	if (truncated && compared > FRAME_SIZE)
		return true;
	return run->size == last->size &&
	       (begins_with_barrier(last) || begins_with_barrier(run) ||
		memcmp(last->first_frame, run->first_frame, FRAME_SIZE) == 0);
}

enum run_likeness tcsi_sink_take_run(struct sink_watch *watch, struct sink_user *user,
				     const struct run_sample *run, bool truncated)
{
	bool alike = is_alike(&watch->last_run, run, truncated), contended;

	see_task(watch, user);
	note_user(watch, user);
	user->may_resume = false;
	contended = watch->contended;
	watch->contended = watch->tracing > user->tracing || watch->starting;
	watch->owes_run = watch->tracing > user->tracing ||
			  (user->tracing && watch->last_visit > user->seen_at);
	user->seen_at = ++watch->events;
	if (run->size)
		watch->last_run = *run;
	return !alike ? RUN_DIFFERS : contended ? RUN_REPEATS : RUN_IS_ALIKE;
}

bool tcsi_sink_ends_with_loss(const struct sink_watch *watch)
{
	return watch->shared && watch->owes_run && !watch->tracing && !watch->starting;
}
