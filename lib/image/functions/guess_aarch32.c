// SPDX-License-Identifier: BSD-3-Clause
/*
 * Function starts in A32 and T32 code, which has literal pools and jump tables between its
 * instructions. One sweep steps over those, notes what each instruction refers to, and lists the
 * candidates: the places that the code before may not run into. The references then decide.
 */
#include "image/functions/guess.h"

#include <stdlib.h>

#include "image/functions/references.h"
#include "image/instructions/aarch32.h"
#include "image/instructions/outline.h"

/* In bytes. A word that leads further than this is no entry of a jump table. */
#define FURTHEST_CASE 0x20000
#define WITHIN_FUNCTION (REFERENCE_BRANCH | REFERENCE_JUMP)

struct candidate {
	uint64_t address;
	uint32_t callee; /* of the call before it, if that is direct */
	bool after_call, after_data;
	bool pushes; /* before its first branch */
	bool spanned; /* the function before it has a branch to a later address */
	bool after_goto; /* that function jumps to addresses which no instruction names */
};

enum flow {
	FLOW_GOES_ON,
	FLOW_CALLED,
	FLOW_ENDED,
	FLOW_IN_DATA,
};

struct sweep {
	struct references references;
	ARRAY(struct candidate) candidates;
	const struct image_segment *segment;
	uint64_t address, end;
	enum tcs_isa isa;
	enum flow flow;
	uint32_t callee;
	unsigned it_left; /* instructions that an IT still makes conditional */
	bool in_first_block; /* no branch has come since the last candidate */
	bool popped; /* since the last branch */
	bool jumped_indirectly; /* that is how the flow ended */
	uint32_t literals[16]; /* what each register was last loaded with */
	struct {
		uint64_t reach; /* the furthest target of its branches */
		bool has_frame;
		bool has_goto;
	} function;
};

static bool is_start(const struct references *references, const struct candidate *candidate)
{
	unsigned bits = tcsi_references_to(references, candidate->address);

	if (bits & REFERENCE_CALL)
		return true;
	if (bits & REFERENCE_BRANCH)
		return false;
	if (candidate->pushes || bits & REFERENCE_TAIL_CALL)
		return true;
	/* The labels of a computed goto have pointers too. A literal pool mostly ends a function.
	 */
	if (candidate->after_goto && (!candidate->after_data || candidate->spanned))
		return false;
	/* A number in the data can look like a pointer. */
	if (bits & REFERENCE_POINTER && !(candidate->after_call && candidate->spanned))
		return true;
	return !candidate->spanned && !(bits & REFERENCE_JUMP) &&
	       (!candidate->after_call ||
		tcsi_references_to(references, candidate->callee) & REFERENCE_LAST_CALL);
}

/* By what is known so far. Later references can still change the verdict on the candidate. */
static void begin_function_if_start(struct sweep *sweep)
{
	if (is_start(&sweep->references, &sweep->candidates.items[sweep->candidates.count - 1]))
		memset(&sweep->function, 0, sizeof(sweep->function));
}

static const uint8_t *bytes_at(const struct sweep *sweep, uint64_t address)
{
	return sweep->segment->bytes + (address - sweep->segment->address);
}

static bool has_bytes(const struct sweep *sweep, uint64_t address, unsigned size)
{
	return address >= sweep->segment->address && address <= sweep->end &&
	       sweep->end - address >= size;
}

static void note_data(struct sweep *sweep, uint64_t address, unsigned size)
{
	for (unsigned i = 0; i < size; i += 2)
		tcsi_refer_to(&sweep->references, address + i, REFERENCE_LOAD);
}

static void note_branch(struct sweep *sweep, uint64_t target, enum reference how)
{
	if (target >= sweep->end)
		return;
	tcsi_refer_to(&sweep->references, target, how);
	sweep->function.reach = MAX(sweep->function.reach, target);
}

/* A table has no stated length, but it ends where some branch or one of its entries leads. */
static bool may_be_entry(const struct sweep *sweep, uint64_t address, unsigned size)
{
	return has_bytes(sweep, address, size) &&
	       !(tcsi_references_to(&sweep->references, address) &
		 (WITHIN_FUNCTION | REFERENCE_LOAD));
}

static void read_short_table(struct sweep *sweep, uint64_t table, unsigned size)
{
	uint64_t at = table;

	for (; may_be_entry(sweep, at, size); at += size) {
		const uint8_t *entry = bytes_at(sweep, at);
		uint64_t target = table + 2 * (uint64_t)(size == 1 ? *entry : load16(entry));

		if (target <= at)
			break;
		note_branch(sweep, target, REFERENCE_BRANCH);
	}
	note_data(sweep, table, (unsigned)(at - table));
}

/* Of addresses, or of offsets from the table. False if there is none. */
static bool read_word_table(struct sweep *sweep, uint64_t table)
{
	uint64_t at = table;

	for (; may_be_entry(sweep, at, 4); at += 4) {
		uint32_t entry = load32(bytes_at(sweep, at)) & ~1U;
		uint32_t offset = entry - (uint32_t)table;

		if (sweep->references.image->needs_address ||
		    offset + FURTHEST_CASE > 2 * FURTHEST_CASE)
			offset = entry;
		if (offset + FURTHEST_CASE > 2 * FURTHEST_CASE)
			break;
		note_branch(sweep, (uint32_t)table + offset, REFERENCE_BRANCH);
		note_data(sweep, at, 4);
	}
	return at > table;
}

static void read_branch_table(struct sweep *sweep, uint64_t table)
{
	for (uint64_t at = table; has_bytes(sweep, at, 4) && bytes_at(sweep, at)[3] == 0xea;
	     at += 4) {
		note_branch(sweep, at, REFERENCE_BRANCH);
		note_branch(sweep,
			    tcsi_classify(TCS_ISA_A32, bytes_at(sweep, at), at, false).target,
			    REFERENCE_BRANCH);
	}
}

static void take_literal(struct sweep *sweep, uint32_t word)
{
	struct literal literal = tcsi_literal_of(sweep->isa, word, sweep->address);
	uint32_t value;

	if (literal.size == ADDRESS_ONLY)
		tcsi_refer_to(&sweep->references, literal.address,
			      literal.address & 1 ? REFERENCE_POINTER : REFERENCE_ADR);
	else
		note_data(sweep, literal.address, literal.size);
	if (literal.size != 4 || !has_bytes(sweep, literal.address, 4))
		return;
	value = load32(bytes_at(sweep, literal.address));
	sweep->literals[word >> 16 ? word >> 12 & 15 : word >> 8 & 7] = value;
	if (!sweep->references.image->needs_address)
		tcsi_refer_by_pointer(&sweep->references, value);
}

static void take_add_pc(struct sweep *sweep, uint32_t word)
{
	bool a32 = sweep->isa == TCS_ISA_A32;
	uint32_t *offset = &sweep->literals[a32 ? word & 15 : (word & 7) | (word >> 4 & 8)];

	if (*offset)
		tcsi_refer_by_pointer(&sweep->references,
				      (uint32_t)sweep->address + (a32 ? 8 : 4) + *offset);
	*offset = 0;
}

/* True if it is a jump through a table. */
static bool take_role(struct sweep *sweep, uint32_t word)
{
	enum aarch32_role role = tcsi_aarch32_role(sweep->isa, word);

	switch (role) {
	case AARCH32_PUSH:
		if (sweep->in_first_block) {
			sweep->candidates.items[sweep->candidates.count - 1].pushes = true;
			begin_function_if_start(sweep);
		}
		sweep->function.has_frame = true;
		return false;
	case AARCH32_POP:
		sweep->popped = true;
		return false;
	case AARCH32_TRAP:
		sweep->flow = FLOW_ENDED;
		return false;
	case AARCH32_ADD_PC:
		take_add_pc(sweep, word);
		return false;
	case AARCH32_BYTE_TABLE:
	case AARCH32_HALFWORD_TABLE:
		read_short_table(sweep, sweep->address + 4, role == AARCH32_BYTE_TABLE ? 1 : 2);
		return true;
	case AARCH32_BRANCH_TABLE:
		read_branch_table(sweep, sweep->address + 4);
		return true;
	case AARCH32_ADDRESS_TABLE:
		read_branch_table(sweep, sweep->address + 4); /* only the default case */
		return read_word_table(sweep, sweep->address + 8);
	default:
		return false;
	}
}

static bool is_return_at(const struct sweep *sweep, uint64_t address)
{
	return has_bytes(sweep, address, 4) &&
	       tcsi_classify(sweep->isa, bytes_at(sweep, address), address, false).branch ==
		       TCS_BRANCH_RETURN;
}

/* Without a frame, a jump may be a tail call or not, and so shows nothing. */
static void take_jump(struct sweep *sweep, const struct instruction *jump)
{
	if (sweep->popped && !jump->conditional)
		tcsi_refer_to(&sweep->references, jump->target, REFERENCE_TAIL_CALL);
	else if (jump->conditional)
		note_branch(sweep, jump->target, REFERENCE_BRANCH);
	else if (sweep->function.has_frame || is_return_at(sweep, jump->target))
		note_branch(sweep, jump->target, REFERENCE_JUMP);
}

static void take_instruction(struct sweep *sweep, uint32_t word, bool in_it_block)
{
	struct instruction instruction =
		tcsi_classify(sweep->isa, bytes_at(sweep, sweep->address), sweep->address, false);
	bool has_table = !branch_is_direct(instruction.branch) && take_role(sweep, word);

	if (!branch_can_leave(instruction.branch)) {
		if (sweep->isa == TCS_ISA_T32 && word >> 8 == 0xbf && word & 15)
			sweep->it_left = 4 - (unsigned)__builtin_ctz(word);
		take_literal(sweep, word);
		return;
	}
	instruction.conditional |= in_it_block;
	sweep->callee = (uint32_t)instruction.target;
	/* A BL to itself is a weak call or an unapplied relocation. */
	if (instruction.branch == TCS_BRANCH_CALL && instruction.target != sweep->address)
		tcsi_refer_to(&sweep->references, instruction.target, REFERENCE_CALL);
	else if (instruction.branch == TCS_BRANCH_JUMP)
		take_jump(sweep, &instruction);
	if (!instruction.conditional)
		sweep->flow = branch_is_call(instruction.branch) ? FLOW_CALLED : FLOW_ENDED;
	sweep->jumped_indirectly = instruction.branch == TCS_BRANCH_INDIRECT_JUMP && !has_table &&
				   !sweep->popped && !instruction.conditional;
	sweep->in_first_block = sweep->popped = false;
}

/* Returns its size, or 0 if it does not fit. */
static inline unsigned read_word(const struct sweep *sweep, enum tcs_isa isa, uint32_t *word)
{
	const uint8_t *bytes = bytes_at(sweep, sweep->address);
	unsigned size = isa == TCS_ISA_T32 ? t32_size(load16(bytes)) : 4;

	if (sweep->end - sweep->address < size)
		return 0;
	if (isa == TCS_ISA_A32)
		*word = load32(bytes);
	else
		*word = size == 2 ? load16(bytes)
				  : (uint32_t)load16(bytes) << 16 | load16(bytes + 2);
	return size;
}

/* Where the flow has stopped: the size of the padding or data that comes next, or 0 for code. */
static unsigned filler_size(struct sweep *sweep, unsigned bits)
{
	enum tcs_isa isa = sweep->isa;
	uint32_t word;
	unsigned size;

	if (bits & WITHIN_FUNCTION)
		return 0;
	if (bits & REFERENCE_ADR && !(bits & REFERENCE_CALL)) {
		/* If it is no table, it is mostly a 64-bit constant. */
		if (sweep->jumped_indirectly && read_word_table(sweep, sweep->address))
			sweep->jumped_indirectly = false;
		else
			note_data(sweep, sweep->address, 8);
		return 2;
	}
	if (sweep->flow != FLOW_CALLED || bits & REFERENCE_CALL)
		isa = tcsi_aarch32_likely_isa(bytes_at(sweep, sweep->address),
					      sweep->end - sweep->address, sweep->address, isa);
	size = read_word(sweep, isa, &word);
	if (size && tcsi_aarch32_role(isa, word) == AARCH32_PADDING && !(bits & REFERENCE_CALL))
		return size;
	sweep->isa = isa;
	return 0;
}

static bool add_candidate(struct sweep *sweep)
{
	sweep->function.has_goto |= sweep->jumped_indirectly && sweep->function.has_frame;
	if (!ARRAY_PUSH(&sweep->candidates,
			(struct candidate){ sweep->address, sweep->callee,
					    .after_call = sweep->flow == FLOW_CALLED,
					    .after_data = sweep->flow == FLOW_IN_DATA,
					    .spanned = sweep->address <= sweep->function.reach,
					    .after_goto = sweep->function.has_goto }))
		return false;
	begin_function_if_start(sweep);
	sweep->flow = FLOW_GOES_ON;
	sweep->in_first_block = true;
	sweep->jumped_indirectly = false;
	return true;
}

/* Most of the time goes here. `references` are those of the segment. */
static void skip_plain_t32(struct sweep *sweep, const uint8_t *references)
{
	const uint8_t *bytes = sweep->segment->bytes;
	uint64_t at = sweep->address - sweep->segment->address;
	uint64_t end = sweep->end - sweep->segment->address;

	while (end - at >= 4 && !(references[at / 2] & REFERENCE_LOAD)) {
		uint16_t first = load16(bytes + at);

		if (t32_size(first) == 2
			    ? !t32_narrow_is_plain(first)
			    : !t32_wide_is_plain((uint32_t)first << 16 | load16(bytes + at + 2)))
			break;
		at += t32_size(first);
	}
	sweep->address = sweep->segment->address + at;
}

static bool sweep_tile(struct sweep *sweep, const struct tile *tile)
{
	const struct tcs_image *image = sweep->references.image;
	const uint8_t *references;

	sweep->segment = tcsi_image_segment_at(image, tile->start);
	references = sweep->references.bits[sweep->segment - image->segments.items];
	sweep->end = tile->end;
	sweep->flow = FLOW_ENDED;
	sweep->it_left = 0;
	memset(&sweep->function, 0, sizeof(sweep->function));
	if (tile->kind != CLAIM_NONE)
		tcsi_refer_to(&sweep->references, tile->start, REFERENCE_CALL);
	for (sweep->address = tile->start + tile->start % 2; sweep->end - sweep->address >= 2;) {
		unsigned bits = references[(sweep->address - sweep->segment->address) / 2], size;
		bool in_it_block = sweep->it_left;
		uint32_t word;

		if (bits & REFERENCE_LOAD) {
			if (sweep->flow == FLOW_CALLED && sweep->callee)
				tcsi_refer_to(&sweep->references, sweep->callee,
					      REFERENCE_LAST_CALL);
			sweep->flow = FLOW_IN_DATA;
			sweep->address += 2;
			continue;
		}
		size = sweep->flow == FLOW_GOES_ON ? 0 : filler_size(sweep, bits);
		if (size) {
			sweep->address += size;
			continue;
		}
		if (sweep->flow != FLOW_GOES_ON && !add_candidate(sweep))
			return false;
		size = read_word(sweep, sweep->isa, &word);
		if (!size)
			break;
		sweep->it_left -= in_it_block;
		if (!aarch32_is_plain(sweep->isa, word))
			take_instruction(sweep, word, in_it_block);
		sweep->address += size;
		if (sweep->isa == TCS_ISA_T32 && sweep->flow == FLOW_GOES_ON && !sweep->it_left)
			skip_plain_t32(sweep, references);
	}
	return true;
}

bool tcsi_guess_aarch32_starts(const struct tcs_image *image, const struct tiles *tiles,
			       struct addresses *starts)
{
	struct sweep sweep = { .isa = TCS_ISA_T32 };
	bool ok = tcsi_references_init(&sweep.references, image);

	for (size_t i = 0; ok && i < tiles->count; i++)
		if (tiles->items[i].kind != CLAIM_STUB &&
		    tcsi_image_is_code(image, tiles->items[i].start))
			ok = sweep_tile(&sweep, &tiles->items[i]);
	for (size_t i = 0; ok && i < sweep.candidates.count; i++)
		if (is_start(&sweep.references, &sweep.candidates.items[i]))
			ok = ARRAY_PUSH(starts, sweep.candidates.items[i].address);
	tcsi_references_free(&sweep.references);
	free(sweep.candidates.items);
	return ok;
}
