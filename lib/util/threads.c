// SPDX-License-Identifier: BSD-3-Clause
#include "util/threads.h"

#include <signal.h>
#include <stdlib.h>

#include "util/array.h"

/* musl's default is too little for reading DWARF, and glibc's is much for a 32-bit host. */
#define STACK_SIZE ((size_t)2 << 20)

void tcsi_threads_start(struct threads *threads, size_t count, void *(*work)(void *), void *data)
{
	pthread_attr_t attributes;
	sigset_t all, before;

	if (count <= threads->count || !ARRAY_RESERVE(threads, count - threads->count) ||
	    pthread_attr_init(&attributes) != 0)
		return;
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	sigfillset(&all);
	/* A fault must still reach its handler. */
	sigdelset(&all, SIGSEGV);
	sigdelset(&all, SIGBUS);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	while (threads->count < count &&
	       pthread_create(&threads->items[threads->count], &attributes, work, data) == 0)
		threads->count++;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
}

void tcsi_threads_join(struct threads *threads)
{
	/* They may still read their number. */
	for (size_t i = 0; i < threads->count; i++)
		pthread_join(threads->items[i], NULL);
	free(threads->items);
	*threads = (struct threads){ 0 };
}

static void announce(struct gate *gate, bool *flag, bool value)
{
	pthread_mutex_lock(&gate->lock);
	*flag = value;
	pthread_cond_broadcast(&gate->changed);
	pthread_mutex_unlock(&gate->lock);
}

void tcsi_gate_open(struct gate *gate)
{
	announce(gate, &gate->open, true);
}

void tcsi_gate_close(struct gate *gate)
{
	pthread_mutex_lock(&gate->lock);
	while (gate->waiting || gate->taken)
		pthread_cond_wait(&gate->changed, &gate->lock);
	gate->open = false;
	pthread_mutex_unlock(&gate->lock);
}

void tcsi_gate_bar(struct gate *gate)
{
	announce(gate, &gate->barred, true);
}

void tcsi_gate_destroy(struct gate *gate)
{
	pthread_cond_destroy(&gate->changed);
	pthread_mutex_destroy(&gate->lock);
}

bool tcsi_gate_enter(struct gate *gate)
{
	bool entered;

	pthread_mutex_lock(&gate->lock);
	gate->waiting++;
	while (!gate->barred && (!gate->open || gate->taken))
		pthread_cond_wait(&gate->changed, &gate->lock);
	gate->waiting--;
	entered = !gate->barred;
	gate->taken |= entered;
	pthread_mutex_unlock(&gate->lock);
	return entered;
}

void tcsi_gate_leave(struct gate *gate)
{
	announce(gate, &gate->taken, false);
}
