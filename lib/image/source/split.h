/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_SOURCE_SPLIT_H
#define TCS_IMAGE_SOURCE_SPLIT_H

/*
 * Split DWARF: a binary keeps a skeleton of each unit, and the rest is in a .dwo or .dwp file.
 * libdw would seek those only on the host, and reads no .dwp before version 0.191.
 */
#include <tracecs/image.h>

#include "image/source/sections.h"

/* All the entries of a unit, wherever they lie. */
struct full_unit {
	Dwarf_Die die;
	struct dwarf_view view; /* all zeros unless they are in another file */
	struct elf_file *file; /* the .dwo */
	Dwarf_Addr base; /* the skeleton's address, from which ranges count */
	struct cursor range_lists;
};

/* An image's .dwp. All zeros is one that has not been sought. */
struct package {
	struct debug_part *sought;
	struct elf_file *file;
};

bool tcsi_is_skeleton(Dwarf_Die *unit);

/* If the rest of a skeleton is missing, the image notes that, and the skeleton stands for it. */
void tcsi_full_unit_open(struct full_unit *full, Dwarf_Die *unit, struct tcs_image *image,
			 struct package *package);

/* These accept all zeros. */
void tcsi_full_unit_close(struct full_unit *full);
void tcsi_package_close(struct package *package);

/* As dwarf_ranges(), for an entry of that unit. */
ptrdiff_t tcsi_entry_ranges(const struct full_unit *full, const struct elf_file *file,
			    Dwarf_Die *die, ptrdiff_t next, Dwarf_Addr *base, Dwarf_Addr *start,
			    Dwarf_Addr *end);

#endif
