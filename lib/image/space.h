/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_SPACE_H
#define TCS_IMAGE_SPACE_H

#include <tracecs/event.h>

#include "image/image.h"
#include "util/array.h"

/* The same address can hold different code at each level and security state. */
enum memory_space {
	SPACE_EL1_SECURE = 1 << 0, /* EL0 shares EL1's */
	SPACE_EL1_NON_SECURE = 1 << 1,
	SPACE_EL1_REALM = 1 << 2,
	SPACE_EL2_SECURE = 1 << 3,
	SPACE_EL2_NON_SECURE = 1 << 4,
	SPACE_EL2_REALM = 1 << 5,
	SPACE_EL3 = 1 << 6,
	SPACE_ROOT = 1 << 7,
	SPACE_SECURE = SPACE_EL1_SECURE | SPACE_EL2_SECURE | SPACE_EL3,
	SPACE_NON_SECURE = SPACE_EL1_NON_SECURE | SPACE_EL2_NON_SECURE,
	SPACE_REALM = SPACE_EL1_REALM | SPACE_EL2_REALM,
	SPACE_ANY = 0xff,
};

/* The spaces that code at this level (-1 if unknown) and state may be in. */
unsigned tcsi_memory_spaces(int exception_level, enum tcs_security security);

/* An image, and where it was. Without an image, a hole from `start` to `end`. */
struct placement {
	struct tcs_image *image;
	uint64_t bias;
	unsigned spaces;
	/* The run-time addresses that were mapped. With an `end` of 0, all of the image was. */
	uint64_t start;
	uint64_t end;
};

struct placements {
	ARRAY(struct placement) list;
};

/* These add all of an image, or addresses that have no code. False when memory runs out. */
static inline bool place_image(struct placements *placements, struct tcs_image *image,
			       uint64_t bias)
{
	return ARRAY_PUSH(&placements->list, (struct placement){ image, bias, SPACE_ANY, 0, 0 });
}

static inline bool place_hole(struct placements *placements, uint64_t start, uint64_t end)
{
	return ARRAY_PUSH(&placements->list, (struct placement){ NULL, 0, SPACE_ANY, start, end });
}

/* Whether two may give different images for one address, so that their order matters. No holes. */
bool tcsi_placements_overlap(const struct placements *placements);

struct mapping {
	struct tcs_mapping public;
	bool aarch64;
	const struct patched_file
		*patched; /* NULL unless its bytes were worked out from the trace */
};

/* A file that has other code than another at the same addresses. */
struct overlay {
	struct placement file;
	bool refuted; /* the trace contradicts it */
};

/* All the code that one context can see: sorted, and without overlaps. */
struct space {
	ARRAY(struct mapping) mappings;
	ARRAY(struct overlay) overlays; /* those that are hidden too */
	const struct patching *patching; /* NULL without a kernel's patches */
	struct supplied *supplied; /* what fills the holes between the mappings; may be NULL */
};

/*
 * `recorded` is what the capture itself leads to and `given` what the user added; later entries
 * hide earlier ones. But where a copy of memory and an ELF file both have code, the copy's bytes
 * are used, because a kernel patches its own text, under the file's names. NULL when memory runs
 * out.
 */
struct space *tcsi_space_new(const struct placements *recorded, const struct placements *given,
			     unsigned spaces, bool aarch64);
void tcsi_space_free(struct space *space);

const struct tcs_mapping *tcsi_space_find(const struct space *space, uint64_t address);

/* Copies as many of `size` bytes as are there without a hole, and returns that number. */
size_t tcsi_space_read(const struct space *space, uint64_t address, uint8_t *bytes, size_t size);

/* The first address from `start` on that has no code, or `end` if that comes first. */
uint64_t tcsi_space_extent(const struct space *space, uint64_t start, uint64_t end);

#endif
