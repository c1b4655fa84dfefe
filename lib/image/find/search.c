// SPDX-License-Identifier: BSD-3-Clause
/* The places where a mapping's code may be, in the order of trust. */
#include "image/find/search.h"

#include <stdlib.h>

#include "image/elf/member.h"
#include "image/find/debuginfod.h"
#include "image/find/segments.h"

static bool try_path(struct search *search, const char *path, bool lax)
{
	search->file = tcsi_search_open(search, path, lax);
	return search->file && tcsi_path_format(search->path, "%s", search->file->path);
}

/* A root of "" is the host. */
static bool try_in_root(struct search *search, const char *root, const char *path, bool lax)
{
	char resolved[PATH_MAX];

	return tcsi_path_in_root(root, path, resolved) && try_path(search, resolved, lax);
}

/* An SDK and its board may differ in whether /lib and /bin are merged into /usr. */
static bool try_merged(struct search *search, const char *root, const char *path, bool lax)
{
	char other[PATH_MAX];

	if (try_in_root(search, root, path, lax))
		return true;
	if (!*root && !id_recorded(search))
		return false;
	if (!strncmp(path, "/usr/", 5))
		return try_in_root(search, root, path + 4, lax);
	return tcsi_path_format(other, "/usr/%s", path) && try_in_root(search, root, other, lax);
}

static bool try_build_id_links(struct search *search, const char *root)
{
	static const char forms[][2][28] = { { "/usr/lib/.build-id", "" },
					     { "/usr/lib/debug/.build-id", "" },
					     { "/usr/lib/debug/.build-id", ".debug" } };
	struct build_id id = tcsi_build_id_unpadded(&search->wanted->build_id);
	struct build_id_text hex = tcsi_build_id_text(&id);
	char path[PATH_MAX];

	for (size_t i = 0; id_recorded(search) && i < COUNT_OF(forms); i++)
		if (tcsi_path_format(path, "%s/%.2s/%s%s", forms[i][0], hex.text, hex.text + 2,
				     forms[i][1]) &&
		    try_in_root(search, root, path, false))
			return true;
	return false;
}

static bool try_release_paths(struct search *search, const char *root, bool lax)
{
	static const struct {
		enum code_kind kind;
		char before[28];
		char after[16];
	} forms[] = {
		{ CODE_KERNEL, "/boot/vmlinux-", "" },
		{ CODE_KERNEL, "/usr/lib/debug/boot/vmlinux-", "" },
		{ CODE_KERNEL, "/lib/modules/", "/vmlinux" },
		{ CODE_KERNEL, "/lib/modules/", "/build/vmlinux" },
		{ CODE_KERNEL, "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ CODE_VDSO, "/lib/modules/", "/vdso/vdso.so" },
		{ CODE_VDSO, "/lib/modules/", "/vdso/vdso32.so" },
	};
	const char *release = search->hints->kernel_release;
	char path[PATH_MAX];

	for (size_t i = 0; release && i < COUNT_OF(forms); i++)
		if (forms[i].kind == search->wanted->kind &&
		    tcsi_path_format(path, "%s%s%s", forms[i].before, release, forms[i].after) &&
		    try_merged(search, root, path, lax))
			return true;
	return search->wanted->kind == CODE_KERNEL && (*root || id_recorded(search)) &&
	       (try_in_root(search, root, "/boot/vmlinux", lax) ||
		try_in_root(search, root, "/vmlinux", lax));
}

/* The board may compress its modules where the sysroot does not, or the other way round. */
static bool try_module_paths(struct search *search, const char *root, bool lax)
{
	static const char suffixes[][8] = { ".ko", ".ko.xz", ".ko.zst", ".ko.gz" };
	const char *recorded = search->wanted->path;
	const char *end = strstr(base_name(recorded), ".ko");
	char path[PATH_MAX];

	for (size_t i = 0; end && i < COUNT_OF(suffixes); i++)
		if (tcsi_path_format(path, "%.*s%s", (int)(end - recorded), recorded,
				     suffixes[i]) &&
		    try_merged(search, root, path, lax))
			return true;
	return false;
}

/*
 * Without a build ID, the file at a deleted one's path may be its successor. On the host it must
 * be, but a sysroot is what the user says ran.
 */
static bool try_recorded_path(struct search *search, const char *root, bool lax)
{
	const struct recorded_name *name = search->name;
	const char *member = strstr(name->path, MEMBER_MARK);
	char path[PATH_MAX];

	if (name->in_memory)
		return false;
	if (name->deleted && tcsi_path_format(path, "%s" DELETED_MARK, name->path) &&
	    try_merged(search, root, path, lax))
		return true;
	if (name->deleted && !*root && !id_recorded(search))
		return false;
	return try_merged(search, root, name->path, lax) ||
	       (member && tcsi_path_format(path, "%.*s", (int)(member - name->path), name->path) &&
		try_merged(search, root, path, lax));
}

static bool try_root(struct search *search, const char *root, bool lax)
{
	const struct wanted_code *wanted = search->wanted;
	bool found;

	if (wanted->kind == CODE_FILE)
		found = try_recorded_path(search, root, lax);
	else if (wanted->kind == CODE_MODULE)
		found = try_module_paths(search, root, lax);
	else
		found = try_release_paths(search, root, lax);
	return found || try_build_id_links(search, root);
}

/* Such as a stripped copy and its original. */
static bool same_code(const struct elf_file *a, const struct elf_file *b)
{
	struct cursor x = tcsi_elf_section_bytes(a, tcsi_elf_section(a, ".text"));
	struct cursor y = tcsi_elf_section_bytes(b, tcsi_elf_section(b, ".text"));

	if (a->build_id.size || b->build_id.size)
		return tcsi_build_id_equal(&a->build_id, &b->build_id);
	if (!x.next || !y.next) {
		x = (struct cursor){ a->map.bytes, a->map.bytes + a->map.size, false };
		y = (struct cursor){ b->map.bytes, b->map.bytes + b->map.size, false };
	}
	return x.end - x.next == y.end - y.next &&
	       !memcmp(x.next, y.next, (size_t)(x.end - x.next));
}

static int richness(const struct elf_file *file)
{
	return tcsi_elf_has_symbols(file) + tcsi_elf_has_lines(file);
}

struct choice {
	const char *path;
	const char *rival; /* as good a match, with other code */
	unsigned score;
};

static void consider(struct search *search, const char *path, bool lax, struct choice *choice)
{
	unsigned score = 1 + tcsi_path_shared_suffix(path, search->wanted->path);
	struct elf_file *file = score >= choice->score ? tcsi_search_open(search, path, lax) : NULL;

	if (!file)
		return;
	if (score == choice->score && !same_code(file, search->file)) {
		choice->rival = path;
	} else if (score > choice->score || richness(file) > richness(search->file)) {
		struct elf_file *worse = search->file;

		*choice = (struct choice){ path, score > choice->score ? NULL : choice->rival,
					   score };
		search->file = file;
		file = worse;
	}
	tcsi_elf_free(file);
}

static bool try_symdirs_by_name(struct search *search, bool lax)
{
	struct choice choice = { 0 };

	for (size_t i = 0; i < search->finder->symdirs.count; i++) {
		struct symdir *symdir = &search->finder->symdirs.items[i];

		search->out_of_memory |= !tcsi_symdir_scan(symdir);
		for (size_t j = 0; j < symdir->files.count; j++) {
			const struct symdir_file *entry = &symdir->files.items[j];

			if (tcsi_has_wanted_name(entry->name, search->wanted, search->hints) &&
			    (!entry->leads_outside || (id_recorded(search) && !lax)))
				consider(search, entry->path, lax, &choice);
		}
	}
	if (choice.rival) {
		tcsi_search_refuse(search, "%s and %s differ, and no build ID decides between them",
				   choice.path, choice.rival);
		tcsi_elf_free(search->file);
		search->file = NULL;
	}
	return search->file && tcsi_path_format(search->path, "%s", search->file->path);
}

static bool try_symdirs_by_id(struct search *search)
{
	for (size_t i = 0; id_recorded(search) && i < search->finder->symdirs.count; i++) {
		struct symdir *symdir = &search->finder->symdirs.items[i];

		search->out_of_memory |= !tcsi_symdir_index(symdir);
		for (size_t j = 0; j < symdir->files.count; j++)
			if (tcsi_build_id_equal(&symdir->files.items[j].build_id,
						&search->wanted->build_id) &&
			    try_path(search, symdir->files.items[j].path, false))
				return true;
	}
	return false;
}

/*
 * A device calls every APK base.apk. Under another name, an archive must have a segment just where
 * the mapping is, or the member that is named.
 */
static bool try_renamed_archive(struct search *search, const char *path)
{
	const char *recorded = search->wanted->path, *suffix = strrchr(base_name(path), '.');
	const char *own = strrchr(base_name(recorded), '.');
	bool is_named = strstr(recorded, MEMBER_MARK);

	if (!is_named && (!own || !suffix || strcmp(own, suffix) != 0))
		return false;
	search->guessing = true;
	if (try_path(search, path, false) && !is_named &&
	    !tcsi_is_whole_segment(search->file, search->wanted)) {
		tcsi_elf_free(search->file);
		search->file = NULL;
	}
	search->guessing = false;
	return search->file;
}

static bool try_given_archives(struct search *search)
{
	const struct strings *given = &search->finder->given_archives;

	for (size_t i = 0; search->wanted->kind == CODE_FILE && i < given->count; i++)
		if (tcsi_has_wanted_name(given->items[i], search->wanted, search->hints)
			    ? try_path(search, given->items[i], false)
			    : try_renamed_archive(search, given->items[i]))
			return true;
	return false;
}

static bool try_trees(struct search *search, bool lax)
{
	struct finder *finder = search->finder;

	for (size_t i = 0; i < finder->sysroots.count; i++) {
		if (!lax)
			tcsi_search_looked_in(search, finder->sysroots.items[i]);
		if (try_root(search, finder->sysroots.items[i], lax))
			return true;
	}
	for (size_t i = 0; !lax && i < finder->symdirs.count; i++)
		tcsi_search_looked_in(search, finder->symdirs.items[i].root);
	return try_symdirs_by_name(search, lax) || try_symdirs_by_id(search);
}

static bool try_cache(struct search *search)
{
	const char *name = search->wanted->kind == CODE_VDSO ? "vdso" : "elf";
	char path[PATH_MAX];

	if (!id_recorded(search))
		return false;
	tcsi_search_looked_in(search, "perf's build-ID cache");
	return tcsi_cache_path(&search->wanted->build_id, name, path) &&
	       try_path(search, path, false);
}

static bool try_host(struct search *search)
{
	bool found;

	if (!id_recorded(search) && search->finder->sysroots.count + search->finder->symdirs.count)
		return false;
	tcsi_search_looked_in(search, "this host's own files");
	search->guessing = true;
	found = try_root(search, "", false);
	search->guessing = false;
	if (!found)
		return false;
	if (!id_recorded(search))
		tcsi_note(search->notes,
			  "using this host's %s, which no recorded build ID vouches for; if the "
			  "trace is from another machine, give --sysroot",
			  search->path);
	return true;
}

static bool try_debuginfod(struct search *search)
{
	bool found = false;

	if (!id_recorded(search) || !tcsi_debuginfod_wanted())
		return false;
	/* Servers offer vmlinux as a debug file. */
	for (int debug = 0; !found && debug <= (search->wanted->kind == CODE_KERNEL); debug++) {
		char *path = tcsi_finder_download(search->finder, &search->wanted->build_id, debug);

		found = path && try_path(search, path, false);
		free(path);
	}
	if (search->finder->debuginfod)
		tcsi_search_looked_in(search, "debuginfod");
	else
		tcsi_search_remark(search, "DEBUGINFOD_URLS is set, but libdebuginfod is missing");
	return found;
}

struct tcs_error *tcsi_search_run(struct search *search)
{
	const struct wanted_code *wanted = search->wanted;
	const struct named_file *given;
	const struct elf_file *file;
	struct tcs_error *error = tcsi_match_given(search->finder, wanted, search->hints, &given);

	if (error)
		return error;
	if (given && !tcsi_elf_is_debug_only(given->file)) {
		search->given = given;
		tcsi_path_format(search->path, "%s", given->path);
	} else if (!try_given_archives(search) && !try_trees(search, false) && !try_cache(search) &&
		   !try_host(search) && !try_debuginfod(search)) {
		if (search->finder->ignore_build_id && id_recorded(search))
			try_trees(search, true);
		if (given)
			tcsi_search_refuse(search, "%s has debug information but no code",
					   given->path);
	}
	file = search->given ? search->given->file : search->file;
	if (file && id_recorded(search) && !tcsi_build_id_equal(&file->build_id, &wanted->build_id))
		tcsi_warn(search->notes,
			  "%s has build ID %s, but %s was recorded with %s; if their code differs, "
			  "the results are wrong",
			  search->path, tcsi_build_id_text(&file->build_id).text, wanted->path,
			  tcsi_build_id_text(&wanted->build_id).text);
	if (search->file && wanted->kind == CODE_FILE && search->name->deleted &&
	    !id_recorded(search))
		tcsi_note(
			search->notes,
			"using %s for %s, which had no path any more and has no recorded build ID; "
			"make sure that it is the build that ran",
			search->path, wanted->path);
	return search->out_of_memory ? tcsi_error_memory() : NULL;
}
