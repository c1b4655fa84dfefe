// SPDX-License-Identifier: BSD-3-Clause
/* Controls CPU-wide events from threads on their own CPUs. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "record/system/abi.h"
#include "record/system/system.h"

#define STACK_SIZE ((size_t)256 * 1024)
#define NANOSECONDS 1000000000L
/* After this long, a CPU is taken to be in the hands of a real-time task. */
#define PATIENCE 200000000L
#define NAP 200000L

struct group;

struct member {
	struct group *group;
	const struct cpu_event_fd *event;
	pthread_t thread;
	size_t turn;
};

struct group {
	size_t count;
	bool restart;
	void (*untraced)(void *data);
	void *data;
	sem_t go, done, enabled, dismissed;
	uint64_t deadline;
	atomic_size_t arrived, stopped;
	atomic_bool cpu_was_lost;
};

/* It keeps other tasks off its CPU by not sleeping. A plain loop would flood the sink with trace.
 */
static void wait_for(struct group *group, const atomic_size_t *counter, size_t value)
{
	for (unsigned spins = 0; *counter < value; spins++) {
		if (spins % 64 == 0 && tcsi_sys_now() > group->deadline)
			nanosleep(&(struct timespec){ .tv_nsec = NAP }, NULL);
#if defined(__aarch64__)
		__asm__ volatile("wfe");
#endif
	}
}

static void count_up(atomic_size_t *counter)
{
	++*counter;
#if defined(__aarch64__)
	__asm__ volatile("dsb ish; sev" ::: "memory");
#endif
}

static void wait_until_posted(sem_t *semaphore)
{
	while (sem_wait(semaphore) != 0)
		;
}

static void *control_event(void *data)
{
	struct member *member = data;
	struct group *group = member->group;

	wait_until_posted(&group->go);
	/* The caller may lose its CPU to the first thread that it wakes, so each wakes the next. */
	sem_post(&group->go);
	if (group->restart) {
		count_up(&group->arrived);
		wait_for(group, &group->arrived, group->count);
		/* One at a time, since CPUs that leave a sink together can lose its trace. */
		wait_for(group, &group->stopped, member->turn);
		*member->event->head_at_stop =
			__atomic_load_n(member->event->head, __ATOMIC_ACQUIRE);
		if (sched_getcpu() != member->event->cpu)
			group->cpu_was_lost = true;
		tcsi_sys_event_control(member->event->fd, EVENT_DISABLE, 0);
		count_up(&group->stopped);
		wait_for(group, &group->stopped, group->count);
	}
	sem_post(&group->done);
	if (group->untraced && member->turn == group->count - 1)
		group->untraced(group->data);
	tcsi_sys_event_control(member->event->fd, EVENT_ENABLE, 0);
	if (sched_getcpu() != member->event->cpu)
		group->cpu_was_lost = true;
	sem_post(&group->enabled);
	/* To set the affinity of a thread that has ended would set the caller's. */
	wait_until_posted(&group->dismissed);
	return NULL;
}

/* Without the right to real-time priority, the thread does what it can. */
static bool start_member(struct member *member, const pthread_attr_t *attributes)
{
	cpu_set_t cpus;

	if (pthread_create(&member->thread, attributes, control_event, member) != 0)
		return false;
	CPU_ZERO(&cpus);
	CPU_SET((size_t)member->event->cpu, &cpus);
	if (pthread_setaffinity_np(member->thread, sizeof(cpus), &cpus) == 0)
		pthread_setschedparam(member->thread, SCHED_FIFO,
				      &(struct sched_param){ .sched_priority = 1 });
	return true;
}

/* The application's signal handlers must not run in them. Returns how many were started. */
static size_t start_members(struct member *members, size_t count)
{
	pthread_attr_t attributes;
	size_t started = 0;
	sigset_t all, old;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	while (started < count && start_member(&members[started], &attributes))
		started++;
	pthread_attr_destroy(&attributes);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return started;
}

/* A thread that cannot get its CPU is let onto the caller's. */
static void join_members(struct group *group, const struct member *members, size_t count)
{
	struct timespec until;
	size_t done = 0;
	cpu_set_t cpus;

	clock_gettime(CLOCK_REALTIME, &until);
	until.tv_sec += (until.tv_nsec + PATIENCE) / NANOSECONDS;
	until.tv_nsec = (until.tv_nsec + PATIENCE) % NANOSECONDS;
	while (done < count) {
		if (sem_timedwait(&group->done, &until) == 0)
			done++;
		else if (errno != EINTR)
			break;
	}
	if (done < count && sched_getaffinity(0, sizeof(cpus), &cpus) == 0)
		for (size_t i = 0; i < count; i++)
			pthread_setaffinity_np(members[i].thread, sizeof(cpus), &cpus);
	/* A thread that ends can take a lock on the memory map, and make another leave its CPU. */
	for (size_t i = 0; i < count; i++)
		wait_until_posted(&group->enabled);
	for (size_t i = 0; i < count; i++)
		sem_post(&group->dismissed);
	for (size_t i = 0; i < count; i++)
		pthread_join(members[i].thread, NULL);
}

static bool run_group(struct group *group, const struct cpu_event_fd *events, size_t count)
{
	struct member *members = calloc(count, sizeof(*members));

	sem_init(&group->go, 0, 0);
	sem_init(&group->done, 0, 0);
	sem_init(&group->enabled, 0, 0);
	sem_init(&group->dismissed, 0, 0);
	for (size_t i = 0; members && i < count; i++)
		members[i] = (struct member){ .group = group, .event = &events[i], .turn = i };
	group->count = members ? start_members(members, count) : 0;
	/* The events that got no thread are controlled from here. */
	for (size_t i = group->count; group->restart && i < count; i++)
		tcsi_sys_event_control(events[i].fd, EVENT_DISABLE, 0);
	group->deadline = tcsi_sys_now() + PATIENCE;
	sem_post(&group->go);
	if (members)
		join_members(group, members, group->count);
	if (!group->count && group->untraced)
		group->untraced(group->data);
	for (size_t i = group->count; i < count; i++)
		tcsi_sys_event_control(events[i].fd, EVENT_ENABLE, 0);
	sem_destroy(&group->go);
	sem_destroy(&group->done);
	sem_destroy(&group->enabled);
	sem_destroy(&group->dismissed);
	free(members);
	return group->count == count && !group->cpu_was_lost;
}

void tcsi_sys_enable_on_cpus(const struct cpu_event_fd *events, size_t count)
{
	run_group(&(struct group){ .restart = false }, events, count);
}

bool tcsi_sys_restart_on_cpus(const struct cpu_event_fd *events, size_t count,
			      void (*untraced)(void *data), void *data)
{
	return run_group(&(struct group){ .restart = true, .untraced = untraced, .data = data },
			 events, count);
}
