// SPDX-License-Identifier: BSD-3-Clause
/* Reads the jump tables that GCC and Clang make for a switch. */
#include <stdlib.h>

#include "coverage/body.h"
#include "image/image_private.h"

struct direct_jump {
	uint64_t target;
	uint32_t from;
};

struct search_state {
	uint32_t search; /* the last that came here */
	uint32_t table; /* a jump whose table leads here, plus one */
};

struct reader {
	struct body *body;
	struct tcs_image *image;
	ARRAY(struct direct_jump) jumps; /* by target */
	struct search_state *states; /* for each instruction */
	uint32_t *queue;
	uint32_t queued, search;
};

/* A target is `base`, plus an entry shifted left. */
struct jump_table {
	uint64_t address;
	uint64_t base;
	uint64_t entries; /* 0 for a table in the code, which ends where that goes on */
	unsigned entry_size; /* 0 if the table cannot be read */
	unsigned shift;
	bool is_signed;
};

typedef bool instruction_test(const struct body_instruction *instruction, unsigned reg);

static void enqueue(struct reader *reader, uint32_t index)
{
	if (reader->states[index].search != reader->search)
		reader->queue[reader->queued++] = index;
	reader->states[index].search = reader->search;
}

static void enqueue_predecessors(struct reader *reader, uint32_t index)
{
	const struct body_instruction *at = &reader->body->code.items[index];

	if (index && falls_through(&at[-1].flow))
		enqueue(reader, index - 1);
	for (size_t i = at->jumped_to ? COUNT_UP_TO(&reader->jumps, at->address) : 0;
	     i && reader->jumps.items[i - 1].target == at->address; i--)
		enqueue(reader, reader->jumps.items[i - 1].from);
	if (reader->states[index].table)
		enqueue(reader, reader->states[index].table - 1);
}

/* The nearest instruction that passes a test, on any path that leads to `from`. */
static const struct body_instruction *find_before(struct reader *reader,
						  const struct body_instruction *from,
						  instruction_test *test, unsigned reg)
{
	const struct body_instruction *code = reader->body->code.items;

	reader->search++;
	reader->queued = 0;
	enqueue_predecessors(reader, (uint32_t)(from - code));
	for (uint32_t i = 0; i < reader->queued; i++) {
		if (test(&code[reader->queue[i]], reg))
			return &code[reader->queue[i]];
		enqueue_predecessors(reader, reader->queue[i]);
	}
	return NULL;
}

/* Of A64's data processing and integer loads. */
static bool writes(const struct body_instruction *instruction, unsigned reg)
{
	uint32_t word = encoding_of(instruction);

	return (word & 31) == reg && !a64_is_conditional_compare(word) &&
	       ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000 ||
		(word & 0x0e400000) == 0x08400000 || (word & 0x3e800000) == 0x38800000);
}

static bool writes_or_forks(const struct body_instruction *instruction, unsigned reg)
{
	return is_conditional_branch(&instruction->flow) || writes(instruction, reg);
}

static bool forks(const struct body_instruction *instruction, unsigned reg)
{
	(void)reg;
	return is_conditional_branch(&instruction->flow);
}

static bool sets_flags(const struct body_instruction *instruction, unsigned reg)
{
	(void)reg;
	return tcsi_sets_flags(instruction);
}

/* What wrote the register that `user` names at bit `field`. */
static const struct body_instruction *writer_of(struct reader *reader,
						const struct body_instruction *user, unsigned field)
{
	return find_before(reader, user, writes, encoding_of(user) >> field & 31);
}

static bool matches(const struct body_instruction *instruction, uint32_t mask, uint32_t value)
{
	return instruction && (encoding_of(instruction) & mask) == value;
}

/* What an ADR gives, or an ADD after an ADRP; else 0. */
static uint64_t address_from(struct reader *reader, const struct body_instruction *writer)
{
	bool adds = matches(writer, 0xffc00000, 0x91000000);
	const struct body_instruction *start = adds ? writer_of(reader, writer, 5) : writer;
	uint64_t distance;

	if (!matches(start, A64_ADRP_MASK, adds ? A64_ADRP : 0x10000000))
		return 0;
	distance = sign_extend(encoding_of(start) >> 5, 19) << 2 | (encoding_of(start) >> 29 & 3);
	if (!adds)
		return start->address + distance;
	return (start->address & ~UINT64_C(0xfff)) + (distance << 12) +
	       (encoding_of(writer) >> 10 & 0xfff);
}

/* From the check of the index's range, or else the mask that makes one needless; or 0. */
static uint64_t a64_entries(struct reader *reader, const struct body_instruction *load)
{
	const struct body_instruction *check = find_before(reader, load, forks, 0), *other;
	bool inclusive = matches(check, 0xff00000e, 0x54000008); /* B.HI, B.LS */

	if (inclusive || matches(check, 0xff00000e, 0x54000002)) { /* B.HS, B.LO */
		other = find_before(reader, check, sets_flags, 0);
		if (matches(other, 0x7fc00000, 0x71000000)) /* CMP */
			return (encoding_of(other) >> 10 & 0xfff) + inclusive;
	}
	other = find_before(reader, load, writes_or_forks, encoding_of(load) >> 16 & 31);
	if (matches(other, 0x7fbfe000, 0x12000000)) /* AND with up to eight low bits */
		return UINT64_C(2) << (encoding_of(other) >> 10 & 7);
	return 0;
}

/* A load with an index, an ADD and a BR. */
static bool a64_table(struct reader *reader, const struct body_instruction *jump,
		      struct jump_table *table)
{
	const struct body_instruction *sum, *load;
	bool extends;

	sum = matches(jump, 0xfffffc1f, 0xd61f0000) ? writer_of(reader, jump, 5) : NULL;
	load = matches(sum, 0xffc00000, 0x8b000000) ? writer_of(reader, sum, 16) : NULL;
	if (!matches(load, 0x3f200c00, 0x38200800))
		return false;
	extends = encoding_of(sum) >> 21 & 1;
	table->shift = encoding_of(sum) >> 10 & 7;
	table->is_signed = encoding_of(load) >> 23 & 1 || (extends && encoding_of(sum) >> 15 & 1);
	table->base = address_from(reader, writer_of(reader, sum, 5));
	table->address = address_from(reader, writer_of(reader, load, 5));
	table->entries = a64_entries(reader, load);
	/* A module's file has no addresses in its ADRPs yet. */
	if (table->base && table->address && table->entries &&
	    !(reader->image->code && reader->image->code->header.e_type == ET_REL))
		table->entry_size = 1U << (encoding_of(load) >> 30);
	return true;
}

/* Its table is a list of branches. */
static bool adds_index_to_pc(const struct body_instruction *jump)
{
	return jump->isa == TCS_ISA_A32 && matches(jump, 0x0ffffff0, 0x008ff100);
}

static bool a32_table(const struct body_instruction *jump, struct jump_table *table)
{
	/* GCC puts the branch to the default case in between. */
	table->address = jump->address + (jump->flow.conditional ? 8 : 4);
	table->entry_size = 4;
	if (matches(jump, 0x0ff0fff0, 0x0080f000)) /* ADD PC, Rn, Rm */
		table->base = table->address;
	return table->base || matches(jump, 0x0ff0fff0, 0x0790f100); /* LDR PC, [Rn, Rm, LSL #2] */
}

static bool t32_table(const struct body *body, const struct body_instruction *jump,
		      struct jump_table *table)
{
	uint64_t next = jump->address + jump->size, aligned = (next + 3) & ~UINT64_C(3);

	if (matches(jump, 0xffffffe0, 0xe8dff000)) /* TBB, TBH */
		*table = (struct jump_table){ .address = next,
					      .base = next,
					      .entry_size = 1U << (encoding_of(jump) >> 4 & 1),
					      .shift = 1 };
	else if (matches(jump, 0xfff0fff0, 0xf850f020)) /* LDR PC, [Rn, Rm, LSL #2] */
		*table = (struct jump_table){ .address = aligned, .entry_size = 4 };
	else if (jump - body->code.items >= 2 && matches(jump - 2, 0xfff00ff0, 0xf8500020) &&
		 matches(jump - 1, 0xffffff00, 0x4400)) /* such a load, ADD, BX */
		*table =
			(struct jump_table){ .address = aligned, .base = aligned, .entry_size = 4 };
	/* Armv6-M has many ways to an ADD or MOV to the PC, and none is read. */
	return table->entry_size || matches(jump, 0xfffffd87, 0x4487);
}

/* NULL if the entry is not there, or leads to no instruction of the function. */
static struct body_instruction *target_of(const struct reader *reader,
					  const struct jump_table *table, uint64_t at,
					  uint64_t *address)
{
	const struct tcs_image *image = reader->image;
	const struct image_segment *segment = tcsi_image_segment_at(image, at);
	struct cursor bytes = { 0 };
	uint64_t entry;

	if (segment)
		bytes = (struct cursor){ segment->bytes + (at - segment->address),
					 segment->bytes + segment->size, false };
	else if (image->code)
		bytes = tcsi_elf_bytes_at(image->code, at, table->entry_size);
	entry = image->code ? tcsi_elf_number(image->code, &bytes, table->entry_size)
			    : cursor_number(&bytes, table->entry_size);
	if (table->is_signed && table->entry_size < 8)
		entry = sign_extend(entry, 8 * table->entry_size);
	*address = table->base + (entry << table->shift);
	if (!table->entries)
		*address &= UINT32_C(0xfffffffe);
	return bytes.overrun ? NULL : tcsi_body_at(reader->body, *address);
}

static bool add_case(struct reader *reader, const struct body_instruction *entered, uint64_t target)
{
	return ARRAY_PUSH(
		&reader->body->cases,
		(struct body_case){ .target = target,
				    .entered = (uint32_t)(entered - reader->body->code.items) });
}

static bool read_sized(struct reader *reader, const struct jump_table *table)
{
	size_t before = reader->body->cases.count;

	for (uint64_t i = 0, address; i < table->entries; i++) {
		const struct body_instruction *target =
			target_of(reader, table, table->address + i * table->entry_size, &address);

		if (target && !add_case(reader, target, address))
			return false;
		/* Clang points the entries that cannot be used at the function's end. */
		if (!target && address != reader->body->function->end) {
			reader->body->cases.count = before;
			break;
		}
	}
	return true;
}

static bool read_in_code(struct reader *reader, const struct jump_table *table)
{
	uint64_t end = reader->body->function->end, address;

	for (uint64_t at = table->address; at < end; at += table->entry_size) {
		const struct body_instruction *here = tcsi_body_at(reader->body, at);
		const struct body_instruction *target = target_of(reader, table, at, &address);

		if (!target || (here && here->jumped_to) ||
		    (address >= table->address && address <= at))
			break;
		if (!add_case(reader, target, address))
			return false;
		if (address > at)
			end = MIN(end, address);
	}
	return true;
}

static bool read_branches(struct reader *reader, const struct body_instruction *jump)
{
	const struct body_instruction *end = reader->body->code.items + reader->body->code.count;

	for (const struct body_instruction *entry = tcsi_body_at(reader->body, jump->address + 8);
	     entry && entry < end && !entry->jumped_to && matches(entry, 0xff000000, 0xea000000);
	     entry++)
		if (!add_case(reader, entry, entry->flow.target))
			return false;
	return true;
}

static int compare_cases(const void *left, const void *right)
{
	const struct body_case *a = left, *b = right;

	return FIRST_ORDER(COMPARE(a->target, b->target), COMPARE(a->entered, b->entered));
}

static void drop_repeats(struct body *body, struct body_instruction *jump)
{
	struct body_case *cases = body->cases.items + jump->first_case;
	size_t count = body->cases.count - jump->first_case;

	qsort(cases, count, sizeof(*cases), compare_cases);
	for (size_t i = 0; i < count; i++)
		if (!i || cases[i].entered != cases[jump->case_count - 1].entered)
			cases[jump->case_count++] = cases[i];
	body->cases.count = jump->first_case + jump->case_count;
}

static bool read_table(struct reader *reader, struct body_instruction *jump)
{
	struct body *body = reader->body;
	struct jump_table table = { 0 };
	bool ok = true;

	jump->first_case = (uint32_t)body->cases.count;
	if (adds_index_to_pc(jump))
		ok = read_branches(reader, jump);
	else if (!(jump->isa == TCS_ISA_A64   ? a64_table(reader, jump, &table)
		   : jump->isa == TCS_ISA_A32 ? a32_table(jump, &table)
					      : t32_table(body, jump, &table)))
		return true;
	if (table.entry_size)
		ok = table.entries ? read_sized(reader, &table) : read_in_code(reader, &table);
	jump->hides = body->cases.count == jump->first_case;
	if (!jump->hides)
		drop_repeats(body, jump);
	for (size_t i = jump->first_case; i < body->cases.count; i++)
		reader->states[body->cases.items[i].entered].table =
			(uint32_t)(jump - body->code.items) + 1;
	return ok;
}

static bool read_tables(struct reader *reader)
{
	struct body_instruction *code = reader->body->code.items;

	for (uint32_t i = 0; i < reader->body->code.count; i++)
		if (code[i].flow.branch == TCS_BRANCH_JUMP &&
		    !ARRAY_PUSH(&reader->jumps, (struct direct_jump){ code[i].flow.target, i }))
			return false;
	SORT_BY_ADDRESS(&reader->jumps);
	for (size_t i = 0; i < reader->body->code.count; i++)
		if (code[i].flow.branch == TCS_BRANCH_INDIRECT_JUMP &&
		    !read_table(reader, &code[i]))
			return false;
	return true;
}

/* For Armv6-M at -Os, GCC calls a helper that returns past the table which follows the call. */
static void find_helper_calls(struct body *body, struct tcs_image *image)
{
	for (size_t i = 1; i < body->code.count; i++) {
		struct body_instruction *call = &body->code.items[i - 1];
		const struct tcs_function *callee;

		if (call->isa != TCS_ISA_T32 || call->flow.branch != TCS_BRANCH_CALL ||
		    call[1].address == call->address + call->size)
			continue;
		callee = tcsi_image_function(image, call->flow.target, false);
		call->hides |= callee && starts_with(callee->name, "__gnu_thumb1_case_");
	}
}

bool tcsi_body_read_tables(struct body *body, struct tcs_image *image)
{
	struct reader reader = { .body = body, .image = image };
	bool ok;

	find_helper_calls(body, image);
	if (!body->has_table)
		return true;
	reader.states = calloc(body->code.count, sizeof(*reader.states));
	reader.queue = calloc(body->code.count, sizeof(*reader.queue));
	ok = reader.states && reader.queue && read_tables(&reader);
	free(reader.states);
	free(reader.queue);
	free(reader.jumps.items);
	for (size_t i = 0; i < body->cases.count; i++)
		body->code.items[body->cases.items[i].entered].jumped_to = true;
	return ok;
}
