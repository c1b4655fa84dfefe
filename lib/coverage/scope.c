// SPDX-License-Identifier: BSD-3-Clause
/* Chooses the objects that a report is about. */
#include <fnmatch.h>
#include <stdio.h>
#include <strings.h>

#include "analysis/objects.h"
#include "coverage/binaries.h"
#include "flow/diagnostics.h"
#include "image/elf/tables.h"
#include "image/image_private.h"
#include "image/source/rows.h"
#include "util/error.h"

#define SHORTEST_BUILD_ID 8

bool tcsi_glob_matches(const char *glob, const char *path)
{
	while (!strncmp(glob, "./", 2))
		glob += 2;
	for (const char *end = path; end; end = strchr(end, '/'), end += end != NULL)
		if (!strcmp(glob, end) || !fnmatch(glob, end, FNM_LEADING_DIR))
			return true;
	return false;
}

static bool path_matches(const char *glob, const char *path)
{
	return path && !fnmatch(glob, path, 0);
}

static bool id_matches(const char *name, const struct build_id *id)
{
	return strlen(name) >= SHORTEST_BUILD_ID &&
	       !strncasecmp(name, tcsi_build_id_text(id).text, strlen(name));
}

static bool is_named(const struct tcs_image *image, const char *name)
{
	return tcsi_object_is_named(image, name) || path_matches(name, tcs_image_name(image)) ||
	       path_matches(name, image->path) || path_matches(name, image->board_path) ||
	       id_matches(name, tcsi_image_build_id(image));
}

bool tcsi_is_language_runtime(const char *name)
{
	static const char *const globs[] = {
		"ld-linux*.so*",
		"ld-musl-*.so*",
		"ld-[0-9]*.so",
		"linker",
		"linker64",
		"lib[cm].so*",
		"lib[cm]-[0-9]*.so",
		"libdl.so*",
		"libdl-[0-9]*.so",
		"librt.so*",
		"librt-[0-9]*.so",
		"libpthread.so*",
		"libpthread-[0-9]*.so",
		"libgcc_s.so*",
		"libstdc++.so*",
		"libc++.so*",
	};

	for (size_t i = 0; i < COUNT_OF(globs); i++)
		if (path_matches(globs[i], name))
			return true;
	return false;
}

bool tcsi_missing_may_be_in_scope(const struct missing_file *file, const char *const *names)
{
	const char *path = file->key.path;

	/* Without the file, nothing tells whether it has line tables. */
	if (!names || !*names)
		return (file->kind == CODE_FILE && !tcsi_is_language_runtime(base_name(path))) ||
		       file->kind == CODE_KERNEL || file->kind == CODE_MODULE;
	for (; *names; names++)
		if (!strcmp(*names, path) || path_matches(*names, path) ||
		    path_matches(*names, base_name(path)) ||
		    id_matches(*names, &file->key.build_id))
			return true;
	return false;
}

static struct tcs_error *no_such_object(const struct binaries *objects, const char *name)
{
	char list[400] = "";
	size_t used = 0;

	for (size_t i = 0; i < objects->list.count && used < sizeof(list); i++)
		used += (size_t)snprintf(list + used, sizeof(list) - used, "%s%s", i ? ", " : "",
					 tcs_image_name(objects->list.items[i].image));
	return tcsi_error(TCS_ERROR_ARGUMENT,
			  "no object is called '%s'; add its file with --elf, or choose from %s%s",
			  name, list, used >= sizeof(list) ? "..." : "");
}

static struct tcs_error *choose_named(struct binaries *objects, const char *const *names)
{
	for (; *names; names++) {
		bool found = false;

		for (size_t i = 0; i < objects->list.count; i++) {
			struct binary *object = &objects->list.items[i];

			if (is_named(object->image, *names))
				found = object->in_scope = true;
		}
		if (!found)
			return no_such_object(objects, *names);
	}
	return NULL;
}

/* The C library can be run too, but has a soname. */
static bool is_program(const struct tcs_image *image)
{
	const struct elf_file *file = image->code;

	if (!file || tcsi_elf_is_kernel(file))
		return false;
	return file->header.e_type == ET_EXEC || tcsi_elf_dynamic(file, DT_FLAGS_1) & DF_1_PIE ||
	       (tcsi_elf_program(file, PT_INTERP) && !tcsi_elf_dynamic(file, DT_SONAME));
}

bool tcsi_is_system_library(const struct binary *object)
{
	struct tcs_image *image = object->image;

	if (object->given || !image->code || image->code->header.e_type != ET_DYN ||
	    tcsi_elf_is_kernel(image->code) || is_program(image))
		return false;
	if (tcsi_is_language_runtime(tcs_image_name(image)))
		return true;
	/* The last is what debuginfod's client calls the files in its cache. */
	return image->names && image->names != image->code &&
	       (strstr(image->names->path, "/usr/lib/debug/") ||
		!strcmp(base_name(image->names->path), "debuginfo"));
}

static bool follows_rule(const struct binary *object, enum scope_rule rule)
{
	if (rule == SCOPE_LINE_TABLES)
		return (object->ran || object->given) && tcsi_image_has_lines(object->image);
	return object->ran && (rule == SCOPE_ALL_THAT_RAN || is_program(object->image));
}

static void choose_by_default(struct binaries *objects)
{
	bool found = false;

	while (!found && objects->rule < SCOPE_ALL_THAT_RAN) {
		objects->rule++;
		for (size_t i = 0; i < objects->list.count; i++) {
			struct binary *object = &objects->list.items[i];

			object->in_scope = follows_rule(object, objects->rule);
			if (object->in_scope && objects->rule == SCOPE_LINE_TABLES) {
				object->is_system = tcsi_is_system_library(object);
				object->in_scope = !object->is_system;
			}
			found |= object->in_scope;
		}
	}
}

/* Only a recording says where a file was on the board; else its name has to do. */
static bool same_place(const struct tcs_image *a, const struct tcs_image *b)
{
	if (a->board_path && b->board_path)
		return !strcmp(a->board_path, b->board_path);
	return a->code && b->code && !strcmp(tcs_image_name(a), tcs_image_name(b));
}

/* Their lines would add up under one file name, though the source may have changed. */
static struct tcs_error *refuse_two_builds(const struct tcs_image *a, const struct tcs_image *b)
{
	return tcsi_error(TCS_ERROR_UNSUPPORTED,
			  "%s (build ID %s) and %s (build ID %s) are different builds of %s, whose "
			  "coverage cannot be added; give --object the build ID or path of one",
			  a->path, tcsi_build_id_text(tcsi_image_build_id(a)).text, b->path,
			  tcsi_build_id_text(tcsi_image_build_id(b)).text,
			  a->board_path ? a->board_path : tcs_image_name(a));
}

struct tcs_error *tcsi_binaries_choose(struct binaries *objects, const char *const *names)
{
	struct binary *list = objects->list.items;
	struct tcs_error *error = NULL;

	objects->rule = SCOPE_NAMED;
	if (names && *names)
		error = choose_named(objects, names);
	else
		choose_by_default(objects);
	for (size_t i = 0; !error && i < objects->list.count; i++) {
		if (!list[i].in_scope)
			continue;
		list[i].has_lines = tcsi_image_has_lines(list[i].image);
		for (size_t j = 0; j < i; j++)
			if (list[j].in_scope && same_place(list[j].image, list[i].image) &&
			    !tcsi_same_build(list[j].image, list[i].image))
				return refuse_two_builds(list[j].image, list[i].image);
	}
	return error;
}
