// SPDX-License-Identifier: BSD-3-Clause
/* Instruction text and branch targets, against objdump. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "../images/workshop.h"
#include "image/instructions/disassembler.h"
#include "util/array.h"

static struct disassembler *disassembler;

static void set_up(void)
{
	ck_assert_ok(tcsi_disassembler_new(&disassembler));
}

static void tear_down(void)
{
	tcsi_disassembler_free(disassembler);
}

/* `digits` is the encoding as objdump shows it: a word, or one or two halfwords. */
static struct instruction_text disassemble(bool arm, const char *digits, uint64_t address,
					   int condition)
{
	char *rest;
	unsigned long word = strtoul(digits, &rest, 16);
	bool thumb = rest - digits == 4;
	bool narrow = thumb && strspn(rest, " ") == strlen(rest);
	struct instruction_text text;
	uint8_t bytes[4];

	word |= strtoul(rest, NULL, 16) << 16;
	for (unsigned i = 0; i < 4; i++)
		bytes[i] = (uint8_t)(word >> 8 * i);
	tcsi_disassemble(disassembler,
			 thumb ? TCS_ISA_T32
			 : arm ? TCS_ISA_A32
			       : TCS_ISA_A64,
			 bytes, narrow ? 2 : 4, address, condition, &text);
	return text;
}

/* Lines of "ADDRESS:|ENCODING|TEXT", with branch targets as 0x... and no remarks. */
static FILE *objdump(const char *tools)
{
	return output_of("%sobjdump -d a | awk -F'\\t' '/^ *[0-9a-f]+:/ && $3 ~ /^[a-z]/ "
			 "{ print $1 \"|\" $2 \"|\" $3 \" \" $4 }' | "
			 "sed -E 's/ ([0-9a-f]+) <.*/ 0x\\1/; s/ +$//'",
			 tools);
}

START_TEST(newer_a64_text_agrees_with_objdump)
{
	unsigned count = 0;
	char line[256];
	FILE *listing;

	run(A64 "gcc -nostdlib -static -Wl,-e,0 src/newer.S -o a");
	listing = objdump(A64);
	for (; next_line(listing, line, sizeof(line)); count++) {
		char *rest = line;
		uint64_t address = strtoull(strsep(&rest, "|"), NULL, 16);
		struct instruction_text text = disassemble(false, strsep(&rest, "|"), address, -1);

		ck_assert_str_eq(text.text, rest);
	}
	fclose(listing);
	ck_assert_uint_gt(count, 200);
}
END_TEST

static bool is_direct_branch(const char *text)
{
	const char *operand = strrchr(text, ' ');

	return operand && !strncmp(operand, " 0x", 3) &&
	       ((text[0] == 'b' && strncmp(text, "bkpt", 4) != 0) || !strncmp(text, "cb", 2) ||
		!strncmp(text, "tb", 2));
}

START_TEST(branch_targets_agree_with_objdump)
{
	const char *tools = _i ? A32 : A64;
	unsigned branches = 0;
	char line[512];
	FILE *listing;

	/* Debian's 32-bit glibc is Thumb, so with -marm the program has both. */
	run("%sgcc -O2 -static %s src/program.c -o a", tools, _i ? "-marm" : "");
	listing = objdump(tools);
	while (next_line(listing, line, sizeof(line))) {
		char *rest = line;
		uint64_t address = strtoull(strsep(&rest, "|"), NULL, 16);
		struct instruction_text text = disassemble(_i, strsep(&rest, "|"), address, -1);
		const char *target = strrchr(rest, ' ');

		if (text.has_target != is_direct_branch(rest) ||
		    (text.has_target && (text.target != strtoull(target, NULL, 16) ||
					 strcmp(strrchr(text.text, ' '), target) != 0)))
			ck_abort_msg("%" PRIx64 ": \"%s\", expected \"%s\"", address, text.text,
				     rest);
		branches += text.has_target;
	}
	fclose(listing);
	ck_assert_uint_gt(branches, 5000);
}
END_TEST

/* In order: each row would show any IT state left by the one before. */
START_TEST(arm_text_depends_on_the_arguments_alone)
{
	static const struct {
		const char *digits;
		int condition;
		const char *text;
	} cases[] = {
		{ "bf01", -1, "itttt eq" },
		{ "1888", -1, "adds r0, r1, r2" },
		{ "1888", 1, "addne r0, r1, r2" },
		{ "1888", -1, "adds r0, r1, r2" },
		{ "1888", 14, "add r0, r1, r2" },
		{ "ffff ffff", 0, ".inst 0xffffffff" },
		{ "1888", -1, "adds r0, r1, r2" },
		{ "e7fe", 11, "blt 0x4" },
		{ "4770", 0, "bxeq lr" },
		{ "f3ef 8010", -1, "mrs r0, primask" },
		{ "f381 8811", 1, "msrne basepri, r1" },
		{ "f3ef 8000", -1, "mrs r0, apsr" },
		{ "e8d1 0faf", -1, "lda r0, [r1]" },
		{ "e97f e97f", -1, "sg" },
		{ "4774", -1, "bxns lr" },
		{ "e841 f080", -1, "tta r0, r1" },
		{ "e1910c9f", -1, "lda r0, [r1]" },
		{ "e1020091", -1, "swp r0, r1, [r2]" },
		{ "eafffffb", -1, "b 0xfffffff8" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct instruction_text text =
			disassemble(true, cases[i].digits, 4, cases[i].condition);

		ck_assert_str_eq(text.text, cases[i].text);
	}
}
END_TEST

START_TEST(unknown_a64_is_shown_as_a_word)
{
	struct instruction_text text = disassemble(false, "02000001", 0, -1);

	ck_assert_str_eq(text.text, ".inst 0x02000001");
	ck_assert(!text.has_target);
}
END_TEST

void add_tests(TCase *tests)
{
	use_workshop(tests);
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, newer_a64_text_agrees_with_objdump);
	tcase_add_loop_test(tests, branch_targets_agree_with_objdump, 0, 2);
	tcase_add_test(tests, arm_text_depends_on_the_arguments_alone);
	tcase_add_test(tests, unknown_a64_is_shown_as_a_word);
}
