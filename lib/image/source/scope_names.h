/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_SOURCE_SCOPE_NAMES_H
#define TCS_IMAGE_SOURCE_SCOPE_NAMES_H

/*
 * Names the functions of DWARF as the symbol table would. GCC gives no linkage name to a C++
 * function that other units cannot see, so its name is put together from what surrounds it.
 */

#include <elfutils/libdw.h>

#include "image/source/inlines.h"
#include "util/strings.h"
#include "util/table.h"

struct scope_names {
	struct string_set texts;
	struct table unlinked; /* what is known of those functions, by their declarations */
};

/* A namespace or a class around an entry. */
struct container {
	Dwarf_Die *die;
	const struct container *outer;
};

/* Takes note of a function as its unit is read. `start` is 0 if it has no code of its own. */
void tcsi_scope_names_meet(struct scope_names *names, Dwarf_Die *die,
			   const struct container *container, uint64_t start);

/* Sets the scope's name, symbol, file and line. `unit` holds the entry, or is its skeleton. */
void tcsi_scope_name(struct scope_names *names, struct tcs_image *image, Dwarf_Die *unit,
		     Dwarf_Die *die, const char *nameless, struct inline_scope *scope);

/* Sets where an inlined function was called. */
void tcsi_scope_locate_call(struct tcs_image *image, Dwarf_Die *unit, Dwarf_Die *die,
			    struct inline_scope *scope);

void tcsi_scope_names_clear(struct scope_names *names);

#endif
