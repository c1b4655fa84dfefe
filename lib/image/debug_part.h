/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_DEBUG_PART_H
#define TCS_IMAGE_DEBUG_PART_H

/* DWARF that a binary or its debug file refers to, and that lies in a file of its own. */
#include "image/elf/file.h"
#include "util/files.h"

enum debug_part_kind {
	PART_SUPPLEMENT, /* what dwz took out of several files */
	PART_PACKAGE, /* a .dwp, with all the split units of a binary */
	PART_SPLIT_UNIT, /* a .dwo */
};

struct debug_part {
	enum debug_part_kind kind;
	const char *name; /* as the DWARF has it; NULL for a package */
	const char *directory; /* where a split unit was compiled, or NULL */
	struct build_id id; /* of a supplement */
	/* NULL if this is the file, and else why not, as words to follow its path. */
	const char *(*misfit)(const struct debug_part *part, struct elf_file *file);
	void *context;
	char refusal[PATH_MAX]; /* gets why the first file of the right name was not used */
};

#endif
