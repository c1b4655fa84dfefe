/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INPUT_PERF_PERF_H
#define TCS_INPUT_PERF_PERF_H

#include "input/capture.h"
#include "input/perf_magic.h"

/*
 * Adds the buffers of a perf.data file to a capture that already owns `blob`. `directory` may be
 * NULL. After an error there is no recording, and the caller drops the buffers that were added.
 */
struct tcs_error *tcsi_perf_read(struct tcs_capture *capture, const struct blob *blob,
				 const char *directory, struct recording **recording);

/* Reads the pipe form as its blob grows. The capture owns the recording. */
struct perf_reader;

struct tcs_error *tcsi_perf_reader_new(struct tcs_capture *capture, const struct blob *blob,
				       struct perf_reader **result);
void tcsi_perf_reader_free(struct perf_reader *reader);

/* Adds the buffers and fragments whose turn has come. */
struct tcs_error *tcsi_perf_read_more(struct perf_reader *reader, bool ended);

/* The first offset that it may still read, or make a fragment of. */
uint64_t tcsi_perf_reader_needs(const struct perf_reader *reader);

#endif
