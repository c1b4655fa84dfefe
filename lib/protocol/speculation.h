/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PROTOCOL_SPECULATION_H
#define TCS_PROTOCOL_SPECULATION_H

#include "protocol/packet.h"

#define SPELLED_OUT_SIZE 34

/* Rewrites a packet that has an address so as not to depend on earlier ones. Returns the size. */
unsigned tcsi_etm4_spell_out(const struct etm4_packet *packet, uint8_t *bytes);

/* A packet that may yet be cancelled, rewritten so as not to depend on those that were. */
struct element {
	uint64_t offset;
	enum etm4_kind kind;
	bool counted; /* a P0 element: commits and cancels count only these */
	uint8_t size;
	uint8_t bytes[SPELLED_OUT_SIZE];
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
	struct etm4_parser committed_parser; /* reads the elements that are taken */
	bool begun;
	bool out_of_memory;
	const struct trace_config *config;
};

/* The first time, the struct must be all zeros. */
void tcsi_speculation_start(struct speculation *speculation, const struct trace_config *config,
			    const struct etm4_parser *parser);
void tcsi_speculation_free(struct speculation *speculation);

/* False if the packet contradicts those before it, or memory runs out. */
bool tcsi_speculation_add(struct speculation *speculation, const struct etm4_packet *packet,
			  uint64_t offset);

/* Takes what is not committed for committed. False if there is nothing. */
bool tcsi_speculation_commit_rest(struct speculation *speculation);

/* Whole packets that later ones commit, and that can therefore be taken as they are. */
struct certainty {
	size_t size;
	uint64_t depth; /* after them */
	size_t examined; /* bytes up to the first packet that may cancel, or nearly to the end */
};

/* For the bytes that come next. If any are certain, so are all the elements that are in flight. */
struct certainty tcsi_speculation_look_ahead(const struct speculation *speculation,
					     struct etm4_parser parser, const uint8_t *bytes,
					     size_t size);

/* Once all elements have been taken: the next packet to be added is the one after the certain. */
void tcsi_speculation_skip(struct speculation *speculation, const struct certainty *certain);

/* Cancels what is not committed. */
void tcsi_speculation_end(struct speculation *speculation);

/* The next packet that is certain, if there is one. Its bytes last until a packet is added. */
bool tcsi_speculation_take(struct speculation *speculation, struct etm4_packet *packet,
			   uint64_t *offset);

#endif
