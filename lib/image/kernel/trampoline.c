// SPDX-License-Identifier: BSD-3-Clause
#include "image/kernel/trampoline.h"

#include "image/kernel/linked.h"
#include "util/kpti.h"

static uint64_t find_alias(const struct tcs_image *image, const uint64_t symbols[LANDMARK_COUNT])
{
	uint64_t exit = symbols[LANDMARK_TRAMPOLINE_EXIT];
	uint32_t words[WAY_OUT_WORDS] = { 0 };

	for (size_t i = 0; i < WAY_OUT_WORDS; i++)
		tcsi_code_word(image, symbols[LANDMARK_RETURN_TO_USER] + 4 * i, &words[i]);
	return tcsi_trampoline_address(words, exit ? exit - symbols[LANDMARK_TRAMPOLINE] : 0);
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
