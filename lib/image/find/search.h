/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_FIND_SEARCH_H
#define TCS_IMAGE_FIND_SEARCH_H

#include "image/find/finder_private.h"
#include "image/find/recorded_name.h"

/* The search for the file that holds one mapping's code. */
struct search {
	struct finder *finder;
	const struct wanted_code *wanted;
	const struct code_hints *hints;
	struct notes *notes;
	const struct recorded_name *name; /* behind wanted->path */
	bool out_of_memory;
	char *places; /* where it looked */
	char *refusals; /* what it turned down */
	unsigned refusal_count;
	char *unusable; /* the first refusal of a file that the user led to */
	bool guessing; /* the user did not lead to the file that it is trying, such as the host's */
	bool by_offset; /* it has met an archive, so the answer holds only for this offset */
	/* What it found: an open file, or one that the user named, or neither. */
	struct elf_file *file;
	const struct named_file *given;
	char path[PATH_MAX];
};

/* The file that the user named for a mapping, or NULL. One with code is preferred. */
struct tcs_error *tcsi_match_given(const struct finder *finder, const struct wanted_code *wanted,
				   const struct code_hints *hints, const struct named_file **given);

/* Whether a file is of the kind and architecture that a mapping can hold; if not, why. */
const char *tcsi_misfit(const struct elf_file *file, const struct wanted_code *wanted,
			const struct code_hints *hints);

/* Whether a path has the name of the file that a mapping came from. */
bool tcsi_has_wanted_name(const char *path, const struct wanted_code *wanted,
			  const struct code_hints *hints);

/* Finding nothing is no error. */
struct tcs_error *tcsi_search_run(struct search *search);

/* Hands over what was found, for a caller that will change it. NULL if nothing was. */
struct tcs_error *tcsi_search_take(struct search *search, struct elf_file **file);

/* Keeps an image of what was found, under the name that the user knows, with its debug file. */
struct tcs_error *tcsi_search_adopt(struct search *search, struct tcs_image *image);

/* Says why a file that is there cannot be used. */
void tcsi_search_refuse(struct search *search, const char *format, ...) PRINTF_LIKE(2, 3);

/* Says any other reason for finding nothing. */
void tcsi_search_remark(struct search *search, const char *text);

/* Adds to the places that it has looked in. */
void tcsi_search_looked_in(struct search *search, const char *place);

/* The file, if it is there and fits. `lax` lets another build ID pass. */
struct elf_file *tcsi_search_open(struct search *search, const char *path, bool lax);

static inline bool id_recorded(const struct search *search)
{
	return tcsi_build_id_known(&search->wanted->build_id);
}

/* Turns an error about a file into a refusal, and frees it. */
void tcsi_search_refuse_error(struct search *search, struct tcs_error *error);

/* Where it looked and what it turned down, for the caller to free. NULL without memory. */
char *tcsi_search_report(const struct search *search);
void tcsi_search_clear(struct search *search);

#endif
