/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_FIND_IDENTITY_H
#define TCS_IMAGE_FIND_IDENTITY_H

/* What stays the same about a build on every machine and at every load address. */
#include "image/find/finder.h"

/* Compared as bytes, so it has no padding. */
struct identity {
	struct build_id build_id;
	uint8_t zeros[3];
	uint64_t digest; /* of the code; 0 if there is a build ID */
};

/* These numbers are in files. */
enum build_kind {
	BUILD_FILE = 0,
	BUILD_KERNEL = 1,
	BUILD_MODULE = 2,
	BUILD_VDSO = 3,
	BUILD_MEMORY = 4,
};

/* A build, and what helps to find it again. */
struct build {
	struct identity identity;
	enum build_kind kind;
	enum image_machine machine;
	const char *path;
	uint64_t address, file_offset, size; /* of a copy of memory; else 0 */
};

/* Code at `address` in an image has the `portable` address in every image of its build. */
struct portion {
	uint64_t address;
	uint64_t portable;
	uint64_t size;
};

struct portable_image {
	struct tcs_image *image;
	struct build build;
	char *path; /* behind build.path */
	ARRAY(struct portion) portions;
};

/* Clear the result even if this fails. */
struct tcs_error *tcsi_portable_image(const struct finder *finder, struct tcs_image *image,
				      struct portable_image *result);
void tcsi_portable_image_clear(struct portable_image *portable);

/* The portion that holds an address of the image, or a portable one; NULL if none does. */
const struct portion *tcsi_portion_at(const struct portable_image *portable, uint64_t address,
				      bool is_portable);

/*
 * Looks for a build as for a recording's mapping; build->path must live as long as the finder.
 * `image` may get another build, or NULL. `sought` says where it looked.
 */
struct tcs_error *tcsi_find_build(struct finder *finder, const struct build *build,
				  struct tcs_image **image, const char **sought);

#endif
