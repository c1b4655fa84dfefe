// SPDX-License-Identifier: BSD-3-Clause
/* The list of the functions' entries, each of which calls ftrace_caller while it is traced. */
#include "image/kernel/patch_reader.h"

#include "image/instructions/isa.h"

#define A64_MOV_X9_X30 UINT32_C(0xaa1e03e9)

static uint32_t word_at(const struct patch_reader *reader, uint64_t address)
{
	uint32_t word = 0;

	tcsi_code_word(reader->image, address, &word);
	return word;
}

static bool has_two_nops(const struct patch_reader *reader, uint64_t address)
{
	return word_at(reader, address) == A64_NOP && word_at(reader, address + 4) == A64_NOP;
}

/* Where a function's two NOPs are, if the list points at room for a pointer before the function. */
static uint64_t after_pointer(const struct patch_reader *reader, uint64_t address)
{
	return address + (word_at(reader, address + 8) == A64_BTI_C ? 12 : 8);
}

static bool is_listed_code(const struct patch_reader *reader, uint64_t address)
{
	uint32_t word;

	return tcsi_code_word(reader->image, address, &word);
}

/* One entry cannot tell, since a function may begin with NOPs of its own. */
static bool has_pointers(const struct patch_reader *reader, const struct linked_table *list)
{
	for (size_t at = 0; at < list->size; at += 8) {
		uint64_t address = tcsi_linked_pointer(list, at);

		if (is_listed_code(reader, address) &&
		    !has_two_nops(reader, after_pointer(reader, address)))
			return false;
	}
	return true;
}

static void add_site(struct patch_reader *reader, enum patch_cause cause, uint64_t address,
		     uint32_t word)
{
	tcsi_patch_add(
		reader,
		(struct patch_site){
			.address = address,
			.word = word,
			.variable = cause == PATCH_TRACER ? reader->table->variable_count++ : 0,
			.cause = (uint8_t)cause,
			.when = true,
		});
	reader->table->entry_count++;
}

/* At boot, the first of two NOPs comes to keep the return address, or a call of _mcount goes. */
static bool add_entry(struct patch_reader *reader, uint64_t address, uint64_t caller)
{
	uint32_t word = word_at(reader, address);

	if (has_two_nops(reader, address) &&
	    !tcsi_elf_section(reader->image->code, "__mcount_loc")) {
		add_site(reader, PATCH_ALWAYS, address, A64_MOV_X9_X30);
		address += 4;
	} else if (word == A64_NOP || tcsi_a64_classify(word, 0, false).branch == TCS_BRANCH_CALL) {
		add_site(reader, PATCH_ALWAYS, address, A64_NOP);
	} else {
		return false;
	}
	if (caller)
		add_site(reader, PATCH_TRACER, address, a64_branch(address, caller, true));
	return true;
}

/* Unless each function has a pointer to its tracer, ftrace_caller is given a call of the tracer. */
static void add_tracers(struct patch_reader *reader)
{
	const uint64_t *symbols = reader->symbols;
	uint64_t call = symbols[LANDMARK_FTRACE_CALL];
	struct patch_table *table = reader->table;

	table->plain_tracers[0] = table->variable_count;
	for (size_t i = LANDMARK_FIRST_TRACER; i < LANDMARK_COUNT; i++) {
		if (i == LANDMARK_FIRST_ANY_TRACER)
			table->plain_tracers[1] = table->variable_count;
		if (symbols[i])
			add_site(reader, PATCH_TRACER, call, a64_branch(call, symbols[i], true));
	}
	if (symbols[LANDMARK_FTRACE_REGS_CALLER])
		table->unsure_tracer = symbols[LANDMARK_FTRACE_CALLER];
}

static bool find_list(const struct patch_reader *reader, struct linked_table *list)
{
	const struct tcs_image *image = reader->image;

	if (image->code->header.e_type != ET_REL)
		return tcsi_linked_between(image, reader->symbols[LANDMARK_FTRACE_TABLE],
					   reader->symbols[LANDMARK_FTRACE_TABLE_END], list);
	return tcsi_linked_section(image,
				   tcsi_elf_section(image->code, "__mcount_loc")
					   ? "__mcount_loc"
					   : "__patchable_function_entries",
				   list);
}

bool tcsi_read_ftrace_entries(struct patch_reader *reader)
{
	const struct module_links *links = reader->image->links;
	uint64_t caller = links ? links->ftrace_caller : reader->symbols[LANDMARK_FTRACE_CALLER];
	struct linked_table list;
	bool understood, pointers;

	if (!find_list(reader, &list)) {
		reader->out_of_memory = true;
		return true;
	}
	understood = list.size % 8 == 0;
	pointers = understood && has_pointers(reader, &list);
	for (size_t at = 0; understood && at < list.size; at += 8) {
		uint64_t address = tcsi_linked_pointer(&list, at);

		/* The linker leaves zeros for the functions that it discarded. */
		if (is_listed_code(reader, address))
			understood = add_entry(reader,
					       pointers ? after_pointer(reader, address) : address,
					       caller);
		else
			understood = !address || tcsi_is_unplaced(reader->image, address);
	}
	if (understood && is_listed_code(reader, reader->symbols[LANDMARK_FTRACE_CALL]) && !links)
		add_tracers(reader);
	tcsi_linked_clear(&list);
	return understood;
}
