/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_SOURCE_PACKAGE_H
#define TCS_IMAGE_SOURCE_PACKAGE_H

/* The index of a .dwp file: DWARF 5's (section 7.3.5), and GNU's version 2 that came before. */
#include "image/elf/file.h"

/* What a split unit has of each section that is read. */
struct contributions {
	struct cursor info, abbreviations, string_offsets, range_lists;
};

/* False if the file has no index, or no unit with that ID. */
bool tcsi_package_find(const struct elf_file *file, uint64_t id, struct contributions *unit);

#endif
