// SPDX-License-Identifier: BSD-3-Clause
#include "image/find/symdir.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "image/image_private.h"
#include "image/paths.h"
#include "util/strings.h"
#include "util/table.h"

/* Most of a build tree is these, and none of them ran. */
static bool is_build_litter(const char *name)
{
	static const char suffixes[][6] = { ".c",  ".h",   ".o",   ".a",   ".d",  ".S",  ".cc",
					    ".lo", ".cpp", ".hpp", ".cmd", ".py", ".txt" };
	const char *dot = strrchr(name, '.');

	for (size_t i = 0; dot && i < COUNT_OF(suffixes); i++)
		if (!strcmp(dot, suffixes[i]))
			return true;
	return false;
}

static bool leads_outside(const char *link, const char *real_root)
{
	size_t length = strlen(real_root);
	char target[PATH_MAX];

	return !realpath(link, target) || strncmp(target, real_root, length) != 0 ||
	       (length > 1 && target[length] != '/');
}

static bool add_entry(struct symdir *symdir, const char *real_root, const char *path, unsigned type,
		      struct strings *pending)
{
	struct symdir_file file = { 0 };
	struct stat status;

	if (type == DT_UNKNOWN && !lstat(path, &status))
		type = IFTODT(status.st_mode);
	if (type == DT_DIR)
		return tcsi_strings_add(pending, path);
	if ((type != DT_REG && type != DT_LNK) || is_build_litter(base_name(path)))
		return true;
	if (type == DT_LNK) {
		if (stat(path, &status) || !S_ISREG(status.st_mode))
			return true;
		file.leads_outside = leads_outside(path, real_root);
	}
	file.path = strdup(path);
	if (!file.path)
		return false;
	file.name = base_name(file.path);
	if (ARRAY_PUSH(&symdir->files, file))
		return true;
	free(file.path);
	return false;
}

static bool read_directory(struct symdir *symdir, const char *real_root, const char *directory,
			   struct strings *pending)
{
	const char *slash = *base_name(directory) ? "/" : "";
	DIR *stream = opendir(directory);
	const struct dirent *entry;
	char path[PATH_MAX];
	bool ok = true;

	if (!stream)
		return true;
	while (ok && (entry = readdir(stream)))
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
		    strcmp(entry->d_name, ".git") != 0 &&
		    tcsi_path_format(path, "%s%s%s", directory, slash, entry->d_name))
			ok = add_entry(symdir, real_root, path, entry->d_type, pending);
	closedir(stream);
	return ok;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct symdir_file *)a)->path, ((const struct symdir_file *)b)->path);
}

bool tcsi_symdir_scan(struct symdir *symdir)
{
	struct strings pending = { 0 };
	char real_root[PATH_MAX];
	bool ok;

	if (symdir->scanned || !realpath(symdir->root, real_root))
		return true;
	symdir->scanned = true;
	ok = tcsi_strings_add(&pending, symdir->root);
	while (pending.count) {
		char *directory = pending.items[--pending.count];

		ok = ok && read_directory(symdir, real_root, directory, &pending);
		free(directory);
	}
	free(pending.items);
	if (symdir->files.count)
		qsort(symdir->files.items, symdir->files.count, sizeof(*symdir->files.items),
		      compare_paths);
	return ok;
}

uint64_t tcsi_code_outline(const struct elf_file *file)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < file->program_count; i++) {
		const GElf_Phdr *program = &file->programs[i];

		if (program->p_type == PT_LOAD && program->p_flags & PF_X)
			hash = table_mix(table_mix(hash, program->p_vaddr), program->p_memsz);
	}
	return hash ? table_mix(hash, file->header.e_entry) : 0;
}

bool tcsi_symdir_index(struct symdir *symdir)
{
	if (!tcsi_symdir_scan(symdir))
		return false;
	for (size_t i = 0; !symdir->indexed && i < symdir->files.count; i++) {
		struct symdir_file *entry = &symdir->files.items[i];
		struct elf_file *file = NULL;
		struct tcs_error *error;
		struct file_map map;

		/* Compressed modules are not unpacked for this: their names find them. */
		error = tcsi_file_map_open(&map, entry->path);
		if (!error)
			error = tcsi_elf_from_map(map, entry->path, &file);
		if (!error) {
			entry->build_id = file->build_id;
			entry->outline = tcsi_code_outline(file);
		}
		tcs_error_free(error);
		tcsi_elf_free(file);
	}
	symdir->indexed = true;
	return true;
}

static int compare_names(const void *left, const void *right)
{
	const struct symdir_name *a = left, *b = right;

	return FIRST_ORDER(strcmp(a->name, b->name), strcmp(a->path, b->path));
}

static bool sort_names(struct symdir *symdir)
{
	const struct symdir_file *files = symdir->files.items;

	symdir->names = calloc(symdir->files.count + 1, sizeof(*symdir->names));
	if (!symdir->names)
		return false;
	for (size_t i = 0; i < symdir->files.count; i++)
		symdir->names[i] = (struct symdir_name){ files[i].name, files[i].path };
	qsort(symdir->names, symdir->files.count, sizeof(*symdir->names), compare_names);
	return true;
}

const struct symdir_name *tcsi_symdir_named(struct symdir *symdir, const char *name, size_t *count)
{
	size_t first = 0;

	*count = 0;
	if (!tcsi_symdir_scan(symdir) || (!symdir->names && !sort_names(symdir)))
		return NULL;
	for (size_t end = symdir->files.count; first < end;) {
		size_t middle = first + (end - first) / 2;

		if (strcmp(symdir->names[middle].name, name) < 0)
			first = middle + 1;
		else
			end = middle;
	}
	while (first + *count < symdir->files.count &&
	       !strcmp(symdir->names[first + *count].name, name))
		++*count;
	return symdir->names + first;
}

void tcsi_symdir_clear(struct symdir *symdir)
{
	for (size_t i = 0; i < symdir->files.count; i++)
		free(symdir->files.items[i].path);
	free(symdir->files.items);
	free(symdir->names);
	free(symdir->root);
	*symdir = (struct symdir){ 0 };
}
