// SPDX-License-Identifier: BSD-3-Clause
/* Lists a function's instructions. Whatever ran is code, whatever the symbols say. */
#include "coverage/body.h"

#include <stdlib.h>

#include "image/image_private.h"
#include "image/instructions/outline.h"
#include "image/kernel/patched.h"

struct sweep {
	struct body *body;
	struct binary *object;
	struct image_segment segment; /* with the patched bytes */
	const struct patch_table *patches; /* may be NULL */
	struct table literals; /* addresses that unmarked code loads from */
	size_t next_level;
	unsigned it_state;
};

enum tcs_isa tcsi_object_isa(const struct binary *object, uint64_t address)
{
	const struct tcs_image *image = object->image;
	size_t index;

	if (image->machine == IMAGE_MACHINE_AARCH64)
		return TCS_ISA_A64;
	index = COUNT_UP_TO(&object->levels, address);
	if (index && (index == object->levels.count || object->levels.items[index - 1].count))
		index--;
	if (index < object->levels.count)
		return object->levels.items[index].isa;
	if (!image->code)
		return TCS_ISA_A64;
	return image->code->header.e_entry & 1 ? TCS_ISA_T32 : TCS_ISA_A32;
}

static void follow_it_block(struct sweep *sweep, struct body_instruction *instruction)
{
	unsigned state = sweep->it_state, half = load16(instruction->bytes);

	if (state & 15) {
		instruction->condition = (int8_t)(state >> 4);
		instruction->flow.conditional |= instruction->condition < ALWAYS;
		sweep->it_state = state & 7 ? (state & 0xe0) | (state << 1 & 0x1f) : 0;
	} else if (half >> 8 == 0xbf) {
		sweep->it_state = half & 0xff;
	}
}

/* Stripped code has no mapping symbols, but its literal pools show in the loads from them. */
static bool note_literal(struct sweep *sweep, const struct body_instruction *instruction)
{
	struct literal literal =
		tcsi_literal_of(instruction->isa, encoding_of(instruction), instruction->address);

	for (; literal.size >= 4; literal.size -= 4, literal.address += 4)
		if (!tcsi_table_get(&sweep->literals, &literal.address))
			return false;
	return true;
}

static bool looks_like_data(const struct sweep *sweep, const struct body_instruction *instruction)
{
	uint64_t word_address = instruction->address & ~UINT64_C(3);

	if (instruction->isa == TCS_ISA_A64 && a64_is_data(encoding_of(instruction)))
		return true;
	return tcsi_table_find(&sweep->literals, &word_address);
}

static struct level level_at(struct sweep *sweep, uint64_t address, uint64_t *end)
{
	const struct binary *object = sweep->object;
	const struct level *levels = object->levels.items;

	while (sweep->next_level < object->levels.count &&
	       levels[sweep->next_level].start <= address)
		sweep->next_level++;
	if (sweep->next_level < object->levels.count)
		*end = MIN(*end, levels[sweep->next_level].start);
	return sweep->next_level ? levels[sweep->next_level - 1] : (struct level){ 0 };
}

/* Until now, `taken` is how often its condition failed. */
static void settle_outcomes(const struct binary *object, struct body_instruction *instruction)
{
	instruction->has_outcomes = object->outcomes_traced && !object->outcomes_untraced &&
				    tcsi_condition_code(instruction) < ALWAYS;
	instruction->passed =
		instruction->has_outcomes ? instruction->count - instruction->taken : 0;
	instruction->taken = 0;
}

/* Fills in the rest, once it is known to be code. Only the last of a level can have been taken. */
static void describe(struct sweep *sweep, struct body_instruction *new, bool may_be_last)
{
	const struct patch_table *patches = sweep->patches;
	const struct taken_branch *taken =
		may_be_last && new->count ? tcsi_table_find(&sweep->object->taken, &new->address)
					  : NULL;

	new->flow = tcsi_classify(new->isa, new->bytes, new->address, false);
	new->taken = taken ? MIN(taken->count, new->count) : 0;
	new->is_site = patches &&first_site_from(patches, new->address) !=
		       first_site_from(patches, new->address + new->size);
	if (new->isa == TCS_ISA_T32)
		follow_it_block(sweep, new);
	if (!branch_can_leave(new->flow.branch))
		settle_outcomes(sweep->object, new);
}

/* Reads from `*address`, for as far as one count and one mapping symbol hold. */
static bool read_stretch(struct sweep *sweep, struct code_mark mark, uint64_t *address)
{
	struct body *body = sweep->body;
	uint64_t end = MIN(mark.end, body->function->end), at = *address;
	struct level level = level_at(sweep, at, &end);
	bool unmarked = mark.kind == MARK_NONE;
	struct body_instruction blank = { .count = level.count,
					  .isa = (enum tcs_isa)mark.kind,
					  .condition = -1 };
	unsigned shortest;

	*address = end;
	if (mark.kind == MARK_DATA && !level.count) {
		sweep->it_state = 0;
		return true;
	}
	if (level.count || unmarked)
		blank.isa = level.count ? level.isa : tcsi_object_isa(sweep->object, at);
	shortest = blank.isa == TCS_ISA_T32 ? 2 : 4;
	at += -at & (shortest - 1);
	end = MIN(end, sweep->segment.address + sweep->segment.size);
	while (at < end && end - at >= shortest && at >= sweep->segment.address) {
		struct body_instruction *new;

		if (!ARRAY_RESERVE(&body->code, 1))
			return false;
		new = &body->code.items[body->code.count];
		*new = blank;
		new->address = at;
		new->bytes = sweep->segment.bytes + (at - sweep->segment.address);
		new->size = (uint8_t)(blank.isa == TCS_ISA_T32 ? t32_size(load16(new->bytes)) : 4);
		if (new->size > end - at)
			break;
		if (unmarked && !new->count && looks_like_data(sweep, new)) {
			at += shortest;
			continue;
		}
		at += new->size;
		if (!new->count &&
		    sweep->patches &&tcsi_is_replacement(sweep->patches, new->address))
			continue;
		describe(sweep, new, end - new->address <= 4);
		if (unmarked && !note_literal(sweep, new))
			return false;
		body->code.count++;
		body->ran |= new->count != 0;
	}
	return true;
}

struct body_instruction *tcsi_body_at(const struct body *body, uint64_t address)
{
	uint64_t guess = body->code.count ? (address - body->code.items->address) / 4 : 0;
	size_t count;

	if (guess < body->code.count && body->code.items[guess].address == address)
		return &body->code.items[guess];
	count = COUNT_UP_TO(&body->code, address);
	return count && body->code.items[count - 1].address == address
		       ? &body->code.items[count - 1]
		       : NULL;
}

static void find_targets_and_rows(struct body *body)
{
	const struct source_row *rows = body->rows.items;
	size_t next = 0;

	for (size_t i = 0; i < body->code.count; i++) {
		struct body_instruction *instruction = &body->code.items[i], *target = NULL;
		uint64_t address = instruction->address;

		if (instruction->flow.branch == TCS_BRANCH_JUMP)
			target = tcsi_body_at(body, instruction->flow.target);
		if (target)
			target->jumped_to = true;
		body->has_table |= instruction->flow.branch == TCS_BRANCH_INDIRECT_JUMP;
		for (; next < body->rows.count && rows[next].end <= address; next++)
			if (rows[next].start == address && !instruction->mark_count++)
				instruction->first_mark = (uint32_t)next;
		if (next < body->rows.count && rows[next].start <= address && rows[next].file)
			instruction->row = &rows[next];
	}
}

/* NOPs, and what linkers put between sections. */
static bool is_filler(const struct body_instruction *instruction)
{
	static const uint32_t nops[][4] = {
		[TCS_ISA_A32] = { 0xe320f000, 0xe1a00000, 0xd4d4d4d4 },
		[TCS_ISA_T32] = { 0xbf00, 0x46c0, 0xf3af8000, 0xd4d4 },
	};
	uint32_t word = encoding_of(instruction);

	if (instruction->isa == TCS_ISA_A64)
		return a64_is_filler(word);
	for (size_t i = 0; word && i < COUNT_OF(nops[0]); i++)
		if (word == nops[instruction->isa][i])
			return true;
	return !word;
}

/* Without optimisation, GCC gives `break` a NOP of its own, which a jump table may lead to. */
static bool may_be_padding(const struct body *body, const struct body_instruction *instruction)
{
	const struct source_row *row = instruction->row;

	return !instruction->count && !instruction->jumped_to && !instruction->is_site &&
	       is_filler(instruction) &&
	       !(body->has_table && row && row->statement && row->start == instruction->address);
}

/* Padding is filler that nothing falls into, or that falls into nothing. */
static void drop_padding(struct body *body)
{
	struct body_instruction *code = body->code.items;
	size_t kept = 0, count = body->code.count;

	for (size_t i = 0, end; i < count; i = end) {
		const struct body_instruction *before = kept ? &code[kept - 1] : NULL;
		bool entered = before ? (falls_through(&before->flow) || before->is_site) &&
						before->address + before->size == code[i].address
				      : body->function->origin != TCS_FUNCTION_GUESS;
		bool leads_on = true;

		end = i + 1;
		if (may_be_padding(body, &code[i])) {
			while ((leads_on = end < count &&
					   code[end].address ==
						   code[end - 1].address + code[end - 1].size) &&
			       may_be_padding(body, &code[end]))
				end++;
			if (!entered || !leads_on)
				continue;
		}
		if (kept != i)
			memmove(&code[kept], &code[i], (end - i) * sizeof(*code));
		kept += end - i;
	}
	body->code.count = kept;
}

static bool ends_block(const struct body_instruction *instruction)
{
	return branch_can_leave(instruction->flow.branch) &&
	       !branch_is_call(instruction->flow.branch);
}

static bool cut_into_blocks(struct body *body)
{
	struct body_instruction *code = body->code.items;

	for (uint32_t i = 0; i < body->code.count; i++) {
		if ((!i || code[i].jumped_to || ends_block(&code[i - 1]) ||
		     code[i - 1].address + code[i - 1].size != code[i].address) &&
		    !ARRAY_PUSH(&body->blocks, (struct body_block){ .first = i,
								    .fall.to = NO_BLOCK,
								    .jump.to = NO_BLOCK }))
			return false;
		code[i].block = (uint32_t)body->blocks.count - 1;
		body->blocks.items[code[i].block].end = i + 1;
	}
	return true;
}

static bool link_blocks(struct body *body)
{
	struct body_block *blocks;

	if (!cut_into_blocks(body))
		return false;
	blocks = body->blocks.items;
	for (size_t i = 0; i < body->blocks.count; i++) {
		const struct body_instruction *last = &body->code.items[blocks[i].end - 1];
		const struct body_instruction *target =
			last->flow.branch == TCS_BRANCH_JUMP ? tcsi_body_at(body, last->flow.target)
							     : NULL;

		if (!target)
			continue;
		blocks[i].jump = (struct block_edge){ target->block, last->taken };
		blocks[target->block].jumps_in += last->taken;
	}
	for (uint32_t i = 1; i < body->blocks.count; i++) {
		const struct body_instruction *first = &body->code.items[blocks[i].first];
		const struct body_instruction *last = first - 1;
		uint64_t left = last->count - (branch_is_call(last->flow.branch) ? 0 : last->taken);
		uint64_t arrived = first->count - MIN(first->count, blocks[i].jumps_in);

		/* A call need not return. */
		if (falls_through(&last->flow) && last->address + last->size == first->address)
			blocks[i - 1].fall = (struct block_edge){ i, MIN(left, arrived) };
	}
	return true;
}

bool tcsi_body_begin(struct body *body, const struct binary *object,
		     const struct tcs_function *function)
{
	body->function = function;
	body->code.count = body->blocks.count = body->cases.count = body->rows.count = 0;
	body->ran = body->has_table = false;
	return !object->has_lines ||
	       tcsi_image_rows(object->image, function->start, function->end, &body->rows);
}

bool tcsi_body_read_code(struct body *body, struct binary *object, const struct code_marks *marks)
{
	const struct tcs_function *function = body->function;
	const struct image_segment *segment = tcsi_image_segment_at(object->image, function->start);
	struct sweep sweep = {
		.body = body,
		.object = object,
		.segment = { segment->address, segment->size,
			     .bytes = tcsi_patched_bytes(object->text, segment) },
		.patches = object->text ? object->text->table : NULL,
		.literals = TABLE_OF(uint64_t, uint64_t),
		.next_level = COUNT_UP_TO(&object->levels, function->start),
	};
	bool is_code = tcsi_image_is_code(object->image, function->start), ok = true;

	for (uint64_t address = function->start; ok && address < function->end;) {
		struct code_mark mark = tcsi_code_mark_at(marks, address);

		if (!is_code)
			mark.kind = MARK_DATA;
		ok = read_stretch(&sweep, mark, &address);
	}
	tcsi_table_clear(&sweep.literals);
	if (!ok || !body->code.count)
		return ok;
	find_targets_and_rows(body);
	drop_padding(body);
	tcsi_body_find_hidden(body);
	return !body->code.count || (tcsi_body_read_tables(body, object->image) &&
				     link_blocks(body) && tcsi_body_count_cases(body));
}

/* Each run of the first instruction that ran is another call, unless a loop can lead back to it. */
uint64_t tcsi_body_untraced_entries(const struct body *body)
{
	const struct body_instruction *first = body->code.items, *end = first + body->code.count;

	while (!first->count)
		first++;
	/* A call may return many times, as setjmp() does. */
	if (body->has_table || (first != body->code.items && branch_is_call(first[-1].flow.branch)))
		return 0;
	/* So may a jump out of the function, if that is to its cold part. */
	for (const struct body_instruction *later = first; later < end; later++)
		if (later->flow.branch == TCS_BRANCH_JUMP &&
		    (later->flow.target <= first->address ||
		     !tcsi_body_at(body, later->flow.target)))
			return 0;
	return first->count;
}

void tcsi_body_clear(struct body *body)
{
	free(body->code.items);
	free(body->blocks.items);
	free(body->cases.items);
	free(body->rows.items);
}
