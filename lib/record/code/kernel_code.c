// SPDX-License-Identifier: BSD-3-Clause
#include "record/code/kernel_code.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "record/board/files.h"
#include "record/system/binary.h"
#include "record/system/system.h"
#include "util/files.h"

#define LINE_SIZE 1024
#define NAME_SIZE 64

struct symbol {
	uint64_t address;
	bool code, in_module;
	const char *name;
	char line[LINE_SIZE];
};

/* "ADDRESS TYPE NAME [MODULE]" */
static bool next_symbol(FILE *file, struct symbol *symbol)
{
	while (fgets(symbol->line, sizeof(symbol->line), file)) {
		char *rest;

		symbol->address = strtoull(symbol->line, &rest, 16);
		if (strlen(rest) < 4)
			continue;
		symbol->code = strchr("tTwW", rest[1]) != NULL;
		symbol->in_module = strchr(rest + 3, '[') != NULL;
		symbol->name = rest + 3;
		rest[3 + strcspn(rest + 3, " \t\n")] = '\0';
		return true;
	}
	return false;
}

static struct tcs_error *no_addresses(bool has_file)
{
	return tcsi_error(TCS_ERROR_IO, "the kernel's addresses are unknown, because %s",
			  has_file ? "/proc/kallsyms hides them; run as root, with "
				     "'sysctl kernel.kptr_restrict=1'"
				   : "there is no /proc/kallsyms; mount /proc, or build the kernel "
				     "with CONFIG_KALLSYMS");
}

struct tcs_error *tcsi_kernel_function(const char *name, uint64_t *start, uint64_t *size)
{
	FILE *file = tcsi_board_stream("/proc/kallsyms");
	uint64_t end = UINT64_MAX;
	struct symbol symbol;
	unsigned count = 0;

	*start = *size = 0;
	if (!file)
		return no_addresses(false);
	while (next_symbol(file, &symbol)) {
		if (symbol.code && strcmp(symbol.name, name) == 0) {
			*start = symbol.address;
			count++;
		}
	}
	rewind(file);
	while (count && next_symbol(file, &symbol))
		if (symbol.address > *start && symbol.name[0] != '$')
			end = MIN(end, symbol.address);
	fclose(file);
	if (count && !*start)
		return no_addresses(true);
	if (count > 1)
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "the kernel has %u functions named %s; filter by START-END, from "
				  "/proc/kallsyms",
				  count, name);
	*size = count && end != UINT64_MAX ? end - *start : 0;
	return NULL;
}

static bool add_map(struct kernel_code *code, struct mapped_files *files, struct code_map map,
		    const char *path, FILE *notes)
{
	struct build_id id = { 0 };

	if (notes) {
		tcsi_notes_build_id(fileno(notes), &id);
		fclose(notes);
	}
	map.file = tcsi_mapped_add(files, path, &id, true);
	return map.file && ARRAY_PUSH(&code->maps, map);
}

static struct tcs_error *scan_kernel(struct kernel_code *code, struct mapped_files *files)
{
	FILE *file = tcsi_board_stream("/proc/kallsyms");
	uint64_t start = 0, end = 0;
	struct symbol symbol;

	if (!file)
		return no_addresses(false);
	while (next_symbol(file, &symbol) && !symbol.in_module) {
		if (strcmp(symbol.name, "_text") == 0) {
			start = symbol.address;
			code->anchor = "_text";
		} else if (strcmp(symbol.name, "_stext") == 0 && !code->anchor) {
			start = symbol.address;
			code->anchor = "_stext";
		} else if (strcmp(symbol.name, "_etext") == 0) {
			end = symbol.address;
		} else if (strcmp(symbol.name, "ret_to_user") == 0) {
			code->return_to_user = symbol.address;
		}
	}
	fclose(file);
	if (!start || end <= start)
		return no_addresses(true);
	if (!add_map(code, files, (struct code_map){ start, end - start, start, NULL },
		     "[kernel.kallsyms]", tcsi_board_stream("/sys/kernel/notes")))
		return tcsi_error_memory();
	return NULL;
}

/* File names may have '-' where the module's has '_'. */
static bool is_file_of(const char *file, const char *module)
{
	file = base_name(file);
	while (*module && *module == (*file == '-' ? '_' : *file)) {
		file++;
		module++;
	}
	return !*module && strncmp(file, ".ko", 3) == 0;
}

static void find_module_file(const char *name, char *path, size_t size)
{
	struct utsname system;
	size_t capacity = 0;
	char *line = NULL;
	FILE *file;

	snprintf(path, size, "[%s]", name);
	tcsi_sys_uname(&system);
	file = tcsi_board_stream("/lib/modules/%s/modules.dep", system.release);
	if (!file)
		return;
	while (*path == '[' && getline(&line, &capacity, file) > 0) {
		line[strcspn(line, ":")] = '\0';
		if (is_file_of(line, name))
			snprintf(path, size, "/lib/modules/%s/%s", system.release, line);
	}
	free(line);
	fclose(file);
}

static bool add_module(struct kernel_code *code, struct mapped_files *files, const char *name,
		       struct code_map map)
{
	char path[LINE_SIZE];

	for (size_t i = 0; i < code->maps.count; i++)
		if (code->maps.items[i].start == map.start)
			return true;
	/* Since Linux 6.4 the size includes data that lies elsewhere. */
	for (size_t i = 0; i < code->maps.count; i++) {
		struct code_map *other = &code->maps.items[i];

		if (other->start > map.start)
			map.length = MIN(map.length, other->start - map.start);
		else
			other->length = MIN(other->length, map.start - other->start);
	}
	find_module_file(name, path, sizeof(path));
	return add_map(code, files, map, path,
		       tcsi_board_stream("/sys/module/%s/notes/.note.gnu.build-id", name));
}

/* "NAME SIZE USERS DEPENDENTS STATE ADDRESS" */
static bool scan_modules(struct kernel_code *code, struct mapped_files *files)
{
	FILE *file = tcsi_board_stream("/proc/modules");
	size_t capacity = 0;
	char *line = NULL;
	bool ok = true;

	if (!file)
		return true;
	while (ok && getline(&line, &capacity, file) > 0) {
		char *address = strstr(line, " 0x"), *size = strchr(line, ' ');
		struct code_map map = { .start = address ? strtoull(address, NULL, 16) : 0 };

		if (!map.start || !size || size - line >= NAME_SIZE)
			continue;
		map.length = strtoull(size, NULL, 10);
		*size = '\0';
		ok = add_module(code, files, line, map);
	}
	free(line);
	fclose(file);
	return ok;
}

struct tcs_error *tcsi_kernel_code_scan(struct kernel_code *code, struct mapped_files *files)
{
	struct tcs_error *error = code->maps.count ? NULL : scan_kernel(code, files);

	return error || scan_modules(code, files) ? error : tcsi_error_memory();
}

void tcsi_kernel_code_pack(const struct kernel_code *code, size_t first, struct pack *pack)
{
	for (size_t i = first; i < code->maps.count; i++)
		tcsi_pack_map(pack, -1, &code->maps.items[i], i ? "" : code->anchor);
}
