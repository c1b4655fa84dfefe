// SPDX-License-Identifier: BSD-3-Clause
/* The places where a mapping's code may be, in the order of trust. */
#include "image/find/search.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "image/find/debuginfod.h"

#define MOST_REFUSALS 4

static void append(struct search *search, char **list, const char *separator, const char *item)
{
	char *longer;

	if (asprintf(&longer, "%s%s%s", *list ? *list : "", *list ? separator : "", item) < 0) {
		search->out_of_memory = true;
		return;
	}
	free(*list);
	*list = longer;
}

static void looked_in(struct search *search, const char *place)
{
	append(search, &search->places, ", ", place);
}

void tcsi_search_refuse(struct search *search, const char *format, ...)
{
	char text[2 * PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (!search->refusals || !strstr(search->refusals, text))
		append(search, &search->refusals, "; ", text);
}

void tcsi_search_refuse_error(struct search *search, struct tcs_error *error)
{
	const char *message = tcs_error_message(error);

	search->out_of_memory |= tcs_error_code(error) == TCS_ERROR_MEMORY;
	/* The remedy is for a file that the user named. */
	if (search->refusal_count++ < MOST_REFUSALS)
		tcsi_search_refuse(search, "%.*s", (int)strcspn(message, ";"), message);
	tcs_error_free(error);
}

static bool id_recorded(const struct search *search)
{
	return tcsi_build_id_known(&search->wanted->build_id);
}

/* The file, if it is there and fits. `lax` lets another build ID pass. */
static struct elf_file *open_fitting(struct search *search, const char *path, bool lax)
{
	struct elf_file *file = NULL;
	struct tcs_error *error;
	const char *misfit;

	if (access(path, F_OK))
		return NULL;
	error = tcsi_elf_open(path, &file);
	if (error) {
		tcsi_search_refuse_error(search, error);
		return NULL;
	}
	misfit = tcsi_misfit(file, search->wanted, search->hints);
	if (!misfit && !lax && id_recorded(search) &&
	    !tcsi_build_id_equal(&file->build_id, &search->wanted->build_id)) {
		if (search->refusal_count++ < MOST_REFUSALS)
			tcsi_search_refuse(search, "%s has build ID %s", path,
					   tcsi_build_id_text(&file->build_id).text);
	} else if (misfit || tcsi_elf_is_debug_only(file)) {
		if (search->refusal_count++ < MOST_REFUSALS)
			tcsi_search_refuse(search, "%s %s", path,
					   misfit ? misfit : "has debug information but no code");
	} else {
		return file;
	}
	tcsi_elf_free(file);
	return NULL;
}

static bool try_path(struct search *search, const char *path, bool lax)
{
	search->file = open_fitting(search, path, lax);
	return search->file && tcsi_path_format(search->path, "%s", path);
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

static bool try_root(struct search *search, const char *root, bool lax)
{
	const struct wanted_code *wanted = search->wanted;
	bool found;

	if (wanted->kind == CODE_FILE)
		found = try_merged(search, root, wanted->path, lax);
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
	struct elf_file *file = score >= choice->score ? open_fitting(search, path, lax) : NULL;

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
	return search->file && tcsi_path_format(search->path, "%s", choice.path);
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

static bool try_trees(struct search *search, bool lax)
{
	struct finder *finder = search->finder;

	for (size_t i = 0; i < finder->sysroots.count; i++) {
		if (!lax)
			looked_in(search, finder->sysroots.items[i]);
		if (try_root(search, finder->sysroots.items[i], lax))
			return true;
	}
	for (size_t i = 0; !lax && i < finder->symdirs.count; i++)
		looked_in(search, finder->symdirs.items[i].root);
	return try_symdirs_by_name(search, lax) || try_symdirs_by_id(search);
}

static bool try_cache(struct search *search)
{
	const char *name = search->wanted->kind == CODE_VDSO ? "vdso" : "elf";
	char path[PATH_MAX];

	if (!id_recorded(search))
		return false;
	looked_in(search, "perf's build-ID cache");
	return tcsi_cache_path(&search->wanted->build_id, name, path) &&
	       try_path(search, path, false);
}

static bool try_host(struct search *search)
{
	if (!id_recorded(search) && search->finder->sysroots.count + search->finder->symdirs.count)
		return false;
	looked_in(search, "this host's own files");
	if (!try_root(search, "", false))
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
		looked_in(search, "debuginfod");
	else
		tcsi_search_refuse(search, "DEBUGINFOD_URLS is set, but libdebuginfod is missing");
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
	} else if (!try_trees(search, false) && !try_cache(search) && !try_host(search) &&
		   !try_debuginfod(search)) {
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
	return search->out_of_memory ? tcsi_error_memory() : NULL;
}
