// SPDX-License-Identifier: BSD-3-Clause
/* What becomes of a search. */
#include "image/find/search.h"

#include <stdio.h>
#include <stdlib.h>

#include "image/elf/member.h"

struct tcs_error *tcsi_search_take(struct search *search, struct elf_file **file)
{
	*file = search->file;
	search->file = NULL;
	return search->given ? tcsi_elf_open(search->path, file) : NULL;
}

/* The file's own name may be "elf" or "executable". */
static void name_for(const struct wanted_code *wanted, const char *path, char name[PATH_MAX])
{
	const char *recorded = base_name(path);

	if (wanted->kind == CODE_KERNEL) {
		tcsi_path_format(name, "vmlinux");
	} else if (wanted->kind == CODE_MODULE) {
		size_t length;
		const char *stem = tcsi_module_stem(recorded, &length);

		tcsi_path_format(name, "%.*s.ko", (int)length, stem);
	} else {
		tcsi_path_format(name, "%s", wanted->kind == CODE_VDSO ? "[vdso]" : recorded);
	}
}

static char *board_path_of(const struct search *search, const struct tcs_image *image)
{
	const char *member = strstr(image->path, MEMBER_MARK), *recorded = search->wanted->path;
	char *path;

	if (!member || !search->by_offset)
		return strdup(recorded);
	return asprintf(&path, "%s%s", recorded, member) < 0 ? NULL : path;
}

struct tcs_error *tcsi_search_adopt(struct search *search, struct tcs_image *image)
{
	char name[PATH_MAX];

	if (!tcsi_finder_keep(search->finder, image))
		return tcsi_error_memory();
	tcsi_finder_mark(search->finder, image->path);
	image->board_path = board_path_of(search, image);
	if (!image->board_path)
		return tcsi_error_memory();
	name_for(search->wanted, image->board_path, name);
	if (!tcsi_image_rename(image, name))
		return tcsi_error_memory();
	tcsi_finder_name(search->finder, image);
	return NULL;
}

char *tcsi_search_report(const struct search *search)
{
	char *text;

	if (asprintf(&text, "%s%s%s%s", search->places ? "looked in " : "",
		     search->places ? search->places : "",
		     search->places && search->refusals ? "; " : "",
		     search->refusals ? search->refusals : "") < 0)
		return NULL;
	return text;
}

void tcsi_search_clear(struct search *search)
{
	tcsi_elf_free(search->file);
	free(search->unusable);
	free(search->places);
	free(search->refusals);
}
