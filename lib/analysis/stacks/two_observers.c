// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/stacks/two_observers.h"

#include <stdlib.h>

struct both {
	struct stack_observer observers[2];
};

/* Makes the thread's data that of the other observer. */
static void change_over(struct thread *thread)
{
	void *data = thread->data;

	thread->data = thread->other_data;
	thread->other_data = data;
}

static bool enter(void *data, struct thread *thread)
{
	const struct both *both = data;
	uint8_t watchers = 0;
	bool ok = true;

	for (unsigned i = 0; i < 2; i++, change_over(thread)) {
		thread_top(thread)->watched = false;
		ok = ok && both->observers[i].enter(both->observers[i].data, thread);
		watchers |= (uint8_t)(thread_top(thread)->watched << i);
	}
	thread_top(thread)->watched = watchers;
	return ok;
}

static bool leave(void *data, struct thread *thread, enum frame_exit how)
{
	const struct both *both = data;
	bool ok = true;

	for (unsigned i = 0; i < 2; i++, change_over(thread))
		ok = ok && both->observers[i].leave(both->observers[i].data, thread, how);
	return ok;
}

static bool run(void *data, struct thread *thread, const struct frame_run *ran)
{
	const struct both *both = data;
	bool ok = true;

	for (unsigned i = 0; i < 2; i++, change_over(thread))
		if (thread_top(thread)->watched >> i & 1)
			ok = ok && both->observers[i].run(both->observers[i].data, thread, ran);
	return ok;
}

static bool calls(void *data, struct thread *thread, const struct matched_calls *matched)
{
	const struct both *both = data;
	bool ok = true;

	for (unsigned i = 0; i < 2; i++, change_over(thread))
		ok = ok && both->observers[i].calls(both->observers[i].data, thread, matched);
	return ok;
}

static bool event(void *data, struct thread *thread, const struct tcs_event *met)
{
	const struct both *both = data;
	bool ok = true;

	for (unsigned i = 0; i < 2; i++, change_over(thread))
		ok = ok && both->observers[i].event(both->observers[i].data, thread, met);
	return ok;
}

static void forget(void *data, struct thread *thread)
{
	const struct both *both = data;

	for (unsigned i = 0; i < 2; i++, change_over(thread))
		both->observers[i].forget(both->observers[i].data, thread);
}

static struct tcs_error *finish(void *data, struct tcs_error *error)
{
	struct both *both = data;

	for (unsigned i = 0; i < 2; i++)
		error = both->observers[i].finish(both->observers[i].data, error);
	free(both);
	return error;
}

bool tcsi_join_observers(struct stack_observer *first, const struct stack_observer *second)
{
	struct both *both = malloc(sizeof(*both));

	if (!both)
		return false;
	*both = (struct both){ { *first, *second } };
	*first = (struct stack_observer){ .data = both,
					  .enter = enter,
					  .leave = leave,
					  .run = run,
					  .calls = first->calls && second->calls ? calls : NULL,
					  .event = event,
					  .forget = forget,
					  .finish = finish,
					  .inlines = first->inlines,
					  .position = first->position };
	return true;
}
