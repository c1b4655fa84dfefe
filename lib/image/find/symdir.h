/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_FIND_SYMDIR_H
#define TCS_IMAGE_FIND_SYMDIR_H

#include "image/elf/file.h"
#include "util/array.h"
#include "util/build_id.h"

struct symdir_file {
	char *path;
	const char *name;
	bool leads_outside; /* a link out of the tree, perhaps to one of the host's own files */
	struct build_id build_id; /* once the tree is indexed */
	uint64_t outline; /* likewise */
};

struct symdir_name {
	const char *name;
	const char *path;
};

/* A tree of files. All zeros but for `root` is one that has not been read yet. */
struct symdir {
	char *root;
	bool scanned;
	bool indexed;
	ARRAY(struct symdir_file) files; /* sorted by path */
	struct symdir_name *names; /* of the same files, sorted; made on first use */
};

/* Lists the files, once. Links to directories are not followed. False when memory runs out. */
bool tcsi_symdir_scan(struct symdir *symdir);

/* A hash of the entry point and of where code is loaded, which stripping keeps. 0 without code. */
uint64_t tcsi_code_outline(const struct elf_file *file);

/* Also reads their build IDs and outlines, once. */
bool tcsi_symdir_index(struct symdir *symdir);

/* The files that have that name. None if memory runs out. */
const struct symdir_name *tcsi_symdir_named(struct symdir *symdir, const char *name, size_t *count);

void tcsi_symdir_clear(struct symdir *symdir);

#endif
