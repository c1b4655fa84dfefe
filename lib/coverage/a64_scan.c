// SPDX-License-Identifier: BSD-3-Clause
#include "coverage/a64_scan.h"

#include <stdlib.h>

#include "coverage/body.h"
#include "coverage/model.h"
#include "image/image_private.h"
#include "image/instructions/outline.h"

/* In `traits`, of a word that is in no piece. */
#define PADDING 0x80

static uint32_t word_at(const struct a64_scan *scan, size_t index)
{
	return load32(scan->bytes + 4 * index);
}

static uint64_t address_at(const struct a64_scan *scan, size_t index)
{
	return scan->function->start + 4 * (uint64_t)index;
}

static struct instruction flow_at(const struct a64_scan *scan, size_t index)
{
	return tcsi_a64_classify(word_at(scan, index), address_at(scan, index), false);
}

/* Cuts the function where its count changes. */
static bool find_levels(struct a64_scan *scan, const struct binary *object, bool unmarked)
{
	const struct tcs_function *function = scan->function;
	size_t next = COUNT_UP_TO(&object->levels, function->start);

	for (uint64_t at = function->start, end; at < function->end; at = end, next++) {
		struct level level = next ? object->levels.items[next - 1] : (struct level){ 0 };

		end = next < object->levels.count ? object->levels.items[next].start : UINT64_MAX;
		end = MIN(end, function->end);
		if (!level.count)
			level.isa = unmarked ? tcsi_object_isa(object, at) : TCS_ISA_A64;
		if (level.isa != TCS_ISA_A64 || end % 4 ||
		    !ARRAY_PUSH(&scan->levels,
				(struct scanned_piece){ (size_t)(at - function->start) / 4,
							(size_t)(end - function->start) / 4,
							level.count, 0 }))
			return false;
		scan->ran |= level.count != 0;
	}
	return true;
}

/* Linkers put zeros between functions. Without a mapping symbol, those are taken for data. */
static void drop_final_data(struct a64_scan *scan)
{
	struct scanned_piece *last = &scan->levels.items[scan->levels.count - 1];

	while (!last->count && last->end > last->first && a64_is_data(word_at(scan, last->end - 1)))
		scan->traits.count = --last->end;
}

/*
 * Whether a word with this top byte may be data, a load of data, a jump, a selection or a linker's
 * filler. NOP shares its top byte with many common instructions, and so is tested apart.
 */
static bool is_notable_top(unsigned top)
{
	bool is_system_or_call = top == 0xd5 || (top & 0xfc) == 0x94;

	return !top || (top & 0x3b) == 0x18 || (top & 0x1b) == 0x1a ||
	       ((top & 0x1c) == 0x14 && !is_system_or_call);
}

static void fill_tables(struct a64_scan *scan)
{
	for (unsigned top = 0; top < COUNT_OF(scan->notable_tops); top++) {
		struct a64_distance distance = a64_distance_by_top(top);

		scan->notable_tops[top] = is_notable_top(top);
		if (distance.bits)
			scan->jump_tops[top] =
				(struct jump_top){ (uint8_t)(32 - distance.lowest - distance.bits),
						   (uint8_t)(32 - distance.bits),
						   distance.lowest ? TRAIT_BRANCH : 0, true };
	}
}

/* These two have no branch that depends on a word, since no CPU could predict that. */
static void list_notable(struct a64_scan *scan)
{
	uint32_t *notable = scan->notable.items, words = (uint32_t)scan->traits.count;
	const uint8_t *bytes = scan->bytes;
	size_t count = 0;

	for (uint32_t i = 0; i < words; i++) {
		uint32_t word = load32(bytes + 4 * (size_t)i);

		notable[count] = i;
		count += (size_t)scan->notable_tops[word >> 24] + (word == A64_NOP);
	}
	scan->notable.count = count;
}

/* Notes the usual direct jumps, and takes them off the list. */
static void follow_usual_jumps(struct a64_scan *scan)
{
	uint32_t *notable = scan->notable.items, words = (uint32_t)scan->traits.count;
	uint8_t *traits = scan->traits.items;
	bool *jumped_to = scan->jumped_to.items;
	const uint8_t *bytes = scan->bytes;
	size_t kept = 0;

	for (size_t i = 0, count = scan->notable.count; i < count; i++) {
		uint32_t index = notable[i], word = load32(bytes + 4 * (size_t)index);
		struct jump_top jump = scan->jump_tops[word >> 24];
		uint32_t target = index + (uint32_t)((int32_t)(word << jump.up) >> jump.down);

		traits[index] = jump.traits;
		jumped_to[MIN(target | ((uint32_t)jump.is_jump - 1), words)] = true;
		notable[kept] = index;
		kept += !jump.is_jump;
	}
	scan->notable.count = kept;
}

/* The same for any others. False if a word needs a body. */
static bool follow_jumps(struct a64_scan *scan, bool unmarked)
{
	size_t kept = 0;

	for (size_t i = 0; i < scan->notable.count; i++) {
		uint32_t index = scan->notable.items[i], word = word_at(scan, index);
		struct instruction flow = flow_at(scan, index);

		if (flow.branch == TCS_BRANCH_JUMP) {
			uint64_t target = (flow.target - scan->function->start) / 4;

			scan->traits.items[index] = flow.conditional ? TRAIT_BRANCH : 0;
			scan->jumped_to.items[MIN(target, scan->traits.count)] = true;
		} else if (flow.branch == TCS_BRANCH_INDIRECT_JUMP || a64_is_data(word) ||
			   (unmarked && tcsi_literal_of(TCS_ISA_A64, word, 0).size)) {
			return false;
		} else if (flow.branch == TCS_BRANCH_NONE) {
			scan->notable.items[kept++] = index;
		}
	}
	scan->notable.count = kept;
	return true;
}

static bool keeps_flags(const struct a64_scan *scan, size_t index)
{
	struct instruction flow;

	if (scan->jumped_to.items[index + 1] || tcsi_a64_sets_flags(word_at(scan, index)))
		return false;
	flow = flow_at(scan, index);
	return falls_through(&flow) && !branch_is_call(flow.branch);
}

static bool only_feeds_branch(const struct a64_scan *scan, size_t set)
{
	uint32_t word = word_at(scan, set);
	size_t next = set + 1, end = scan->traits.count;

	if (next < end && a64_masks_flag(word, word_at(scan, next)))
		next++;
	return next < end && !scan->jumped_to.items[next] &&
	       a64_branches_on_flag(word, word_at(scan, next));
}

/* As tcsi_body_find_hidden(), for the words that see the same flags as one. Returns their end. */
static size_t mark_hidden(struct a64_scan *scan, size_t index)
{
	uint8_t *traits = scan->traits.items, *first_user[ALWAYS / 2] = { 0 };

	while (index && keeps_flags(scan, index - 1))
		index--;
	for (;; index++) {
		unsigned pair = a64_condition(word_at(scan, index)) / 2;

		if (pair < ALWAYS / 2 && !first_user[pair]) {
			first_user[pair] = &traits[index];
			traits[index] |= only_feeds_branch(scan, index) ? 0 : TRAIT_HIDES;
		}
		if (pair < ALWAYS / 2 && traits[index] & TRAIT_BRANCH)
			*first_user[pair] &= (uint8_t)~TRAIT_HIDES;
		if (index + 1 == scan->traits.count || !keeps_flags(scan, index))
			return index + 1;
	}
}

static bool may_be_padding(const struct a64_scan *scan, const struct binary *object, size_t index)
{
	size_t level;

	if (!a64_is_filler(word_at(scan, index)) || scan->jumped_to.items[index])
		return false;
	level = scan->ran ? COUNT_UP_TO(&object->levels, address_at(scan, index)) : 0;
	return !level || !object->levels.items[level - 1].count;
}

/* Marks filler that nothing falls into, or that falls into nothing. Returns its end. */
static size_t mark_padding(struct a64_scan *scan, const struct binary *object, size_t first)
{
	struct instruction before = first ? flow_at(scan, first - 1) : (struct instruction){ 0 };
	bool entered =
		first ? falls_through(&before) : scan->function->origin != TCS_FUNCTION_GUESS;
	size_t end = first + 1;

	while (end < scan->traits.count && may_be_padding(scan, object, end))
		end++;
	if (!entered || end == scan->traits.count)
		memset(scan->traits.items + first, PADDING, end - first);
	return end;
}

static void mark_others(struct a64_scan *scan, const struct binary *object)
{
	size_t hidden_end = 0, filler_end = 0;

	for (size_t i = 0; i < scan->notable.count; i++) {
		size_t index = scan->notable.items[i];

		if (index >= hidden_end && a64_condition(word_at(scan, index)) < ALWAYS)
			hidden_end = mark_hidden(scan, index);
		else if (index >= filler_end && may_be_padding(scan, object, index))
			filler_end = mark_padding(scan, object, index);
	}
}

static bool add_piece(struct a64_scan *scan, struct scanned_piece piece)
{
	return piece.first == piece.end || ARRAY_PUSH(&scan->pieces, piece);
}

static bool add_idle_level(struct a64_scan *scan, struct scanned_piece level)
{
	const uint8_t *traits = scan->traits.items, *padding;

	while ((padding = memchr(traits + level.first, PADDING, level.end - level.first))) {
		if (!add_piece(scan, (struct scanned_piece){ level.first,
							     (size_t)(padding - traits), 0, 0 }))
			return false;
		level.first = (size_t)(padding - traits) + 1;
	}
	return add_piece(scan, level);
}

/* Only the last word of a level can have been taken. */
static bool add_counted_level(struct a64_scan *scan, const struct binary *object,
			      struct scanned_piece level)
{
	struct scanned_piece last = { level.end - 1, level.end, level.count, 0 };
	struct instruction flow = flow_at(scan, last.first);
	uint64_t address = address_at(scan, last.first), entry;
	const struct taken_branch *taken =
		flow.branch == TCS_BRANCH_JUMP ? tcsi_table_find(&object->taken, &address) : NULL;

	if (!scan->pieces.count)
		scan->entries = level.count;
	if (!taken)
		return add_piece(scan, level);
	last.taken = MIN(taken->count, level.count);
	level.end--;
	if (!add_piece(scan, level) || !add_piece(scan, last))
		return false;
	entry = address_at(scan, scan->pieces.items[0].first);
	if (flow.target == entry)
		scan->entries -= MIN(scan->entries, last.taken);
	return true;
}

static bool cut_into_pieces(struct a64_scan *scan, const struct binary *object)
{
	for (size_t i = 0; i < scan->levels.count; i++) {
		struct scanned_piece level = scan->levels.items[i];

		if (!(level.count ? add_counted_level(scan, object, level)
				  : add_idle_level(scan, level)))
			return false;
	}
	return !scan->ran || scan->pieces.items[0].count;
}

static bool begin(struct a64_scan *scan, const struct tcs_image *image,
		  const struct tcs_function *function)
{
	const struct image_segment *segment = tcsi_image_segment_at(image, function->start);
	uint64_t size = function->end - function->start;
	size_t words = (size_t)(size / 4);

	scan->function = function;
	scan->bytes = segment->bytes + (function->start - segment->address);
	scan->pieces.count = scan->levels.count = scan->notable.count = 0;
	scan->traits.count = scan->jumped_to.count = 0;
	scan->entries = 0;
	scan->ran = false;
	/* The last of `jumped_to` stands for all that lies outside. */
	if (function->start % 4 || size > UINT32_MAX ||
	    function->end - segment->address > segment->size || !words ||
	    !ARRAY_RESERVE(&scan->traits, words) || !ARRAY_RESERVE(&scan->notable, words) ||
	    !ARRAY_RESERVE(&scan->jumped_to, words + 1))
		return false;
	scan->traits.count = words;
	memset(scan->traits.items, 0, words);
	memset(scan->jumped_to.items, 0, words * sizeof(bool));
	return true;
}

bool tcsi_a64_scan(struct a64_scan *scan, const struct binary *object,
		   const struct code_marks *marks, const struct tcs_function *function)
{
	struct code_mark mark = tcsi_code_mark_at(marks, function->start);
	bool unmarked = mark.kind == MARK_NONE;

	if (object->text || (object->outcomes_traced && !object->outcomes_untraced) ||
	    (!unmarked && mark.kind != MARK_A64) || mark.end < function->end ||
	    !tcsi_image_is_code(object->image, function->start) ||
	    !begin(scan, object->image, function) || !find_levels(scan, object, unmarked))
		return false;
	if (unmarked)
		drop_final_data(scan);
	if (!scan->notable_tops[0])
		fill_tables(scan);
	list_notable(scan);
	follow_usual_jumps(scan);
	if (!follow_jumps(scan, unmarked))
		return false;
	mark_others(scan, object);
	return cut_into_pieces(scan, object);
}

void tcsi_a64_scan_clear(struct a64_scan *scan)
{
	free(scan->pieces.items);
	free(scan->traits.items);
	free(scan->levels.items);
	free(scan->jumped_to.items);
	free(scan->notable.items);
}
