// SPDX-License-Identifier: BSD-3-Clause
/* The scan of a function without source against its body, on random code with random counts. */
#include "suite.h"

#include "coverage/a64_scan.h"
#include "coverage/body.h"
#include "coverage/model.h"
#include "image/image.h"

#define START 0x10000
#define MOST_WORDS 24
#define FUNCTIONS 20000

/* What sets flags, what tests them, filler, and what may come between those. */
static const uint32_t usual_words[] = {
	0x8b020020, /* ADD */
	0xf9400020, /* LDR */
	0xf100041f, /* CMP */
	0xba020020, /* ADCS */
	0x1e212000, /* FCMP */
	0xfa411000, /* CCMP, NE */
	0x9a820020, /* CSEL, EQ */
	0x9a82b020, /* CSEL, LT */
	0x1e22ac20, /* FCSEL, GE */
	0x1a9f07e8, /* CSET W8 */
	0x12000108, /* AND W8, W8, #1 */
	0x94000100, /* BL */
	0xd63f0020, /* BLR */
	0xd65f03c0, /* RET */
	0xd503233f, /* PACIASP */
	0xd4d4d4d4, A64_NOP, A64_NOP, A64_NOP,
};

/* Zeros, other data, a load of a literal and BR. */
static const uint32_t rare_words[] = { 0, 0, 0x1234, 0x58000040, 0xd61f0020 };

static uint32_t random_word(uint64_t *state, size_t index, size_t count)
{
	uint32_t distance = (uint32_t)random_below(state, count + 4) - 2 - (uint32_t)index;

	if (!random_below(state, index + 2 < count ? 100 : 4))
		return rare_words[random_below(state, COUNT_OF(rare_words))];
	switch (random_below(state, 16)) {
	case 0: /* B */
		return 0x14000000 | (distance & 0x3ffffff);
	case 1: /* B.cond */
	case 2:
		return 0x54000000 | (distance & 0x7ffff) << 5 | (uint32_t)random_below(state, 16);
	case 3: /* TBNZ W8, #0 */
		return 0x37000008 | (distance & 0x3fff) << 5;
	default:
		return usual_words[random_below(state, COUNT_OF(usual_words))];
	}
}

static void add_counts(uint64_t *state, struct binary *object, size_t words)
{
	for (uint64_t at = START; at <= START + 4 * words; at += 4 + 4 * random_below(state, 6)) {
		struct level level = { at, random_below(state, 4), TCS_ISA_A64 };
		struct taken_branch *taken = tcsi_table_get(&object->taken, &(uint64_t){ at - 4 });

		ck_assert(taken && ARRAY_PUSH(&object->levels, level));
		taken->count = random_below(state, 3);
	}
}

static bool is_same(const struct body_instruction *expected, const struct scanned_piece *piece,
		    size_t index, uint8_t traits)
{
	bool is_branch = is_conditional_branch(&expected->flow);

	return expected->address == START + 4 * index && expected->count == piece->count &&
	       (!is_branch || expected->taken == piece->taken) &&
	       traits == ((is_branch ? TRAIT_BRANCH : 0) | (expected->hides ? TRAIT_HIDES : 0));
}

static bool agree(const struct a64_scan *scan, const struct body *body)
{
	const struct body_instruction *code = body->code.items;
	size_t count = 0;

	for (size_t i = 0; i < scan->pieces.count; i++) {
		const struct scanned_piece *piece = &scan->pieces.items[i];

		for (size_t index = piece->first; index < piece->end; index++)
			if (count == body->code.count ||
			    !is_same(&code[count++], piece, index, scan->traits.items[index]))
				return false;
	}
	if (count != body->code.count || scan->ran != body->ran)
		return false;
	return !count ||
	       scan->entries == code->count - MIN(code->count, body->blocks.items[0].jumps_in);
}

/* The loop's bits choose a mapping symbol, counts, and a start that is a guess. */
START_TEST(a_scan_gives_what_the_body_does)
{
	struct code_mark mark = { START, START + 4 * MOST_WORDS, MARK_A64 };
	struct code_marks marks = { .list = { &mark, _i & 1 ? 1 : 0, 1 } };
	struct binary object = { .taken = TABLE_OF(struct taken_branch, uint64_t) };
	uint8_t bytes[4 * MOST_WORDS] = { 0 };
	struct a64_scan scan = { 0 };
	struct body body = { 0 };
	uint64_t state = (uint64_t)_i + 1;
	unsigned scanned = 0;

	ck_assert_ok(tcsi_image_from_memory("code", bytes, sizeof(bytes), START, &object.image));
	for (unsigned number = 0; number < FUNCTIONS; number++) {
		size_t words = 1 + (size_t)random_below(&state, MOST_WORDS);
		struct tcs_function function = { "f", START, START + 4 * words,
						 _i & 4 ? TCS_FUNCTION_GUESS
							: TCS_FUNCTION_SYMBOL };

		for (size_t i = 0; i < words; i++)
			store32(bytes + 4 * i, random_word(&state, i, words));
		object.levels.count = 0;
		tcsi_table_empty(&object.taken);
		if (_i & 2)
			add_counts(&state, &object, words);
		if (!tcsi_a64_scan(&scan, &object, &marks, &function))
			continue;
		scanned++;
		if (!body_read(&body, &object, &marks, &function) || !agree(&scan, &body))
			ck_abort_msg("function %u differs", number);
	}
	ck_assert_uint_gt(scanned, FUNCTIONS / 4);
	tcsi_a64_scan_clear(&scan);
	tcsi_body_clear(&body);
	tcsi_table_clear(&object.taken);
	free(object.levels.items);
	tcsi_image_free(object.image);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_scan_gives_what_the_body_does, 0, 8);
}
