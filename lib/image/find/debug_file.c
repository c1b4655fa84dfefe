// SPDX-License-Identifier: BSD-3-Clause
/* The separate file that has the names and lines of stripped code. */
#include "image/find/finder_private.h"

#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

struct hunt {
	struct finder *finder;
	const struct tcs_image *image;
	const struct build_id *id;
	const char *link; /* the name in .gnu_debuglink, or NULL */
	uint32_t crc;
	struct elf_file *best;
};

static void read_debuglink(struct hunt *hunt)
{
	const struct elf_file *file = hunt->image->code;
	struct cursor bytes =
		tcsi_elf_section_bytes(file, tcsi_elf_section(file, ".gnu_debuglink"));
	const char *name = (const char *)bytes.next;

	if (!name)
		return;
	tcsi_read_block(&bytes, (strnlen(name, (size_t)(bytes.end - bytes.next)) + 4) & ~(size_t)3);
	hunt->crc = (uint32_t)tcsi_elf_number(file, &bytes, 4);
	if (!bytes.overrun)
		hunt->link = base_name(name);
}

/* Prelinking moves code and keeps the build ID. */
static bool same_addresses(const struct elf_file *code, const struct elf_file *file)
{
	const struct elf_section *a = tcsi_elf_section(code, ".text");
	const struct elf_section *b = tcsi_elf_section(file, ".text");

	if (code->header.e_machine != file->header.e_machine ||
	    code->header.e_type != file->header.e_type)
		return false;
	if (!a || !b)
		return code->header.e_entry == file->header.e_entry;
	return a->header.sh_size == b->header.sh_size &&
	       (code->header.e_type == ET_REL || a->header.sh_addr == b->header.sh_addr);
}

static bool belongs(const struct hunt *hunt, struct elf_file *file, bool vouched_for)
{
	if (!same_addresses(hunt->image->code, file))
		return false;
	if (hunt->id->size && file->build_id.size)
		return tcsi_build_id_equal(hunt->id, &file->build_id) ||
		       (vouched_for && hunt->finder->ignore_build_id);
	if (hunt->link)
		return tcsi_elf_load_all(file) &&
		       crc32_z(0, file->map.bytes, file->map.size) == hunt->crc;
	return vouched_for;
}

/* True when there is no need to look further. A file with only symbols is kept meanwhile. */
static bool try_file(struct hunt *hunt, const char *path, bool vouched_for)
{
	struct elf_file *file = NULL;
	bool lines;

	if (!access(path, F_OK))
		tcs_error_free(tcsi_elf_open(path, &file));
	if (!file)
		return false;
	lines = tcsi_elf_has_lines(file);
	if ((!lines && (hunt->best || !tcsi_elf_has_symbols(file) ||
			tcsi_elf_has_symbols(hunt->image->code))) ||
	    !belongs(hunt, file, vouched_for)) {
		tcsi_elf_free(file);
		return false;
	}
	tcsi_finder_mark(hunt->finder, path);
	tcsi_elf_free(hunt->best);
	hunt->best = file;
	return lines;
}

static bool has_debug_name(const struct hunt *hunt, const char *name)
{
	const char *own = tcs_image_name(hunt->image);
	size_t length = strlen(own);

	if (hunt->link && !strcmp(name, hunt->link))
		return true;
	return !strncmp(name, own, length) && (!name[length] || !strcmp(name + length, ".debug") ||
					       !strcmp(name + length, ".dbg"));
}

static bool try_given(struct hunt *hunt)
{
	for (size_t i = 0; i < hunt->finder->given.count; i++) {
		const struct named_file *given = &hunt->finder->given.items[i];

		if (given->image != hunt->image &&
		    try_file(hunt, given->path,
			     tcsi_elf_is_debug_only(given->file) &&
				     has_debug_name(hunt, base_name(given->path))))
			return true;
	}
	return false;
}

static bool try_in_root(struct hunt *hunt, const char *root, const char *path)
{
	char resolved[PATH_MAX];

	return tcsi_path_in_root(root, path, resolved) && try_file(hunt, resolved, false);
}

/* The places that GDB knows, for code at `home` under `root`. */
static bool try_around(struct hunt *hunt, const char *root, const char *home)
{
	static const char forms[][2][20] = { { "", "" },
					     { "", ".debug/" },
					     { "/usr/lib/debug", "" },
					     { "/usr/lib/debug/usr", "" } };
	const char *own = base_name(home);
	char path[PATH_MAX];

	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		const char *names[][2] = { { hunt->link, "" }, { own, ".debug" }, { own, "" } };

		for (size_t j = 0; j < COUNT_OF(names); j++)
			if (names[j][0] &&
			    tcsi_path_format(path, "%s/%.*s%s%s%s", forms[i][0], (int)(own - home),
					     home, forms[i][1], names[j][0], names[j][1]) &&
			    try_in_root(hunt, root, path))
				return true;
	}
	return false;
}

static bool try_root(struct hunt *hunt, const char *root)
{
	struct build_id_text hex = tcsi_build_id_text(hunt->id);
	const char *path = hunt->image->path;
	size_t length = strlen(root);
	char link[PATH_MAX];

	if (hunt->id->size &&
	    tcsi_path_format(link, "/usr/lib/debug/.build-id/%.2s/%s.debug", hex.text,
			     hex.text + 2) &&
	    try_in_root(hunt, root, link))
		return true;
	if (length && !strncmp(path, root, length) && try_around(hunt, root, path + length))
		return true;
	return hunt->image->board_path && try_around(hunt, root, hunt->image->board_path);
}

static bool try_symdir(struct hunt *hunt, struct symdir *symdir)
{
	tcsi_symdir_scan(symdir);
	for (size_t i = 0; i < symdir->files.count; i++)
		if (has_debug_name(hunt, symdir->files.items[i].name) &&
		    try_file(hunt, symdir->files.items[i].path, false))
			return true;
	if (!hunt->id->size || !tcsi_symdir_index(symdir))
		return false;
	for (size_t i = 0; i < symdir->files.count; i++)
		if (tcsi_build_id_equal(&symdir->files.items[i].build_id, hunt->id) &&
		    try_file(hunt, symdir->files.items[i].path, false))
			return true;
	return false;
}

static bool try_local(struct hunt *hunt)
{
	struct finder *finder = hunt->finder;
	char path[PATH_MAX];

	if (try_given(hunt) || (realpath(hunt->image->path, path) && try_around(hunt, "", path)))
		return true;
	for (size_t i = 0; i < finder->sysroots.count; i++)
		if (try_root(hunt, finder->sysroots.items[i]))
			return true;
	for (size_t i = 0; i < finder->symdirs.count; i++)
		if (try_symdir(hunt, &finder->symdirs.items[i]))
			return true;
	return (tcsi_cache_path(hunt->id, "debug", path) && try_file(hunt, path, false)) ||
	       (tcsi_cache_path(hunt->id, "elf", path) && try_file(hunt, path, false)) ||
	       try_root(hunt, "");
}

/* A module's sections got their addresses when it was placed. */
static void copy_layout(const struct elf_file *code, struct elf_file *names)
{
	for (size_t i = 0; i < names->section_count; i++) {
		struct elf_section *section = &names->sections[i];
		const struct elf_section *twin =
			i < code->section_count && !strcmp(code->sections[i].name, section->name)
				? &code->sections[i]
				: tcsi_elf_section(code, section->name);

		if (twin)
			section->header.sh_addr = twin->header.sh_addr;
		if (!twin || !(twin->header.sh_flags & SHF_ALLOC))
			section->header.sh_flags &= ~(uint64_t)SHF_ALLOC;
	}
}

void tcsi_find_debug_file(void *context, struct tcs_image *image, enum names_need need)
{
	struct hunt hunt = { .finder = context, .image = image, .id = &image->code->build_id };

	read_debuglink(&hunt);
	/* A download can take minutes, so it waits until something is needed from it. */
	if (!try_local(&hunt) && (need == NEED_LINES || !tcsi_elf_has_symbols(image->code))) {
		char *path = tcsi_finder_download(hunt.finder, hunt.id, true);

		if (path)
			try_file(&hunt, path, false);
		free(path);
	}
	if (!hunt.best)
		return;
	if (hunt.best->header.e_type == ET_REL)
		copy_layout(image->code, hunt.best);
	image->names = hunt.best;
}
