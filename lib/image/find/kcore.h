/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_FIND_KCORE_H
#define TCS_IMAGE_FIND_KCORE_H

#include "image/find/search.h"
#include "image/kernel/kallsyms.h"

/*
 * The kcore that the recording brought along, or NULL; a refusal says why one cannot be used. The
 * finder owns it, since the kernel and all its modules have their code in the one file.
 */
const struct elf_file *tcsi_kcore_open(struct search *search, char path[PATH_MAX]);

/* Whether it has any bytes between these run-time addresses. */
bool tcsi_kcore_covers(const struct elf_file *kcore, uint64_t start, uint64_t end);

/*
 * Replaces an image's code with what kcore has between these run-time addresses. False when memory
 * runs out.
 */
bool tcsi_kcore_lend(const struct elf_file *kcore, struct tcs_image *image, uint64_t bias,
		     uint64_t start, uint64_t end);

/* Names an image's functions from a table, which may be NULL. False when memory runs out. */
bool tcsi_list_kallsyms(const struct kallsyms *table, struct tcs_image *image, uint64_t bias);

/* A recorded length may take in the code of others, which a table, if there is one, shows. */
uint64_t tcsi_end_of_own_code(const struct wanted_code *wanted, const struct kallsyms *table);

/* An image of the mapping from kcore and kallsyms alone, with a bias of 0; or NULL. */
struct tcs_error *tcsi_kcore_image(struct search *search, const struct kallsyms *table,
				   struct tcs_image **image);

#endif
