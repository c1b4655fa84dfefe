// SPDX-License-Identifier: BSD-3-Clause
#include "patches/kernel_code.h"

#include <stdlib.h>

#include "code/walk.h"
#include "image/instructions/isa.h"

#define A64_BRK_MASK UINT32_C(0xffe0001f)
#define A64_BRK UINT32_C(0xd4200000)

const struct kernel_file *tcsi_kernel_file_of(const struct kernel_code *code,
					      const struct tcs_mapping *mapping)
{
	for (size_t i = 0; is_file_code(mapping->image, mapping->bytes) && i < code->files.count;
	     i++)
		if (code->files.items[i].image == mapping->image)
			return &code->files.items[i];
	return NULL;
}

static bool add_files(struct kernel_code *code, bool modules)
{
	for (size_t i = 0; i < code->space->mappings.count; i++) {
		const struct tcs_mapping *mapping = &code->space->mappings.items[i].public;
		struct kernel_file file = { mapping->image, NULL, code->variable_count, 0 };

		if (!tcsi_has_patches(file.image) || (file.image->links != NULL) != modules ||
		    !is_file_code(file.image, mapping->bytes) || tcsi_kernel_file_of(code, mapping))
			continue;
		file.table = tcsi_patch_table(file.image);
		if (!file.table || !ARRAY_PUSH(&code->files, file))
			return false;
		code->variable_count += file.table->variable_count - CAPABILITY_LIMIT;
	}
	return true;
}

bool tcsi_kernel_code_init(struct kernel_code *code, const struct space *space)
{
	*code = (struct kernel_code){ .space = space,
				      .variable_count = CAPABILITY_LIMIT,
				      .straight = TABLE_OF(struct straight_code, uint64_t) };
	if (!add_files(code, false) || !add_files(code, true))
		return false;
	code->first_changing = code->variable_count;
	for (size_t i = 0; i < code->files.count; i++) {
		code->files.items[i].first_entry = code->variable_count;
		code->variable_count += code->files.items[i].table->entry_count;
	}
	return true;
}

void tcsi_kernel_code_clear(struct kernel_code *code)
{
	free(code->files.items);
	tcsi_table_clear(&code->straight);
}

/* Reads on within one mapping. False if it gets to the end of that. */
static bool read_mapping(const struct kernel_code *code, const struct tcs_mapping *mapping,
			 struct straight_code *straight)
{
	const struct kernel_file *file = tcsi_kernel_file_of(code, mapping);
	const struct patch_site *site = NULL, *end = NULL;

	if (file && file->table->sites.count) {
		site = file->table->sites.items +
		       first_site_from(file->table, straight->end - mapping->bias);
		end = file->table->sites.items + file->table->sites.count;
	}
	for (; mapping->end - straight->end >= 4; straight->end += 4) {
		straight->word = load32(mapping->bytes + (straight->end - mapping->start));
		for (straight->sites = site;
		     site != end && site->address <= straight->end - mapping->bias;)
			site++;
		if (site != straight->sites && straight->sites->steers) {
			straight->file = file;
			straight->site_count = (size_t)(site - straight->sites);
			return true;
		}
		if (a64_takes_atom(straight->word))
			return true;
		if (a64_is_data(straight->word) || (straight->word & A64_BRK_MASK) == A64_BRK ||
		    straight->end - straight->start > LONGEST_RANGE) {
			straight->ending = tcsi_walk_blank(code->space, straight->end)
						   ? STRAIGHT_TO_NOTHING
						   : STRAIGHT_TO_TRAP;
			return true;
		}
	}
	return false;
}

const struct straight_code *tcsi_straight_code(struct kernel_code *code, uint64_t address)
{
	struct straight_code *straight = tcsi_table_find(&code->straight, &address);
	const struct tcs_mapping *mapping;

	if (straight)
		return straight;
	straight = tcsi_table_get(&code->straight, &address);
	if (!straight)
		return NULL;
	straight->end = address;
	do {
		mapping = address % 4 ? NULL : tcsi_space_find(code->space, straight->end);
		if (!mapping || mapping->end - straight->end < 4) {
			straight->ending = STRAIGHT_TO_NOTHING;
			break;
		}
	} while (!read_mapping(code, mapping, straight));
	return straight;
}

bool tcsi_is_key_writer(const struct kernel_code *code, uint64_t address)
{
	const struct kernel_file *vmlinux = &code->files.items[0];
	const struct tcs_mapping *mapping;

	/* KASLR leaves the low bits alone, and they rule out nearly every call. */
	if (!vmlinux->table->key_writer || (address ^ vmlinux->table->key_writer) % SMALLEST_PAGE)
		return false;
	mapping = tcsi_space_find(code->space, address);
	return mapping && mapping->image == vmlinux->image &&
	       address - mapping->bias == vmlinux->table->key_writer;
}

/* NULL if there is no code there, or no symbol names it. */
static const struct tcs_function *named_function(const struct kernel_code *code, uint64_t address,
						 bool *starts)
{
	const struct tcs_mapping *mapping = tcsi_space_find(code->space, address);
	const struct tcs_function *function =
		mapping ? tcs_mapping_function(mapping, address) : NULL;

	*starts = function && function->start == address - mapping->bias;
	return function && function->origin == TCS_FUNCTION_SYMBOL ? function : NULL;
}

bool tcsi_switches_task(const struct kernel_code *code, uint64_t address)
{
	bool starts;
	const struct tcs_function *function = named_function(code, address, &starts);

	return function && strcmp(function->name, "cpu_switch_to") == 0;
}

bool tcsi_returns_freely(const struct kernel_code *code, uint64_t from, uint64_t to)
{
	static const char *const names[] = {
		"cpu_switch_to",
		"tramp_vectors",
		"__bp_harden_el1_vectors",
		"return_to_handler",
		"__kretprobe_trampoline",
		"kretprobe_trampoline",
		"_cpu_resume",
		"__guest_exit",
		"__guest_enter",
		"ftrace_stub_direct_tramp",
	};
	const uint64_t ends[] = { from, to };

	for (size_t i = 0; i < COUNT_OF(ends); i++) {
		bool starts;
		const struct tcs_function *function = named_function(code, ends[i], &starts);

		if (!function)
			return true;
		for (size_t j = 0; j < COUNT_OF(names); j++)
			if (strcmp(function->name, names[j]) == 0)
				return true;
	}
	return false;
}

static bool is_call(uint32_t word)
{
	return branch_is_call(tcsi_a64_classify(word, 0, false).branch);
}

bool tcsi_may_follow_call(const struct kernel_code *code, uint64_t address)
{
	const struct tcs_mapping *mapping = tcsi_space_find(code->space, address - 4);
	const struct kernel_file *file = mapping ? tcsi_kernel_file_of(code, mapping) : NULL;

	if (!mapping || mapping->end - (address - 4) < 4 ||
	    is_call(load32(mapping->bytes + (address - 4 - mapping->start))))
		return true;
	address -= 4 + mapping->bias;
	for (size_t i = file ? first_site_from(file->table, address) : 0;
	     file && i < file->table->sites.count && file->table->sites.items[i].address == address;
	     i++)
		if (is_call(file->table->sites.items[i].word))
			return true;
	return false;
}

/* Only what is plainly a return is ruled out: assembly code may branch anywhere else. */
bool tcsi_may_branch_to(const struct kernel_code *code, uint64_t from, uint64_t to, bool call)
{
	const struct tcs_function *function;
	bool starts, unused;

	if (!tcsi_may_follow_call(code, to))
		return true;
	function = named_function(code, to, &starts);
	return !function || starts || (!call && function == named_function(code, from, &unused));
}
