// SPDX-License-Identifier: BSD-3-Clause
#include "image/kernel/trampoline.h"

#include "image/kernel/linked.h"

/* In instructions. */
#define LONGEST_EXIT 256
#define LONGEST_SUM 4

/* The kernel's way out, in which the alias is the only constant of this kind. */
struct way_out {
	const struct tcs_image *image;
	uint64_t at;
};

static uint32_t next_word(struct way_out *way)
{
	uint32_t word = 0;

	tcsi_code_word(way->image, way->at, &word);
	way->at += 4;
	return word;
}

static uint64_t wide_immediate(uint32_t word)
{
	return (uint64_t)(word >> 5 & 0xffff) << 16 * (word >> 21 & 3);
}

/* A MOVN and two or three MOVKs of one register; 0 if that is not what comes next. */
static uint64_t read_constant(struct way_out *way, unsigned *reg)
{
	uint32_t word = next_word(way);
	uint64_t value = ~wide_immediate(word);
	unsigned parts = 1;

	*reg = word & 31;
	if (word >> 23 != 0x125)
		return 0;
	for (; (word = next_word(way)) >> 23 == 0x1e5 && (word & 31) == *reg; parts++)
		value = (value & ~wide_immediate(word | 0xffff << 5)) | wide_immediate(word);
	way->at -= 4;
	return parts >= 3 ? value : 0;
}

static bool adds_to(struct way_out way, unsigned reg)
{
	for (unsigned i = 0; i < LONGEST_SUM; i++) {
		uint32_t word = next_word(&way);

		if ((word >> 24 == 0x91 || word >> 24 == 0x8b) &&
		    (word & 0x3ff) == (reg << 5 | reg))
			return true;
	}
	return false;
}

/* Older kernels add an offset to the alias's start; newer ones have the sum as their constant. */
static uint64_t find_alias(const struct tcs_image *image, const uint64_t symbols[LANDMARK_COUNT])
{
	struct way_out way = { image, symbols[LANDMARK_RETURN_TO_USER] };
	uint64_t end = way.at + 4 * LONGEST_EXIT, constant = 0;
	unsigned reg = 0;

	while (!constant && way.at < end)
		constant = read_constant(&way, &reg);
	if (!constant || adds_to(way, reg))
		return constant;
	return symbols[LANDMARK_TRAMPOLINE_EXIT] ? constant - (symbols[LANDMARK_TRAMPOLINE_EXIT] -
							       symbols[LANDMARK_TRAMPOLINE])
						 : 0;
}

static bool find_placement(struct tcs_image *vmlinux, struct placement *alias)
{
	uint64_t symbols[LANDMARK_COUNT], start, size;

	tcsi_find_landmarks(vmlinux, symbols);
	if (!symbols[LANDMARK_TRAMPOLINE] || !symbols[LANDMARK_RETURN_TO_USER] ||
	    symbols[LANDMARK_TRAMPOLINE_END] <= symbols[LANDMARK_TRAMPOLINE])
		return false;
	start = find_alias(vmlinux, symbols);
	size = symbols[LANDMARK_TRAMPOLINE_END] - symbols[LANDMARK_TRAMPOLINE];
	*alias = (struct placement){ vmlinux, start - symbols[LANDMARK_TRAMPOLINE], SPACE_ANY,
				     start, start + size };
	return start && start % SMALLEST_PAGE == 0 && alias->end > start;
}

bool tcsi_trampoline_alias(struct tcs_image *vmlinux, struct placement *alias)
{
	if (!vmlinux->trampoline_sought && vmlinux->machine == IMAGE_MACHINE_AARCH64 &&
	    vmlinux->code && tcsi_elf_is_kernel(vmlinux->code) && find_placement(vmlinux, alias))
		vmlinux->trampoline = *alias;
	vmlinux->trampoline_sought = true;
	*alias = vmlinux->trampoline;
	return alias->image != NULL;
}
