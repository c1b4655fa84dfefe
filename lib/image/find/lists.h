/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_FIND_LISTS_H
#define TCS_IMAGE_FIND_LISTS_H

/* What /proc/kallsyms and /proc/modules say of code that no recording describes. */

#include "image/find/finder.h"

struct kernel_place {
	struct tcs_image *vmlinux; /* or NULL */
	uint64_t slide;
	bool known; /* the slide is */
};

/* Makes this the kernel of the calls that follow. Takes an unknown slide from kallsyms, if it can.
 */
struct tcs_error *tcsi_finder_meet_kernel(struct finder *finder, struct kernel_place *place,
					  struct notes *notes);

/* Names the functions in a copy of memory. False when memory runs out. */
bool tcsi_finder_name_memory(struct finder *finder, struct tcs_image *image);

/* Warns if the user gave kallsyms, and it has named nothing and lists no module. */
void tcsi_finder_note_unused_lists(struct finder *finder, struct notes *notes);

struct code_list {
	ARRAY(struct wanted_code) maps;
};

/*
 * Appends the code that the kernel made at run time, and with `modules` those too, for the kernel
 * that was last met or found. The paths live as long as the finder.
 */
struct tcs_error *tcsi_finder_list_code(struct finder *finder, bool modules,
					struct code_list *list);

/* What to call code that the kernel lists under this name. NULL when memory runs out. */
char *tcsi_generated_code_name(const char *symbol);

#endif
