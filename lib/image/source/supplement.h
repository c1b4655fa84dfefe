/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_SOURCE_SUPPLEMENT_H
#define TCS_IMAGE_SOURCE_SUPPLEMENT_H

/* The file into which dwz moves what several debug files have in common. */
#include <tracecs/image.h>

#include "image/source/sections.h"

struct supplement {
	struct elf_file *file;
	struct dwarf_view view;
};

/* Joins it to the image's DWARF, if that refers to one. False when memory runs out. */
bool tcsi_supplement_open(struct supplement *supplement, struct tcs_image *image, Dwarf *dwarf);

/* The file alone that .gnu_debugaltlink names, for the caller to free; or NULL. */
struct elf_file *tcsi_supplement_find(const struct tcs_image *image);

/* Accepts all zeros. */
void tcsi_supplement_close(struct supplement *supplement);

/* As dwarf_attr_integrate(), which does not follow DWARF 5's references into a supplement. */
Dwarf_Attribute *tcsi_inherited_attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *result);

#endif
