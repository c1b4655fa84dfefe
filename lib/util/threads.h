/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_THREADS_H
#define TCS_UTIL_THREADS_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#define MOST_THREADS 1024

/* Threads that all run one function. They take no signals. All zeros is none. */
struct threads {
	pthread_t *items;
	size_t count, capacity;
};

/* Adds threads up to `count`. That may fail, so the caller must be able to do all the work. */
void tcsi_threads_start(struct threads *threads, size_t count, void *(*work)(void *), void *data);
void tcsi_threads_join(struct threads *threads);

/*
 * Guards what belongs to the library's caller, who takes no lock to use it. Other threads pass
 * one at a time, and only while the caller's thread holds the gate open.
 */
struct gate {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	unsigned waiting;
	bool open, taken, barred;
};

#define GATE_CLOSED \
	((struct gate){ .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER })

void tcsi_gate_open(struct gate *gate);

/* First lets all through who are waiting. */
void tcsi_gate_close(struct gate *gate);

/* Turns all away, now and later. */
void tcsi_gate_bar(struct gate *gate);
void tcsi_gate_destroy(struct gate *gate);

/* False if it is barred. */
bool tcsi_gate_enter(struct gate *gate);
void tcsi_gate_leave(struct gate *gate);

#endif
