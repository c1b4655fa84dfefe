/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_FUNCTIONS_ALIASES_H
#define TCS_IMAGE_FUNCTIONS_ALIASES_H

/* Which of a function's names a reader knows it by. */
#include "image/functions/claims.h"

/* The best comes first. */
enum standing {
	STANDING_EXPORTED, /* what other files link with */
	STANDING_OLD_VERSION, /* exported only for programs that were linked long ago, as cfree is
			       */
	STANDING_ORDINARY,
	STANDING_INTERNAL, /* a __GI_ name without that: __memcpy_generic tells more than memcpy */
	STANDING_DECORATED, /* as the file spells it, with a version or glibc's __GI_ */
};

/* Adds a symbol of an ELF file, and its name without decorations. `names` keeps that. */
bool tcsi_add_alias(struct claims *aliases, struct claim alias, struct string_set *names);

/* Into the order that tcsi_claim_symbols() promises. */
void tcsi_sort_aliases(struct claims *aliases);

#endif
