// SPDX-License-Identifier: BSD-3-Clause
#include "flow/opencsd_code.h"

#include "code/walk.h"
#include "image/instructions/isa.h"
#include "util/bytes.h"

#define A64_RET UINT32_C(0xd65f03c0)
#define A64_ERET UINT32_C(0xd69f03e0)
#define A64_B_EQ UINT32_C(0x54000000)

static uint32_t older_a64(uint32_t word)
{
	struct instruction instruction = tcsi_a64_classify(word, 0, false);
	bool bc_cond = (word & 0xff000010) == 0x54000010,
	     compare_and_branch = (word >> 25 & 0x3f) == 0x3a;

	if (instruction.branch == TCS_BRANCH_RETURN)
		return A64_RET;
	if (instruction.branch == TCS_BRANCH_EXCEPTION_RETURN)
		return A64_ERET;
	if (instruction.conditional && (bc_cond || compare_and_branch))
		return A64_B_EQ | (uint32_t)(instruction.target >> 2 & 0x7ffff) << 5;
	return word;
}

static void replace_loop_branch(uint8_t *bytes, uint64_t address)
{
	uint64_t target;
	uint32_t halves;

	if (!tcsi_t32_loop_branch(load16(bytes), load16(bytes + 2), address, &target))
		return;
	/* BEQ.W, whose offset is sign, J2, J1, six bits and eleven bits. */
	halves = (uint32_t)(target - address - 4) >> 1;
	store32(bytes, 0x8000f000 | (halves >> 19 & 1) << 10 | (halves >> 11 & 0x3f) |
			       (halves >> 18 & 1) << 27 | (halves >> 17 & 1) << 29 |
			       (halves & 0x7ff) << 16);
}

size_t tcsi_opencsd_code(const struct context *context, enum core_profile profile, bool old,
			 uint64_t address, uint8_t *bytes, size_t size)
{
	bool loops = old && profile == PROFILE_M_V8;
	/* Only at the address asked for is a T32 instruction known to begin. */
	size_t got = tcsi_walk_read(context->space, address, bytes, loops ? MIN(size, 4) : size);

	if (context->public.aarch64) {
		for (size_t i = 0; old && i + 4 <= got; i += 4)
			store32(bytes + i, older_a64(load32(bytes + i)));
	} else if (got >= 2 && got < 4 && size >= 4 && t32_size(load16(bytes)) == 2) {
		/* OpenCSD wants four bytes even for the two-byte instruction that ends an image. */
		bytes[2] = bytes[3] = 0;
		got = 4;
	} else if (loops && got == 4) {
		replace_loop_branch(bytes, address);
	}
	return got;
}
