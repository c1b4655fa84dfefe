// SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-or-later
#include "truth.h"

#include "../../sim/support.h"
#include "cpu.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#define PAGE_SIZE 4096

/* csrecord is linked here for the board. Its own work is long, and no test needs it in ran.txt. */
#define RECORDER_START 0x10000000
#define RECORDER_END 0x11000000

struct stretch {
	uint64_t start, time;
	uint32_t context_id, instructions;
};

typedef LIST(struct stretch) stretch_list;

struct history {
	_Alignas(64) pthread_mutex_t lock;
	stretch_list ran, traced;
	stretch_list uncommitted; /* only the CPU's thread uses it */
};

static struct history histories[CPUS];
static _Atomic uint64_t bytes[BYTE_COUNTERS];

void truth_add_bytes(enum byte_counter counter, uint64_t count)
{
	bytes[counter] += count;
}

static struct stretch stretch_of(const struct executed *executed, uint64_t first, uint64_t time)
{
	return (struct stretch){ first, time, executed->context_id,
				 (uint32_t)(executed->end - first) / 4 };
}

void truth_add_ran(unsigned cpu, const struct executed *executed)
{
	struct history *history = &histories[cpu];
	uint64_t start = executed->block->start;

	if (level_at(start) || (start >= RECORDER_START && start < RECORDER_END))
		return;
	pthread_mutex_lock(&history->lock);
	APPEND(&history->ran, stretch_of(executed, start, 0));
	pthread_mutex_unlock(&history->lock);
}

void truth_add_traced(unsigned cpu, const struct executed *executed, uint64_t first, uint64_t time)
{
	APPEND(&histories[cpu].uncommitted, stretch_of(executed, first, time));
}

void truth_commit_traced(unsigned cpu)
{
	struct history *history = &histories[cpu];

	pthread_mutex_lock(&history->lock);
	for (size_t i = 0; i < history->uncommitted.count; i++)
		APPEND(&history->traced, history->uncommitted.items[i]);
	pthread_mutex_unlock(&history->lock);
	history->uncommitted.count = 0;
}

void truth_take_back_traced(unsigned cpu)
{
	histories[cpu].uncommitted.count = 0;
}

/* Empties the list. `file` may be NULL. */
static void write_stretches(FILE *file, stretch_list *list, unsigned cpu)
{
	for (size_t i = 0; file && i < list->count; i++) {
		const struct stretch *stretch = &list->items[i];

		fprintf(file, "%" PRIu32 " %" PRIx64 " %" PRIu64 " %" PRIu32, stretch->context_id,
			stretch->start / PAGE_SIZE, stretch->start % PAGE_SIZE,
			stretch->instructions);
		if (stretch->time)
			fprintf(file, " %u %" PRIu64, cpu, stretch->time);
		fputc('\n', file);
	}
	list->count = 0;
}

static void write_files(const char *folder, bool with_lists)
{
	FILE *ran = create_file(folder, "ran.txt"), *traced = create_file(folder, "traced.txt");
	FILE *counters = create_file(folder, "bytes.json");

	for (unsigned cpu = 0; cpu < CPUS; cpu++) {
		pthread_mutex_lock(&histories[cpu].lock);
		write_stretches(with_lists ? ran : NULL, &histories[cpu].ran, cpu);
		write_stretches(with_lists ? traced : NULL, &histories[cpu].traced, cpu);
		pthread_mutex_unlock(&histories[cpu].lock);
	}
	fprintf(counters,
		"{\"captured\": %" PRIu64 ", \"dropped\": %" PRIu64 ", \"overwritten\": %" PRIu64
		", \"abandoned\": %" PRIu64 ", \"sync_only\": %" PRIu64 "}\n",
		atomic_exchange(&bytes[BYTES_CAPTURED], 0),
		atomic_exchange(&bytes[BYTES_DROPPED], 0),
		atomic_exchange(&bytes[BYTES_OVERWRITTEN], 0),
		atomic_exchange(&bytes[BYTES_ABANDONED], 0),
		atomic_exchange(&bytes[BYTES_SYNC_ONLY], 0));
	finish_file(ran);
	finish_file(traced);
	finish_file(counters);
}

/* For both reading and writing, which never blocks and never meets the end. */
static FILE *open_fifo(const char *folder, const char *name)
{
	char *path = format_text("%s/%s", folder, name);
	FILE *file = fopen(path, "r+");

	if (!file)
		fail("there is no FIFO %s", path);
	free(path);
	return file;
}

static void *serve(void *folder)
{
	FILE *in = open_fifo(folder, "truth.in"), *out = open_fifo(folder, "truth.out");
	char line[16];

	while (fgets(line, sizeof(line), in)) {
		write_files(folder, line[0] == 'k');
		fputs("done\n", out);
		fflush(out);
	}
	return NULL;
}

void truth_serve(char *folder)
{
	pthread_t thread;

	for (unsigned cpu = 0; cpu < CPUS; cpu++)
		pthread_mutex_init(&histories[cpu].lock, NULL);
	if (pthread_create(&thread, NULL, serve, folder))
		fail("cannot start a thread");
}
