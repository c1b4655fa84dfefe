/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_SOURCE_INLINES_H
#define TCS_IMAGE_SOURCE_INLINES_H

#include <tracecs/image.h>

/* One place where a function was inlined, or a real function. It lives as long as the image. */
struct inline_scope {
	const struct inline_scope *outer; /* NULL if it lies directly in a real function */
	const char *name; /* demangled as symbols are; equal names in an image are one pointer */
	const char *symbol; /* the linkage name, or else the plain one */
	const char *file; /* where the inlined function is declared; NULL if unknown */
	unsigned line;
	const char *call_file; /* where it was called; NULL if unknown */
	unsigned call_line;
};

struct image_inline {
	const struct inline_scope *scope; /* the innermost; NULL outside inlined code */
	uint64_t end; /* the answer holds up to this address, which is above the one asked for */
	const struct inline_scope *function; /* the real one, for a clone its origin; may be NULL */
};

/* At an address in the image. Only the unit that holds the address is read. */
struct image_inline tcsi_image_inline(struct tcs_image *image, uint64_t address);

/* For a walk through all the code. These scopes may be freed by a trim; their names are not. */
struct image_inline tcsi_image_inline_until_trim(struct tcs_image *image, uint64_t address);
void tcsi_image_trim_inlines(struct tcs_image *image);

#endif
