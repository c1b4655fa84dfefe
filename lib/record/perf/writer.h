/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_PERF_WRITER_H
#define TCS_RECORD_PERF_WRITER_H

#include "record/code/kernel_code.h"
#include "record/perf/file_header.h"
#include "record/perf/tasks.h"
#include "record/system/code_watch.h"

/* Writes one perf.data after another. Zero it, then set the first three members. */
struct perf_writer {
	struct events *events;
	struct tasks *tasks; /* as they were before the first record that is still to come */
	struct kernel_code *kernel; /* without maps, unless it is traced */
	char *path; /* NULL between files */
	struct backup backup;
	struct output output;
	struct pack pack;
	ARRAY(struct file_section) index;
	size_t kernel_maps; /* written */
	uint64_t kcore_size;
	uint64_t sound_size; /* up to the last whole round */
	size_t sound_index_count;
	struct code_watch watch;
	struct tcs_record_result counts; /* of those rounds; trace counts once it shows code */
	uint64_t interruptions; /* in all files */
	bool holds_reader; /* a pipe's reader waits for another round before it takes the last */
	bool damaged; /* a write failed */
	bool full; /* the size limit left something out */
};

/* After any error from these two, close the file all the same. */
struct tcs_error *tcsi_perf_writer_open(struct perf_writer *writer, const char *path);

/* Writes records, and the trace that they describe, as far as the size limit allows. */
struct tcs_error *tcsi_perf_writer_put(struct perf_writer *writer, const record_list *records);

/*
 * Finishes the file and adds it to the recorder's result. One without trace is removed, and
 * what it replaced is put back. Returns `error`, or else its own.
 */
struct tcs_error *tcsi_perf_writer_close(struct perf_writer *writer, struct tcs_error *error);

#endif
