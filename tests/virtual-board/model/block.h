/* SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-or-later */
#ifndef BOARD_BLOCK_H
#define BOARD_BLOCK_H

#include "../../sim/classify.h"

/* Instructions that QEMU translated together. Only the last can be a branch, an ISB or an SVC. */
struct block {
	uint64_t start, end;
	struct instruction last;
	bool returns_from_exception;
	bool is_vector;
};

/* One pass through a block. */
struct executed {
	const struct block *block;
	uint64_t end; /* before the block's own, if an instruction did not complete */
	uint32_t context_id;
	bool taken;
};

/* Linux runs in the upper half of the address space, and its programs in the lower. */
static inline uint8_t level_at(uint64_t address)
{
	return (uint8_t)(address >> 63);
}

#endif
