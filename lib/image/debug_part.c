// SPDX-License-Identifier: BSD-3-Clause
#include "image/image_private.h"

struct elf_file *tcsi_image_find_part(const struct tcs_image *image, struct debug_part *part)
{
	return image->find_part ? image->find_part(image->names_context, image, part) : NULL;
}

void tcsi_image_lacks_part(struct tcs_image *image, const struct debug_part *part)
{
	bool split = part->kind == PART_SPLIT_UNIT;

	if (!image->lacks_part && image->debug_notes)
		tcsi_warn(image->debug_notes,
			  "%s: inlined functions are %s, because its DWARF needs %s%s%s; give %s "
			  "with --sysroot, --symdir or --elf",
			  tcs_image_name(image), split ? "missing" : "missing or nameless",
			  part->name, *part->refusal ? ", and " : ", which was not found",
			  part->refusal,
			  split ? "the build's .dwp or .dwo files" : "the build's dwz file");
	image->lacks_part = true;
}
