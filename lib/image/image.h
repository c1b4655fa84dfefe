/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_IMAGE_H
#define TCS_IMAGE_IMAGE_H

#include <tracecs/error.h>
#include <tracecs/image.h>

#include "util/build_id.h"

#define SMALLEST_PAGE UINT64_C(4096)

enum image_machine {
	IMAGE_MACHINE_UNKNOWN, /* a copy of memory */
	IMAGE_MACHINE_AARCH64,
	IMAGE_MACHINE_ARM,
};

/* A run of executable bytes, at its address in the image. */
struct image_segment {
	uint64_t address;
	uint64_t size;
	uint64_t file_offset;
	const uint8_t *bytes;
};

struct tcs_error *tcsi_image_open_elf(const char *path, struct tcs_image **image);

/*
 * `length` bytes from `offset` of a file, as memory at `address`. Length 0 means to the end.
 * Intel HEX and S-records are taken whole, with their lowest byte at `address`.
 */
struct tcs_error *tcsi_image_open_raw(const char *path, uint64_t offset, uint64_t length,
				      uint64_t address, struct tcs_image **image);

/* A whole file that the user says is code. Intel HEX and S-records need no `address`. */
struct tcs_error *tcsi_image_open_given(const char *path, const uint64_t *address,
					struct tcs_image **image);

/* The bytes are borrowed, and must outlive the image. */
struct tcs_error *tcsi_image_from_memory(const char *name, const void *bytes, size_t size,
					 uint64_t address, struct tcs_image **image);

void tcsi_image_free(struct tcs_image *image);

/* Gives it another path, for messages. Takes `path` over. */
void tcsi_image_set_path(struct tcs_image *image, char *path);

/* At least one; sorted by address, not empty, not overlapping, not wrapping past 2^64. */
const struct image_segment *tcsi_image_segments(const struct tcs_image *image, size_t *count);

enum image_machine tcsi_image_machine(const struct tcs_image *image);

/* Never NULL; its size is 0 if the image has none. */
const struct build_id *tcsi_image_build_id(const struct tcs_image *image);

/* vmlinux or a module with the bytes of its file, which lack the kernel's run-time patches. */
bool tcsi_image_is_unpatched_kernel(const struct tcs_image *image);

/* The address in the image that /proc/PID/maps would show as the start of its first mapping. */
uint64_t tcsi_image_base(const struct tcs_image *image);

/* A PIE program or shared library, whose own addresses say nothing of where it ran. */
bool tcsi_image_needs_address(const struct tcs_image *image);

/*
 * The function at an address in the image; NULL outside its segments or when memory runs out.
 * `aarch64` tells what kind of code a copy of memory holds; an ELF file knows.
 */
const struct tcs_function *tcsi_image_function(struct tcs_image *image, uint64_t address,
					       bool aarch64);

/* Whether its end is a guess, so that it may hold more functions. */
bool tcsi_function_is_guessed(const struct tcs_function *function);

/*
 * The rest of such a function, from an address in it that a trace shows to start another. It is
 * none of those that tile the image, but lasts as long. NULL when memory runs out.
 */
const struct tcs_function *tcsi_function_entered_at(struct tcs_image *image,
						    const struct tcs_function *guessed,
						    uint64_t address);

struct image_line {
	const char *file; /* NULL where the code has no line; lives as long as the image */
	unsigned line;
	uint64_t end; /* the answer holds up to this address, which is above the one asked for */
};

struct image_line tcsi_image_line(struct tcs_image *image, uint64_t address);

static inline bool image_is_kernel(const struct tcs_image *image)
{
	return tcsi_image_is_unpatched_kernel(image) || tcsi_image_base(image) >> 63;
}

#endif
