// SPDX-License-Identifier: BSD-3-Clause
#include "image/functions/versions.h"

#include "image/image_private.h"
#include "util/bytes.h"

/* A resolver tests a few capabilities. This bounds the search, which pairs its instructions. */
#define LONGEST_RESOLVER 1024

struct resolver {
	const uint8_t *bytes;
	uint64_t address, size;
};

/* ADR, or ADRP with any ADD to its register. */
static bool a64_refers_to(const struct resolver *code, uint64_t target)
{
	for (uint64_t at = 0; at + 4 <= code->size; at += 4) {
		uint32_t word = load32(code->bytes + at);
		uint64_t offset = (word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3);

		if ((word & 0x1f000000) != 0x10000000)
			continue;
		offset = (offset ^ 0x100000) - 0x100000;
		if (!(word >> 31) && code->address + at + offset == target)
			return true;
		if (!(word >> 31) ||
		    (((code->address + at) >> 12) + offset) << 12 != (target & ~0xfffULL))
			continue;
		for (uint64_t next = 0; next + 4 <= code->size; next += 4)
			if ((load32(code->bytes + next) & ~31U) ==
			    (0x91000000 | (target & 0xfff) << 10 | (word & 31) << 5))
				return true;
	}
	return false;
}

/* The value that ADD Rd, PC reads there in T32 or A32; 0 for any other instruction. */
static uint64_t added_pc(const struct resolver *code, uint64_t at)
{
	if ((load16(code->bytes + at) & 0xff78) == 0x4478)
		return code->address + at + 4;
	return at + 4 <= code->size && (load32(code->bytes + at) & 0x0fff0ff0) == 0x008f0000
		       ? code->address + at + 8
		       : 0;
}

/* A literal, as it is or added to the PC. */
static bool aarch32_refers_to(const struct resolver *code, uint64_t target)
{
	for (uint64_t at = code->address & 2; at + 4 <= code->size; at += 4) {
		uint32_t literal = load32(code->bytes + at);

		for (uint64_t add = 0; add + 2 <= code->size; add += 2)
			if (((literal + added_pc(code, add)) & 0xfffffffe) == target)
				return true;
	}
	return false;
}

bool tcsi_is_version_of(const struct tcs_image *image, uint64_t address, uint64_t size,
			const struct tcs_function *function)
{
	const struct image_segment *segment = tcsi_image_segment_at(image, address);
	struct resolver code = { .address = address };

	if (!segment)
		return false;
	code.bytes = segment->bytes + (address - segment->address);
	code.size = MIN(MIN(size, LONGEST_RESOLVER), segment->size - (address - segment->address));
	return image->machine == IMAGE_MACHINE_ARM ? aarch32_refers_to(&code, function->start)
						   : a64_refers_to(&code, function->start);
}
