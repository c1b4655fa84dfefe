// SPDX-License-Identifier: BSD-3-Clause
/*
 * Reads perf's pipe form as it comes. A recorder empties its rings one after another, in rounds, so
 * records are in order only within a ring. Those from before the end of the last round but one are
 * all there; later ones wait, as do the runs whose trace has not come yet.
 */
#include "input/perf/perf.h"

#include <stdlib.h>
#include <string.h>

#include "input/perf/file.h"

struct perf_reader {
	struct perf_file file;
	struct history later; /* the records that wait */
	ARRAY(struct perf_run) later_runs;
	struct round_end cut; /* the rest have been dealt with up to here */
	bool by_number;
};

struct tcs_error *tcsi_perf_reader_new(struct tcs_capture *capture, const struct blob *blob,
				       struct perf_reader **result)
{
	struct perf_reader *reader;
	struct tcs_error *error;

	if (!tcsi_perf_is_pipe_form(blob))
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "%s: a perf.data file can be read only when it is whole; to "
				  "decode while recording, "
				  "have the recorder write to a pipe, with -o -",
				  blob->name);
	reader = calloc(1, sizeof(*reader));
	if (!reader)
		return tcsi_error_memory();
	error = tcsi_perf_file_init(&reader->file, capture, blob);
	if (!error && !ARRAY_PUSH(&capture->recordings, reader->file.recording)) {
		tcsi_recording_free(reader->file.recording);
		error = tcsi_error_memory();
	}
	if (error) {
		free(reader);
		return error;
	}
	reader->file.is_live = reader->file.recording->is_live = true;
	*result = reader;
	return NULL;
}

void tcsi_perf_reader_free(struct perf_reader *reader)
{
	if (!reader)
		return;
	tcsi_perf_file_clear(&reader->file);
	free(reader->later.tasks.items);
	free(reader->later.cpus.items);
	free(reader->later_runs.items);
	free(reader);
}

uint64_t tcsi_perf_reader_needs(const struct perf_reader *reader)
{
	uint64_t offset = tcsi_perf_walk_offset(&reader->file);

	for (size_t i = 0; i < reader->file.chunks.count; i++)
		offset = MIN(offset, reader->file.chunks.items[i].offset);
	return offset;
}

static bool is_due(const struct perf_reader *reader, uint64_t time, uint64_t number)
{
	return reader->by_number ? number <= reader->cut.number : time <= reader->cut.time;
}

/* Moves the items that are not due from one array to the end of another. */
#define HOLD_BACK(reader, from, to)                                                   \
	for (size_t i_ = 0, count_ = (from)->count; i_ < count_; i_++) {              \
		if (!i_)                                                              \
			(from)->count = 0;                                            \
		if (is_due(reader, (from)->items[i_].time, (from)->items[i_].number)) \
			(from)->items[(from)->count++] = (from)->items[i_];           \
		else                                                                  \
			(to)->items[(to)->count++] = (from)->items[i_];               \
	}

#define SWAP_ARRAYS(a, b)                        \
	do {                                     \
		uint8_t held_[sizeof(*(a))];     \
		memcpy(held_, a, sizeof(held_)); \
		memcpy(a, b, sizeof(held_));     \
		memcpy(b, held_, sizeof(held_)); \
	} while (0)

static bool hold_back(struct perf_reader *reader)
{
	struct history *now = &reader->file.history, *later = &reader->later;

	if (!ARRAY_RESERVE(&later->tasks, now->tasks.count + 1) ||
	    !ARRAY_RESERVE(&later->cpus, now->cpus.count + 1) ||
	    !ARRAY_RESERVE(&reader->later_runs, reader->file.runs.count + 1))
		return false;
	HOLD_BACK(reader, &now->tasks, &later->tasks)
	HOLD_BACK(reader, &now->cpus, &later->cpus)
	HOLD_BACK(reader, &reader->file.runs, &reader->later_runs)
	return true;
}

/* The file's own arrays have been used up. */
static void bring_back(struct perf_reader *reader)
{
	SWAP_ARRAYS(&reader->file.history.tasks, &reader->later.tasks);
	SWAP_ARRAYS(&reader->file.history.cpus, &reader->later.cpus);
	SWAP_ARRAYS(&reader->file.runs, &reader->later_runs);
}

/* Trace that has not come within two more rounds was not saved. */
static bool awaits_trace(const struct perf_file *file, const struct perf_run *run)
{
	int64_t number = tcsi_perf_ring_of(file, run);
	const struct perf_ring *ring = tcsi_table_find(&file->rings, &number);

	return run->end > run->start && run->number > file->rounds[2].number &&
	       (!ring || ring->saved < run->end);
}

/* Returns whether the cut has moved. */
static bool move_cut(struct perf_reader *reader)
{
	const struct perf_file *file = &reader->file;
	struct round_end cut = file->rounds[1];

	reader->by_number = !file->latest_time || file->untimed_tasks || file->untimed_runs ||
			    file->recording->numbered;
	for (size_t i = 0; i < file->runs.count; i++) {
		const struct perf_run *run = &file->runs.items[i];

		if (awaits_trace(file, run))
			cut = (struct round_end){ MIN(cut.number, run->number - 1),
						  MIN(cut.time, MAX(run->time, 1) - 1) };
	}
	if (cut.number <= reader->cut.number && cut.time <= reader->cut.time)
		return false;
	reader->cut = (struct round_end){ MAX(cut.number, reader->cut.number),
					  MAX(cut.time, reader->cut.time) };
	return true;
}

struct tcs_error *tcsi_perf_read_more(struct perf_reader *reader, bool ended)
{
	struct perf_file *file = &reader->file;
	struct tcs_error *error;

	file->more_follows = !ended;
	error = tcsi_perf_walk(file, PIPE_HEADER_SIZE, file->blob->size);
	if (error || ended)
		return error ? error : tcsi_perf_digest(file, NULL);
	/* A flight recorder sends the trace of any earlier run when it is asked to. */
	if (file->snapshot || !file->has_chunks || !move_cut(reader))
		return NULL;
	if (!hold_back(reader))
		return tcsi_error_memory();
	file->unclaimed_before = MIN(file->rounds[3].number, reader->cut.number);
	for (size_t i = 0; i < reader->later_runs.count; i++)
		file->unclaimed_before =
			reader->later_runs.items[i].number <= file->rounds[1].number
				? 0
				: file->unclaimed_before;
	error = tcsi_perf_digest(file, NULL);
	if (!error)
		bring_back(reader);
	return error;
}
