/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_SOURCE_UNITS_H
#define TCS_IMAGE_SOURCE_UNITS_H

#include <elfutils/libdw.h>
#include <tracecs/image.h>

#include "image/source/split.h"

struct image_unit {
	Dwarf_Die *die; /* NULL if no unit holds the address; lives as long as the image */
	size_t number; /* from 0 */
	uint64_t end; /* the answer holds up to this address, which is above the one asked for */
};

/* The compilation unit of the code at an address in the image. */
struct image_unit tcsi_image_unit(struct tcs_image *image, uint64_t address);

/* The `die` of the unit with that number; NULL after the last. */
Dwarf_Die *tcsi_image_unit_at(struct tcs_image *image, size_t number);

/* For a `die` that tcsi_image_unit() or a row gave. The result lives as long as the image. */
struct full_unit *tcsi_image_full_unit(struct tcs_image *image, Dwarf_Die *die);

/* Likewise a file of its line table, as the pointer that lines have; NULL if there is none. */
const char *tcsi_image_unit_file(struct tcs_image *image, Dwarf_Die *die, uint32_t number);

/* A file name from any unit's table, as the pointer that lines have. NULL without memory. */
const char *tcsi_image_source_path(struct tcs_image *image, Dwarf_Die *unit, const char *name);

#endif
