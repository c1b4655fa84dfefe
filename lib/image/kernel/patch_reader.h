/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_KERNEL_PATCH_READER_H
#define TCS_IMAGE_KERNEL_PATCH_READER_H

/* What the readers of the kinds of patch share. */

#include "image/kernel/linked.h"
#include "image/kernel/module.h"
#include "image/kernel/patch_table.h"
#include "util/table.h"

struct patch_reader {
	struct patch_table *table;
	struct tcs_image *image;
	uint64_t symbols[LANDMARK_COUNT];
	struct table variables; /* by what they stand for */
	bool out_of_memory;
};

#define KEY_DETAIL UINT64_MAX

/* The variable of a callback under one capability, or of a key. Numbered when first asked for. */
uint32_t tcsi_patch_variable(struct patch_reader *reader, uint64_t subject, uint64_t detail);

/* Adds a site to the entry that is being read. */
void tcsi_patch_add(struct patch_reader *reader, struct patch_site site);

/* These are false if the table's layout is not understood. */
bool tcsi_read_alternatives(struct patch_reader *reader);
bool tcsi_read_static_keys(struct patch_reader *reader);
bool tcsi_read_hook_keys(struct patch_reader *reader);
bool tcsi_read_ftrace_entries(struct patch_reader *reader);

#endif
