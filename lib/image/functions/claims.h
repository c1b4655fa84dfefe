/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_FUNCTIONS_CLAIMS_H
#define TCS_IMAGE_FUNCTIONS_CLAIMS_H

#include "image/image_private.h"

enum claim_kind {
	CLAIM_SIZED, /* a symbol with a size */
	CLAIM_LABEL, /* a symbol without one: `end` is only a limit */
	CLAIM_STUB, /* a PLT entry for `name`, or for the nameless resolver at `resolver` */
	CLAIM_FDE,
	CLAIM_EXIDX, /* `end` is only a limit */
	CLAIM_MERGED_EXIDX, /* the same, but the linker may have made one entry of several */
	CLAIM_NONE, /* says only that something else starts here */
};

/* What one source says about a run of code. Claims may overlap and may lie outside the code. */
struct claim {
	uint64_t start;
	uint64_t end;
	const char *name; /* as the file spells it; lives as long as the file */
	uint64_t resolver;
	enum claim_kind kind;
	uint8_t info; /* a symbol's st_info */
	uint8_t standing; /* of its name: enum standing */
};

struct claims {
	struct claim *items;
	size_t count;
	size_t capacity;
};

/* Each fills an empty list, sorted by start. False when memory runs out. */

/* Of symbols with the same start, the longer come first, and of equals, the best name. */
bool tcsi_claim_symbols(const struct tcs_image *image, struct claims *symbols);
bool tcsi_claim_stubs(const struct tcs_image *image, const struct claims *symbols,
		      struct claims *stubs);
bool tcsi_claim_unwind(const struct elf_file *file, struct claims *entries);

/* The symbols at a named function's start. The image owns them. False when memory runs out. */
bool tcsi_function_symbols(const struct tcs_image *image, const struct tcs_function *function,
			   struct claims *symbols);

/* A run of code after overlaps are settled; CLAIM_NONE where nothing describes it. */
struct tile {
	uint64_t start;
	uint64_t end;
	const char *name;
	uint64_t detail; /* a stub's resolver, or how far into its symbol the tile starts */
	enum claim_kind kind;
};

struct tiles {
	struct tile *items;
	size_t count;
	size_t capacity;
};

/* Sorted tiles that cover the segments exactly. False when memory runs out. */
bool tcsi_tile_image(const struct tcs_image *image, struct tiles *tiles);

#endif
