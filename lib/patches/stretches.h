/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PATCHES_STRETCHES_H
#define TCS_PATCHES_STRETCHES_H

/* The kernel's part of a source's trace, cut at its addresses. That needs no code. */

#include "protocol/reader.h"

enum stretch_end {
	STRETCH_GOES_ON, /* it has no room for more atoms */
	STRETCH_ADDRESS,
	STRETCH_SYNC, /* the address after a Trace Info packet */
	STRETCH_EXCEPTION, /* the target is its return address */
	STRETCH_LEAVES, /* for a program or a guest, whose trace is left out */
	STRETCH_BREAK, /* trace was filtered or lost */
};

/* It has no padding, so that it can be hashed. */
struct stretch {
	uint64_t atoms; /* from bit 0, 1 for taken, with a further 1 above the last */
	uint64_t target;
	uint64_t end; /* enum stretch_end */
};

#define STRETCH_BATCH 16384

struct stretch_reader {
	struct packet_reader packets;
	/* A batch ends where no walk depends on those before, unless it is full first. */
	struct stretch batch[STRETCH_BATCH + 4];
	size_t count;
	/* With this, stretches begin only where packets do, and `starts` says where. */
	bool keeps_packets;
	struct packet_place starts[STRETCH_BATCH + 4];
	uint64_t offset; /* of the packets being taken */
	uint64_t atoms;
	unsigned atom_count;
	bool in_kernel;
	bool after_info;
	bool has_other_elements; /* that say what ran in ways which stretches cannot */
};

/* For a reader of zeros whose `packets` are open. False at the end of the trace. */
bool tcsi_stretches_read(struct stretch_reader *reader);

#endif
