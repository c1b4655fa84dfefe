// SPDX-License-Identifier: BSD-3-Clause
/* What the user gave, and what has been opened. */
#include "image/find/finder_private.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "image/elf/member.h"
#include "image/find/debuginfod.h"
#include "image/find/kernel.h"

struct tcs_error *tcsi_finder_new(struct finder **finder)
{
	*finder = calloc(1, sizeof(**finder));
	if (!*finder)
		return tcsi_error_memory();
	(*finder)->opened = TABLE_OF(struct opened_file, struct file_identity);
	return NULL;
}

static void clear_given(struct named_file *given)
{
	if (given->image)
		tcsi_image_free(given->image);
	else
		tcsi_elf_free(given->file);
	free(given->path);
	free(given->real_path);
}

void tcsi_finder_free(struct finder *finder)
{
	if (!finder)
		return;
	tcsi_finder_forget(finder);
	tcsi_kernel_free(finder->kernel);
	tcsi_debuginfod_free(finder->debuginfod);
	for (size_t i = 0; i < finder->images.count; i++)
		tcsi_image_free(finder->images.items[i]);
	for (size_t i = 0; i < finder->kcores.count; i++)
		tcsi_elf_free(finder->kcores.items[i]);
	for (size_t i = 0; i < finder->given.count; i++)
		clear_given(&finder->given.items[i]);
	for (size_t i = 0; i < finder->symdirs.count; i++)
		tcsi_symdir_clear(&finder->symdirs.items[i]);
	tcsi_source_map_clear(&finder->source_map);
	tcsi_table_clear(&finder->opened);
	free(finder->images.items);
	free(finder->kcores.items);
	free(finder->given.items);
	tcsi_strings_clear(&finder->given_parts);
	tcsi_strings_clear(&finder->given_archives);
	tcsi_notes_clear(&finder->debug_notes);
	tcsi_strings_clear(&finder->sysroots);
	free(finder->symdirs.items);
	free(finder->kallsyms_path);
	free(finder->modules_path);
	tcsi_string_set_clear(&finder->names);
	free(finder);
}

bool tcsi_finder_keep(struct finder *finder, struct tcs_image *image)
{
	if (ARRAY_PUSH(&finder->images, image))
		return true;
	tcsi_image_free(image);
	return false;
}

static bool identify(const char *path, struct file_identity *identity)
{
	struct stat status;

	if (stat(path, &status))
		return false;
	*identity = (struct file_identity){ status.st_dev, status.st_ino };
	return true;
}

struct opened_file *tcsi_finder_mark(struct finder *finder, const char *path)
{
	struct file_identity identity;

	return identify(path, &identity) ? tcsi_table_get(&finder->opened, &identity) : NULL;
}

void tcsi_finder_add_read(struct finder *finder, const char *path)
{
	tcsi_finder_mark(finder, path);
}

bool tcsi_finder_reads(const struct finder *finder, const char *path)
{
	struct file_identity identity;

	return identify(path, &identity) && tcsi_table_find(&finder->opened, &identity);
}

static const struct tcs_error *late_error(const struct tcs_image *image)
{
	return image && image->names ? image->names->late_error : NULL;
}

struct tcs_error *tcsi_finder_check_files(const struct finder *finder)
{
	const struct tcs_error *error = NULL;

	for (size_t i = 0; !error && i < finder->given.count; i++)
		error = late_error(finder->given.items[i].image);
	for (size_t i = 0; !error && i < finder->images.count; i++)
		error = late_error(finder->images.items[i]);
	return error ? tcsi_error(tcs_error_code(error), "%s", tcs_error_message(error)) : NULL;
}

const struct notes *tcsi_finder_debug_notes(const struct finder *finder)
{
	return &finder->debug_notes;
}

static struct tcs_error *check_directory(const char *directory)
{
	struct stat status;

	if (stat(directory, &status))
		return tcsi_error_errno(errno, directory, "open");
	if (!S_ISDIR(status.st_mode))
		return tcsi_error(TCS_ERROR_FORMAT,
				  "%s: not a directory; unpack or mount it, or give a single file "
				  "with --elf",
				  directory);
	return NULL;
}

struct tcs_error *tcsi_finder_add_sysroot(struct finder *finder, const char *directory)
{
	struct tcs_error *error = check_directory(directory);

	if (error)
		return error;
	finder->generation++;
	return tcsi_strings_add(&finder->sysroots, directory) ? NULL : tcsi_error_memory();
}

struct tcs_error *tcsi_finder_add_symdir(struct finder *finder, const char *directory)
{
	struct tcs_error *error = check_directory(directory);
	char *copy;

	if (error)
		return error;
	finder->generation++;
	copy = strdup(directory);
	if (copy && ARRAY_PUSH(&finder->symdirs, (struct symdir){ .root = copy }))
		return NULL;
	free(copy);
	return tcsi_error_memory();
}

struct tcs_error *tcsi_finder_map_sources(struct finder *finder, const char *from, const char *to)
{
	return tcsi_source_map_add(&finder->source_map, from, to);
}

static struct tcs_error *set_list(struct finder *finder, char **list, const char *path)
{
	if (access(path, R_OK))
		return tcsi_error_errno(errno, path, "open");
	finder->generation++;
	tcsi_finder_mark(finder, path);
	free(*list);
	*list = strdup(path);
	return *list ? NULL : tcsi_error_memory();
}

struct tcs_error *tcsi_finder_set_kallsyms(struct finder *finder, const char *path)
{
	return set_list(finder, &finder->kallsyms_path, path);
}

struct tcs_error *tcsi_finder_set_modules(struct finder *finder, const char *path)
{
	return set_list(finder, &finder->modules_path, path);
}

void tcsi_finder_ignore_build_id(struct finder *finder, bool ignore)
{
	finder->generation += finder->ignore_build_id != ignore;
	finder->ignore_build_id = ignore;
}

void tcsi_finder_name(struct finder *finder, struct tcs_image *image)
{
	image->find_names = tcsi_find_debug_file;
	image->find_part = tcsi_find_debug_part;
	image->debug_notes = &finder->debug_notes;
	image->names_context = finder;
	image->source_map = &finder->source_map;
}

/* For a file that is opened only if something leads to it. */
static struct tcs_error *add_path(struct finder *finder, struct strings *paths, const char *path)
{
	finder->generation++;
	tcsi_finder_mark(finder, path);
	return tcsi_strings_add(paths, path) ? NULL : tcsi_error_memory();
}

struct tcs_error *tcsi_finder_add_file(struct finder *finder, const char *path,
				       struct tcs_image **image)
{
	struct named_file given = { 0 };
	struct tcs_error *error = tcsi_elf_open(path, &given.file);

	*image = NULL;
	if (error && tcsi_is_archive(path)) {
		tcs_error_free(error);
		return add_path(finder, &finder->given_archives, path);
	}
	if (!error && tcsi_elf_is_debug_part(given.file)) {
		tcsi_elf_free(given.file);
		return add_path(finder, &finder->given_parts, path);
	}
	if (!error && !elf_is_module(given.file) && !tcsi_elf_is_debug_only(given.file))
		error = tcsi_image_from_elf(path, given.file, &given.image);
	if (error)
		return error;
	given.path = strdup(path);
	given.real_path = realpath(path, NULL);
	if (!given.real_path)
		given.real_path = strdup(path);
	if (!given.path || !given.real_path || !ARRAY_PUSH(&finder->given, given)) {
		clear_given(&given);
		return tcsi_error_memory();
	}
	finder->generation++;
	tcsi_finder_mark(finder, path);
	*image = given.image;
	if (given.image)
		tcsi_finder_name(finder, given.image);
	return NULL;
}

/* In the cache of an old perf, an entry is the file itself. */
static bool cache_entry(const char *cache, const struct build_id *id, const char *name,
			char path[PATH_MAX])
{
	struct build_id_text hex = tcsi_build_id_text(id);
	struct stat status;

	if (!tcsi_path_format(path, "%s/.build-id/%.2s/%s/%s", cache, hex.text, hex.text + 2, name))
		return false;
	if (!stat(path, &status))
		return true;
	*strrchr(path, '/') = '\0';
	return strcmp(name, "kallsyms") != 0 && !stat(path, &status) && S_ISREG(status.st_mode);
}

bool tcsi_cache_path(const struct build_id *id, const char *name, char path[PATH_MAX])
{
	struct build_id plain = tcsi_build_id_unpadded(id);
	struct build_id padded = { .size = BUILD_ID_LONGEST };
	char cache[PATH_MAX];

	if (!tcsi_build_id_known(id) || !tcsi_perf_cache(cache))
		return false;
	memcpy(padded.bytes, id->bytes, MIN(id->size, BUILD_ID_LONGEST));
	return cache_entry(cache, &plain, name, path) || cache_entry(cache, &padded, name, path);
}

char *tcsi_finder_download(struct finder *finder, const struct build_id *id, bool debug)
{
	struct build_id plain = tcsi_build_id_unpadded(id);

	if (!tcsi_build_id_known(id) || !tcsi_debuginfod_wanted())
		return NULL;
	if (!finder->debuginfod)
		finder->debuginfod = tcsi_debuginfod_new();
	return finder->debuginfod ? tcsi_debuginfod_fetch(finder->debuginfod, &plain, debug) : NULL;
}
