/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PROTOCOL_SPECULATION_H
#define TCS_PROTOCOL_SPECULATION_H

#include "protocol/packet.h"

/* A packet that may yet be cancelled, rewritten so as not to depend on those that were. */
struct element {
	uint64_t offset;
	enum etm4_kind kind;
	bool counted; /* a P0 element: commits and cancels count only these */
	uint8_t size;
	uint8_t bytes[34];
};

/*
 * Turns speculative ETMv4 or ETE trace into the trace of what was committed. OpenCSD can do that
 * too, but crashes when the elements that a packet refers to are not there.
 */
struct speculation {
	ARRAY(struct element) queue;
	size_t head; /* elements before it have been taken */
	uint64_t depth; /* counted elements that are neither committed nor cancelled */
	uint64_t unseen; /* the oldest of those, which came before the sync */
	uint64_t committed; /* counted elements from `head` on that can be taken */
	bool begun;
	bool out_of_memory;
	const struct trace_config *config;
};

/* The first time, the struct must be all zeros. */
void tcsi_speculation_start(struct speculation *speculation, const struct trace_config *config);
void tcsi_speculation_free(struct speculation *speculation);

/* False if the packet contradicts those before it, or memory runs out. */
bool tcsi_speculation_add(struct speculation *speculation, const struct etm4_packet *packet,
			  uint64_t offset);

/* Takes what is not committed for committed. False if there is nothing. */
bool tcsi_speculation_commit_rest(struct speculation *speculation);

/* Cancels what is not committed. */
void tcsi_speculation_end(struct speculation *speculation);

/* The next element that is certain, or NULL. It lasts until a packet is added. */
const struct element *tcsi_speculation_take(struct speculation *speculation);

#endif
