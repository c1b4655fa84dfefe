/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TRACECS_IMAGE_H
#define TRACECS_IMAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * The traced code and its names. The library owns every struct here and may add members at the
 * end, so never allocate your own. A mapping lives until its decoder is reset or freed; images
 * and functions live as long as the capture. Lookups read files on first use, so only the thread
 * that is using the capture may make them. They give no errors: an unreadable file names nothing.
 */

enum tcs_isa {
	TCS_ISA_A64 = 0,
	TCS_ISA_A32 = 1,
	TCS_ISA_T32 = 2,
};

/* An ELF file or a plain copy of memory. */
struct tcs_image;

/* Code at the address where it ran. */
struct tcs_mapping {
	uint64_t start;
	uint64_t end; /* exclusive */
	uint64_t bias; /* run-time address minus the address in the image */
	const uint8_t *bytes; /* the code from start to end */
	struct tcs_image *image;
};

enum tcs_function_origin {
	TCS_FUNCTION_SYMBOL = 0, /* a symbol or a PLT stub */
	TCS_FUNCTION_UNWIND = 1, /* bounds from .eh_frame or .ARM.exidx */
	TCS_FUNCTION_GUESS = 2, /* code that nothing describes: it may hold several functions */
};

/* Functions tile an image: every byte of code belongs to exactly one. */
struct tcs_function {
	const char *name; /* demangled; where there is no symbol, the start address as "0x..." */
	uint64_t start; /* in the image: add the mapping's bias for the run-time address */
	uint64_t end;
	enum tcs_function_origin origin;
};

/* The file that it was read from, or the name that it was given. */
const char *tcs_image_path(const struct tcs_image *image);

/* The last part of the path. */
const char *tcs_image_name(const struct tcs_image *image);

/* The function at a run-time address. NULL outside the mapping, or when memory runs out. */
const struct tcs_function *tcs_mapping_function(const struct tcs_mapping *mapping,
						uint64_t address);

/* The source line at a run-time address; false if there is none. DWARF is read on first use. */
bool tcs_mapping_line(const struct tcs_mapping *mapping, uint64_t address, const char **file,
		      unsigned *line);

/* A function that is inlined at an address. This struct will not change. */
struct tcs_inlined {
	const char *name;
	const char *call_file; /* where it was called; NULL if unknown */
	unsigned call_line;
};

/* Depth 0 is the innermost of the functions that are inlined at a run-time address. False past the
 * last. */
bool tcs_mapping_inlined(const struct tcs_mapping *mapping, uint64_t address, size_t depth,
			 struct tcs_inlined *inlined);

#ifdef __cplusplus
}
#endif

#endif
