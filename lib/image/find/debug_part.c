// SPDX-License-Identifier: BSD-3-Clause
/* Where supplements, .dwp and .dwo files may be. Each is known by an ID, so any place is safe. */
#include "image/find/finder_private.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct part_search {
	struct finder *finder;
	const struct tcs_image *image;
	struct debug_part *part;
	char name[PATH_MAX]; /* the last part of its path */
	struct elf_file *found;
};

/* `expected` says that the file has the part's name or ID, so that the user should hear why not. */
static bool try_file(struct part_search *search, const char *path, bool expected)
{
	struct debug_part *part = search->part;
	struct elf_file *file = NULL;
	struct tcs_error *error;
	const char *misfit;

	if (access(path, F_OK))
		return false;
	error = tcsi_elf_open(path, &file);
	misfit = error ? tcs_error_message(error) : part->misfit(part, file);
	if (!misfit) {
		tcsi_finder_mark(search->finder, path);
		search->found = file;
		return true;
	}
	if (expected && !*part->refusal && error)
		tcsi_path_format(part->refusal, "%.*s", (int)strcspn(misfit, ";"), misfit);
	else if (expected && !*part->refusal)
		tcsi_path_format(part->refusal, "%s %s", path, misfit);
	tcs_error_free(error);
	tcsi_elf_free(file);
	return false;
}

/* Without a root, the path is the host's and may be relative. */
PRINTF_LIKE(3, 4)
static bool try_path(struct part_search *search, const char *root, const char *format, ...)
{
	char path[PATH_MAX], resolved[PATH_MAX];
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (length < 0 || length >= PATH_MAX || (root && !tcsi_path_in_root(root, path, resolved)))
		return false;
	return try_file(search, root ? resolved : path, true);
}

/* Files of its name come first: a user may give hundreds. */
static bool try_given(struct part_search *search, bool by_name)
{
	const struct strings *given = &search->finder->given_parts;

	for (size_t i = 0; i < given->count; i++)
		if (by_name == !strcmp(base_name(given->items[i]), search->name) &&
		    try_file(search, given->items[i], by_name))
			return true;
	return false;
}

static bool try_beside(struct part_search *search, const char *root, const char *file)
{
	const char *name = search->part->name;
	int length = (int)(base_name(file) - file);

	if (name ? *name != '/' && try_path(search, root, "%.*s%s", length, file, name)
		 : try_path(search, root, "%s.dwp", file))
		return true;
	return try_path(search, root, "%.*s%s", length, file, search->name) ||
	       try_path(search, root, "%.*s.debug/%s", length, file, search->name);
}

/* A relative name counts from where the file really is, and not from a link to it. */
static bool try_beside_host_file(struct part_search *search, const char *path)
{
	char real[PATH_MAX];

	return try_beside(search, NULL, path) ||
	       (realpath(path, real) && strcmp(real, path) != 0 && try_beside(search, NULL, real));
}

static bool try_recorded_path(struct part_search *search, const char *root)
{
	const struct debug_part *part = search->part;
	const char *shared = part->name ? strstr(part->name, ".dwz/") : NULL;

	if (!part->name)
		return false;
	if (*part->name == '/' ? try_path(search, root, "%s", part->name)
			       : part->directory && try_path(search, root, "%s/%s", part->directory,
							     part->name))
		return true;
	/* The debug file may have been moved from where its relative link starts. */
	return shared && try_path(search, root, "/usr/lib/debug/%s", shared);
}

static bool try_root(struct part_search *search, const char *root)
{
	const struct debug_part *part = search->part;
	struct build_id_text id = tcsi_build_id_text(&part->id);
	const char *home = search->image->board_path;
	char twin[PATH_MAX];

	if ((part->id.size && try_path(search, root, "/usr/lib/debug/.build-id/%.2s/%s.debug",
				       id.text, id.text + 2)) ||
	    try_recorded_path(search, *root ? root : NULL))
		return true;
	if (home &&
	    (try_beside(search, root, home) ||
	     (tcsi_path_format(twin, "/usr/lib/debug/%s", home) && try_beside(search, root, twin))))
		return true;
	return try_path(search, root, "/usr/lib/debug/%s", search->name);
}

static bool try_symdir_by_name(struct part_search *search, struct symdir *symdir)
{
	size_t count;
	const struct symdir_name *named = tcsi_symdir_named(symdir, search->name, &count);

	for (size_t i = 0; i < count; i++)
		if (try_file(search, named[i].path, true))
			return true;
	return false;
}

/* A package has the name that its binary had in the build, which need not be that on the board. */
static bool try_symdir_by_id(struct part_search *search, struct symdir *symdir)
{
	const struct debug_part *part = search->part;

	if (part->kind == PART_SPLIT_UNIT || (part->id.size && !tcsi_symdir_index(symdir)))
		return false;
	for (size_t i = 0; i < symdir->files.count; i++) {
		const struct symdir_file *file = &symdir->files.items[i];
		bool same_id = tcsi_build_id_equal(&file->build_id, &part->id);

		if ((same_id || (part->kind == PART_PACKAGE && strstr(file->name, ".dwp"))) &&
		    try_file(search, file->path, same_id))
			return true;
	}
	return false;
}

static bool try_local(struct part_search *search)
{
	const struct tcs_image *image = search->image;
	struct finder *finder = search->finder;
	char path[PATH_MAX];

	if (try_given(search, true) || try_beside_host_file(search, image->names->path) ||
	    (image->names != image->code && try_beside_host_file(search, image->path)))
		return true;
	for (size_t i = 0; i < finder->sysroots.count; i++)
		if (try_root(search, finder->sysroots.items[i]))
			return true;
	for (size_t i = 0; i < finder->symdirs.count; i++)
		if (try_symdir_by_name(search, &finder->symdirs.items[i]) ||
		    try_symdir_by_id(search, &finder->symdirs.items[i]))
			return true;
	return (tcsi_cache_path(&search->part->id, "debug", path) &&
		try_file(search, path, true)) ||
	       (tcsi_cache_path(&search->part->id, "elf", path) && try_file(search, path, true)) ||
	       try_root(search, "") || try_given(search, false);
}

struct elf_file *tcsi_find_debug_part(void *context, const struct tcs_image *image,
				      struct debug_part *part)
{
	struct part_search search = { .finder = context, .image = image, .part = part };
	char *path;

	tcsi_path_format(search.name, "%s%s",
			 part->name ? base_name(part->name) : tcs_image_name(image),
			 part->name ? "" : ".dwp");
	if (try_local(&search))
		return search.found;
	path = tcsi_finder_download(search.finder, &part->id, true);
	if (path)
		try_file(&search, path, true);
	free(path);
	return search.found;
}
