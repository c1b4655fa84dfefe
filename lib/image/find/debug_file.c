// SPDX-License-Identifier: BSD-3-Clause
/* The separate file that has the names and lines of stripped code. */
#include "image/find/finder_private.h"

#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

/* What speaks for a file, besides a build ID or a debuglink's CRC. */
enum clue {
	NAMED = 1, /* it has the name or the place of this code's debug file */
	FROM_THE_BUILD = 2, /* it was given or is in a symdir, so equal code is proof enough */
	VOUCHED_FOR = 4, /* the user gave it as a debug file */
};

struct hunt {
	struct finder *finder;
	const struct tcs_image *image;
	const struct build_id *id;
	const char *link; /* the name in .gnu_debuglink, or NULL */
	uint32_t crc;
	struct elf_file *best;
	bool on_host; /* it has come to the places that the user did not lead to */
	char refusal[PATH_MAX]; /* why the first file that was NAMED is not used */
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

/* Constants tell apart programs whose code is alike, for a file that its name does not speak for.
 */
static bool same_bytes(const struct elf_file *code, const struct elf_file *file, bool constants)
{
	bool compared = false;

	for (size_t i = 0; file->header.e_type != ET_REL && i < file->section_count; i++) {
		const struct elf_section *section = &file->sections[i];
		uint64_t size = section->header.sh_size;
		struct cursor theirs = tcsi_elf_section_bytes(file, section), ours;

		if (!section_is_code(section) &&
		    !(constants && size && !strcmp(section->name, ".rodata")))
			continue;
		ours = tcsi_elf_bytes_at(code, section->header.sh_addr, size);
		if (!theirs.next || !ours.next || (uint64_t)(ours.end - ours.next) != size ||
		    memcmp(ours.next, theirs.next, (size_t)size) != 0)
			return false;
		compared = true;
	}
	return compared;
}

static bool belongs(const struct hunt *hunt, struct elf_file *file, unsigned clues)
{
	const struct elf_file *code = hunt->image->code;

	if (!same_addresses(code, file))
		return false;
	if (hunt->id->size && file->build_id.size)
		return tcsi_build_id_equal(hunt->id, &file->build_id) ||
		       (clues & VOUCHED_FOR && hunt->finder->ignore_build_id);
	if (clues & FROM_THE_BUILD && same_bytes(code, file, !(clues & NAMED)))
		return true;
	if (hunt->link)
		return tcsi_elf_load_all(file) &&
		       crc32_z(0, file->map.bytes, file->map.size) == hunt->crc;
	return clues & VOUCHED_FOR;
}

static void refuse(struct hunt *hunt, unsigned clues, const char *path, const char *reason)
{
	if (clues & NAMED && !*hunt->refusal && !hunt->on_host)
		tcsi_path_format(hunt->refusal, "%s%.*s", path, (int)strcspn(reason, ";"), reason);
}

/* True when there is no need to look further. A file with only symbols is kept meanwhile. */
static bool try_file(struct hunt *hunt, const char *path, unsigned clues)
{
	struct elf_file *file = NULL;
	struct tcs_error *error;
	bool lines;

	/* Several of the usual places are that of the code itself. */
	if (access(path, F_OK) || tcsi_same_file(path, hunt->image->code->path))
		return false;
	error = tcsi_elf_open(path, &file);
	/* A tree may hold scripts and the host's tools under the same name. */
	if (error && strcmp(base_name(path), tcs_image_name(hunt->image)) != 0)
		refuse(hunt, clues, "", tcs_error_message(error));
	tcs_error_free(error);
	if (!file)
		return false;
	lines = tcsi_elf_has_lines(file);
	if (!lines && (hunt->best || !tcsi_elf_has_symbols(file) ||
		       tcsi_elf_has_symbols(hunt->image->code))) {
		tcsi_elf_free(file);
		return false;
	}
	if (!belongs(hunt, file, clues)) {
		bool comparable = hunt->link || (hunt->id->size && file->build_id.size) ||
				  (clues & FROM_THE_BUILD && !tcsi_elf_is_debug_only(file));

		refuse(hunt, clues, path,
		       comparable ? " is of another build"
				  : " is tied to it by neither a build ID nor a debuglink");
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

		unsigned clues = FROM_THE_BUILD;

		if (has_debug_name(hunt, base_name(given->path)) &&
		    tcsi_elf_is_debug_only(given->file))
			clues |= NAMED | VOUCHED_FOR;
		if (given->image != hunt->image && try_file(hunt, given->path, clues))
			return true;
	}
	return false;
}

static bool try_in_root(struct hunt *hunt, const char *root, const char *path)
{
	char resolved[PATH_MAX];

	return tcsi_path_in_root(root, path, resolved) && try_file(hunt, resolved, NAMED);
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

/* Without a build ID, only a file with the same outline can have the same code. */
static bool may_be_twin(const struct hunt *hunt, const struct symdir_file *file, uint64_t outline)
{
	if (hunt->id->size && file->build_id.size)
		return tcsi_build_id_equal(&file->build_id, hunt->id);
	return outline && file->outline == outline;
}

static bool try_symdir(struct hunt *hunt, struct symdir *symdir)
{
	uint64_t outline = tcsi_code_outline(hunt->image->code);

	tcsi_symdir_scan(symdir);
	for (size_t i = 0; i < symdir->files.count; i++)
		if (has_debug_name(hunt, symdir->files.items[i].name) &&
		    try_file(hunt, symdir->files.items[i].path, NAMED | FROM_THE_BUILD))
			return true;
	if (!tcsi_symdir_index(symdir))
		return false;
	for (size_t i = 0; i < symdir->files.count; i++)
		if (may_be_twin(hunt, &symdir->files.items[i], outline) &&
		    try_file(hunt, symdir->files.items[i].path, FROM_THE_BUILD))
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
	hunt->on_host = true;
	return (tcsi_cache_path(hunt->id, "debug", path) && try_file(hunt, path, NAMED)) ||
	       (tcsi_cache_path(hunt->id, "elf", path) && try_file(hunt, path, NAMED)) ||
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

static void note_absence(const struct hunt *hunt, struct tcs_image *image)
{
	if (*hunt->refusal)
		tcsi_warn(
			&hunt->finder->debug_notes,
			"%s lacks its debug information: %s; give the debug file of the build that "
			"ran with --elf",
			tcs_image_name(image), hunt->refusal);
	image->lacks_debug_file = hunt->link || *hunt->refusal;
	/* Most libraries of a distribution have a debuglink, so one note stands for all. */
	if (hunt->link && !*hunt->refusal && !hunt->finder->noted_debuglink) {
		tcsi_note(&hunt->finder->debug_notes,
			  "the debug file of %s was not found (%s); for all names and lines, give "
			  "such files with --sysroot, --symdir or --elf",
			  tcs_image_name(image), hunt->link);
		hunt->finder->noted_debuglink = true;
	}
}

void tcsi_find_debug_file(void *context, struct tcs_image *image, enum names_need need)
{
	struct hunt hunt = { .finder = context, .image = image, .id = &image->code->build_id };
	bool is_needed = need == NEED_LINES || !tcsi_elf_has_symbols(image->code);

	read_debuglink(&hunt);
	/* A download can take minutes, so it waits until something is needed from it. */
	if (!try_local(&hunt) && is_needed) {
		char *path = tcsi_finder_download(hunt.finder, hunt.id, true);

		if (path)
			try_file(&hunt, path, NAMED);
		free(path);
	}
	if (!hunt.best) {
		if (is_needed)
			note_absence(&hunt, image);
		return;
	}
	if (hunt.best->header.e_type == ET_REL)
		copy_layout(image->code, hunt.best);
	image->names = hunt.best;
}
