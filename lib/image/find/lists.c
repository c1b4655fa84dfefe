// SPDX-License-Identifier: BSD-3-Clause
#include "image/find/lists.h"

#include <stdio.h>
#include <stdlib.h>

#include "image/find/kcore.h"
#include "image/find/kernel.h"
#include "util/text_reader.h"

/* kallsyms has no sizes. The last function of a module, or a program of BPF, is taken for this. */
#define LONGEST_FUNCTION UINT64_C(0x10000)

bool tcsi_finder_name_memory(struct finder *finder, struct tcs_image *image)
{
	struct kernel *kernel = finder->kernel;

	if (!image || image->code || !kernel->kallsyms.list.count)
		return true;
	if (!image->listed.count && !tcsi_list_kallsyms(&kernel->kallsyms, image, 0))
		return false;
	kernel->names_memory |= image->listed.count > 0;
	return true;
}

void tcsi_finder_note_unused_lists(struct finder *finder, struct notes *notes)
{
	const struct kernel *kernel = finder->kernel;
	bool used = !finder->kallsyms_path || kernel->image || kernel->names_memory;

	for (size_t i = 0; i < kernel->kallsyms.list.count; i++)
		used |= kernel->kallsyms.list.items[i].module && finder->given.count;
	if (!used)
		tcsi_warn(notes,
			  "%s was not used: no code was given at its addresses; give vmlinux, or a "
			  "copy of the kernel's memory from the same boot",
			  finder->kallsyms_path);
}

char *tcsi_generated_code_name(const char *symbol)
{
	const char *kind = "code";
	char *name;

	if (starts_with(symbol, "bpf_"))
		kind = "BPF";
	else if (starts_with(symbol, "kprobe_"))
		kind = "kprobe slots";
	else if (starts_with(symbol, "ftrace_"))
		kind = "ftrace";
	return asprintf(&name, "[%s: %s]", kind, symbol) < 0 ? NULL : name;
}

static bool is_generated(const struct kernel_symbol *symbol)
{
	return strcmp(symbol->module, "[bpf]") == 0 || starts_with(symbol->module, "[__builtin__");
}

static struct wanted_code *find_module(struct code_list *list, const char *path)
{
	for (size_t i = list->maps.count; i--;)
		if (list->maps.items[i].path == path)
			return &list->maps.items[i];
	return NULL;
}

static bool add_code(struct code_list *list, enum code_kind kind, const char *path, uint64_t start,
		     uint64_t size)
{
	struct wanted_code *known = kind == CODE_MODULE ? find_module(list, path) : NULL;
	uint64_t end = saturating_end(start, size);

	if (!known)
		return path &&
		       ARRAY_PUSH(&list->maps, (struct wanted_code){ kind, path, .start = start,
								     .end = end, .pid = -1 });
	known->start = MIN(known->start, start);
	known->end = MAX(known->end, end);
	return true;
}

/* A module begins on a page. Its PLT may come first, but seldom fills one. */
static bool add_symbols(struct finder *finder, bool modules, struct code_list *list)
{
	const struct kallsyms *table = &finder->kernel->kallsyms;
	bool ok = true;

	for (size_t i = 0; ok && i < table->list.count; i++) {
		const struct kernel_symbol *symbol = &table->list.items[i];

		if (symbol->module && is_generated(symbol))
			ok = add_code(
				list, CODE_GENERATED,
				tcsi_intern(&finder->names, tcsi_generated_code_name(symbol->name)),
				symbol->address,
				starts_with(symbol->name, "bpf_") ? LONGEST_FUNCTION
								  : SMALLEST_PAGE);
		else if (symbol->module && modules)
			ok = add_code(list, CODE_MODULE,
				      tcsi_intern(&finder->names, strdup(symbol->module)),
				      symbol->address & ~(SMALLEST_PAGE - 1), LONGEST_FUNCTION);
	}
	return ok;
}

/* "NAME SIZE USERS DEPENDENTS STATE 0xADDRESS", and perhaps its taints. */
static struct tcs_error *add_module_line(struct finder *finder, char *line, size_t number,
					 struct code_list *list)
{
	const char *address = strstr(line, " 0x");
	int length = (int)strcspn(line, " \t");
	uint64_t size = strtoull(line + length, NULL, 10),
		 start = address ? strtoull(address, NULL, 16) : 0;
	char *name;

	if (!*line)
		return NULL;
	if (!size || !start)
		return tcsi_error(TCS_ERROR_FORMAT,
				  "%s: line %zu does not give a module's size and address; copy "
				  "/proc/modules as root, with kernel.kptr_restrict below 2",
				  finder->modules_path, number);
	if (asprintf(&name, "[%.*s]", length, line) < 0 ||
	    !add_code(list, CODE_MODULE, tcsi_intern(&finder->names, name), start, size))
		return tcsi_error_memory();
	return NULL;
}

static struct tcs_error *add_modules_file(struct finder *finder, struct code_list *list)
{
	char *text, *line;
	struct tcs_error *error = tcsi_text_read(finder->modules_path, &text, NULL);
	char *rest = text;

	for (size_t number = 1; !error && (line = strsep(&rest, "\n")); number++)
		error = add_module_line(finder, line + strspn(line, " \t"), number, list);
	free(text);
	return error;
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct wanted_code *)left)->start,
		       ((const struct wanted_code *)right)->start);
}

struct tcs_error *tcsi_finder_list_code(struct finder *finder, bool modules, struct code_list *list)
{
	struct tcs_error *error =
		modules && finder->modules_path ? add_modules_file(finder, list) : NULL;
	struct wanted_code *maps;

	if (!error && finder->kernel && !add_symbols(finder, modules, list))
		error = tcsi_error_memory();
	if (error || !list->maps.count)
		return error;
	maps = list->maps.items;
	qsort(maps, list->maps.count, sizeof(*maps), compare_starts);
	/* A module's size takes in its data, which since Linux 6.4 lies elsewhere. */
	for (size_t i = 1; i < list->maps.count; i++)
		maps[i - 1].end = MIN(maps[i - 1].end, maps[i].start);
	return NULL;
}
