/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_KERNEL_CAPABILITIES_H
#define TCS_IMAGE_KERNEL_CAPABILITIES_H

/* What the architecture says of a kernel's capabilities, whose numbers differ in every version. */

#include "image/kernel/linked.h"
#include "image/kernel/patch_table.h"

enum truth {
	TRUTH_OPEN,
	TRUTH_FALSE,
	TRUTH_TRUE,
	TRUTH_BOTH, /* the two, or-ed */
};

static inline enum truth truth_of(bool value)
{
	return value ? TRUTH_TRUE : TRUTH_FALSE;
}

/* Finds their numbers by the descriptions that the kernel prints. False when memory runs out. */
bool tcsi_name_capabilities(const struct tcs_image *image, const uint64_t symbols[LANDMARK_COUNT],
			    uint32_t named[NAMED_COUNT]);

/*
 * These fill in values that are open; `values` has an enum truth for each variable of vmlinux.
 * The core is named as in a snapshot or by --core, or is a MIDR in hex.
 */
void tcsi_deduce_from_core(const struct patch_table *table, const char *core, uint8_t *values);
void tcsi_deduce_from_level(const struct patch_table *table, int exception_level, uint8_t *values);

/* From the values themselves. Whether that settled any. */
bool tcsi_deduce_implied(const struct patch_table *table, uint8_t *values);

/* Of variables that are open, sets those that nearly all boots have otherwise than the file. */
void tcsi_choose_likely(const struct patch_table *table, uint8_t *values);

#endif
