/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TESTS_DECODING_H
#define TCS_TESTS_DECODING_H

#include <tracecs.h>

#include "suite.h"
#include "util/array.h"

/* A capture and a decoder for it. */
struct session {
	struct tcs_capture *capture;
	struct tcs_decoder *decoder;
};

/* Either may be NULL. `trace` is opened as it is, so see source_path(); `elf` is in the source
 * tree. */
struct session session_open(const char *trace, const char *elf);

/*
 * A snapshot whose trace is repeated to at least `size` bytes, and is read in small windows. One
 * byte in about every `damage` is changed, unless that is 0.
 */
struct session session_repeat(const char *snapshot, size_t size, unsigned damage);
void session_close(struct session *session);

/* What a whole pass gave. The digest covers every event, and leaves out what differs by pass. */
struct outcome {
	uint64_t events;
	uint64_t ranges;
	uint64_t instructions;
	uint64_t digest;
	uint64_t path_digest; /* of the ranges' addresses alone */
};

void outcome_add(struct outcome *outcome, const struct tcs_event *events, size_t count);
struct outcome read_all(struct tcs_decoder *decoder, size_t batch_size);

/* As far as a stream goes. */
void read_more(struct tcs_decoder *decoder, size_t batch_size, struct outcome *outcome);

/* The instructions in tcs_decoder_count(): of a stream, those so far. */
uint64_t counted(struct tcs_decoder *decoder);

#endif
