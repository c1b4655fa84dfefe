/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_ATTRIBUTES_H
#define TCS_IMAGE_ATTRIBUTES_H

#include "image/image.h"

enum built_for {
	BUILT_FOR_UNKNOWN,
	BUILT_FOR_A,
	BUILT_FOR_R,
	BUILT_FOR_M_V7, /* or Armv6-M */
	BUILT_FOR_M_V8,
};

/* The kind of processor that an ELF file's build attributes name, or a raw image's vector table
 * shows. */
enum built_for tcsi_image_built_for(const struct tcs_image *image);

/* How many words of a Cortex-M's vector table the image begins with, if any. */
size_t tcsi_image_vectors(const struct tcs_image *image);

#endif
