// SPDX-License-Identifier: BSD-3-Clause
/*
 * The target of a BL starts a function. So, probably, does code that follows an instruction which
 * cannot fall through, if no branch ties it to the code before.
 */
#include "image/functions/guess.h"

#include <stdlib.h>

#include "image/instructions/isa.h"

struct guesser {
	const struct tcs_image *image;
	uint8_t **called; /* for each segment, a bit for each instruction */
};

/* The state of a walk from one certain start to the next. */
struct sweep {
	struct addresses *starts;
	uint64_t end;
	uint64_t reach; /* the furthest target of a forward branch */
	bool ended; /* the last instruction but padding cannot fall through */
	bool after_call; /* it is a call, which may never return */
	bool has_table; /* a jump table leads to code that no branch names */
};

static bool is_call(uint32_t word)
{
	return (word & 0xfc000000) == 0x94000000;
}

static bool is_jump(uint32_t word)
{
	return (word & 0xfc000000) == 0x14000000;
}

/* br, ret and eret, with or without authentication, and brk. */
static bool is_exit(uint32_t word)
{
	return (word & 0xfe200000) == 0xd6000000 || (word & 0xffe0001f) == 0xd4200000;
}

/* Tail calls go through x16 or x17, at least in code that is fit for BTI. */
static bool is_table_jump(uint32_t word)
{
	return (word & 0xfffffc1f) == 0xd61f0000 && (word >> 6 & 15) != 8;
}

/* A push, sub sp, paciasp or pacibsp. */
static bool opens_frame(uint32_t word)
{
	return (word & 0xffe003e0) == 0xa9a003e0 || (word & 0xfff00fe0) == 0xf8100fe0 ||
	       (word & 0xff8003ff) == 0xd10003ff || a64_signs_return(word);
}

static bool is_prologue(uint32_t word)
{
	return opens_frame(word) || word == A64_BTI_C;
}

static void mark_calls(struct guesser *guesser, uint64_t address, uint64_t size)
{
	const struct tcs_image *image = guesser->image;
	const struct image_segment *from = tcsi_image_segment_at(image, address);
	uint64_t end;

	if (!from)
		return;
	end = MIN(address - from->address + MIN(size, from->size), from->size);
	for (uint64_t at = address - from->address + (-address & 3); at + 4 <= end; at += 4) {
		uint32_t word = load32(from->bytes + at);
		const struct image_segment *to;
		uint64_t target;
		uint64_t bit;

		/* A BL to itself is a weak call or an unapplied relocation. */
		if (!is_call(word) || !(word << 6))
			continue;
		target = tcsi_a64_classify(word, from->address + at, false).target;
		to = tcsi_image_segment_at(image, target);
		if (!to)
			continue;
		bit = (target - to->address) / 4;
		guesser->called[to - image->segments.items][bit / 8] |= (uint8_t)(1 << bit % 8);
	}
}

struct guesser *tcsi_guesser_new(const struct tcs_image *image)
{
	const struct image_segment *segments = image->segments.items;
	size_t section_count = image->names ? image->names->section_count : 0;
	struct guesser *guesser = calloc(1, sizeof(*guesser));

	if (!guesser)
		return NULL;
	guesser->image = image;
	guesser->called = calloc(image->segments.count, sizeof(*guesser->called));
	if (!guesser->called)
		goto fail;
	for (size_t i = 0; i < image->segments.count; i++) {
		guesser->called[i] = calloc((size_t)(segments[i].size / 32 + 1), 1);
		if (!guesser->called[i])
			goto fail;
	}
	for (size_t i = 0; i < section_count; i++) {
		const struct elf_section *section = &image->names->sections[i];

		if (section_is_code(section))
			mark_calls(guesser, section->header.sh_addr, section->header.sh_size);
	}
	for (size_t i = 0; !section_count && i < image->segments.count; i++)
		mark_calls(guesser, segments[i].address, segments[i].size);
	return guesser;

fail:
	tcsi_guesser_free(guesser);
	return NULL;
}

void tcsi_guesser_free(struct guesser *guesser)
{
	if (!guesser)
		return;
	for (size_t i = 0; guesser->called && i < guesser->image->segments.count; i++)
		free(guesser->called[i]);
	free(guesser->called);
	free(guesser);
}

/* A branch back into the body of an earlier piece shows that the pieces since belong to it. */
static void follow_branch(struct sweep *sweep, uint64_t address, uint64_t target, bool may_be_call)
{
	struct addresses *starts = sweep->starts;
	size_t count;

	if (target >= sweep->end || target < starts->items[0])
		return;
	if (target > address) {
		sweep->reach = MAX(sweep->reach, target);
		return;
	}
	if (target >= starts->items[starts->count - 1])
		return;
	count = COUNT_UP_TO(starts, target);
	if (!may_be_call || starts->items[count - 1] != target)
		starts->count = count;
}

static bool starts_function(const struct sweep *sweep, uint32_t word, uint64_t address)
{
	if (address <= sweep->reach || (!sweep->ended && !sweep->after_call))
		return false;
	return is_prologue(word) || (sweep->ended && !sweep->has_table);
}

/* `code` is the instruction at `address`. A tail call's target opens a frame of its own. */
static bool is_tail_call(const struct sweep *sweep, const uint8_t *code, uint64_t address,
			 uint64_t target)
{
	return target > address && target < sweep->end && sweep->end - target >= 4 &&
	       is_prologue(load32(code + (target - address)));
}

/* Branches, exceptions and system instructions. */
static bool may_branch(uint32_t word)
{
	return (word & 0x1c000000) == 0x14000000;
}

static bool sweep_code(struct sweep *sweep, const uint8_t *code, uint64_t address)
{
	for (; sweep->end - address >= 4; address += 4, code += 4) {
		uint32_t word = load32(code);
		struct instruction branch;

		if (!(may_branch(word) | sweep->ended | sweep->after_call) || word == A64_NOP ||
		    !word)
			continue;
		if (starts_function(sweep, word, address)) {
			if (!ARRAY_PUSH(sweep->starts, address))
				return false;
			sweep->has_table = false;
		}
		sweep->ended = is_jump(word) || is_exit(word);
		sweep->after_call = is_call(word);
		sweep->has_table |= is_table_jump(word);
		branch = tcsi_a64_classify(word, address, false);
		if (branch.conditional)
			follow_branch(sweep, address, branch.target, false);
		else if (is_jump(word) && !is_tail_call(sweep, code, address, branch.target))
			follow_branch(sweep, address, branch.target, true);
	}
	return true;
}

/* The first target of a call after `address`, or else `end`. The bits begin at `base`. */
static uint64_t next_called(const uint8_t *called, uint64_t base, uint64_t address, uint64_t end)
{
	for (uint64_t step = 4; end - address > step;) {
		uint64_t bit = (address + step - base) / 4;
		unsigned bits = (unsigned)called[bit / 8] >> bit % 8;

		address += step;
		if (bits & 1)
			return address;
		step = bits ? 4 : 4 * (8 - bit % 8);
	}
	return end;
}

/* Such as lies between a function with an unwind entry and the next one. */
static bool is_padding(const struct image_segment *segment, const uint8_t *called, uint64_t address,
		       uint64_t end)
{
	uint64_t offset = address - segment->address;

	return end - address >= 4 && load32(segment->bytes + offset) == A64_NOP &&
	       !(called[offset / 32] >> offset / 4 % 8 & 1);
}

static uint64_t first_word(uint64_t start, uint64_t end)
{
	return start + MIN(-start & 3, end - start);
}

bool tcsi_called_starts(const struct guesser *guesser, uint64_t start, uint64_t end,
			struct addresses *starts)
{
	const struct image_segment *segment = tcsi_image_segment_at(guesser->image, start);
	const uint8_t *called = guesser->called[segment - guesser->image->segments.items];

	for (; start < end;
	     start = next_called(called, segment->address, first_word(start, end), end))
		if (!ARRAY_PUSH(starts, start))
			return false;
	return true;
}

bool tcsi_guess_starts(const struct guesser *guesser, uint64_t start, uint64_t end,
		       struct addresses *starts)
{
	const struct image_segment *segment = tcsi_image_segment_at(guesser->image, start);
	const uint8_t *called = guesser->called[segment - guesser->image->segments.items];
	uint64_t first = first_word(start, end);
	struct sweep sweep = { starts, end, .ended = is_padding(segment, called, first, end) };

	return ARRAY_PUSH(starts, start) &&
	       sweep_code(&sweep, segment->bytes + (first - segment->address), first);
}
