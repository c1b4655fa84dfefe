// SPDX-License-Identifier: BSD-3-Clause
/*
 * The block engine must read A32 and T32 as OpenCSD does: every form of instruction, and random
 * runs through random code, with and without speculation. TRACECS_SEEDS is as for test_engines.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "../cases/passes.h"
#include "../sim/classify.h"
#include "../sim/packet.h"
#include "decoding.h"
#include "util/array.h"
#include "util/bytes.h"

#define BASE 0x8000fe00
#define SLOTS \
	200 /* of four bytes; those of the first half are A32, unless the core is a Cortex-M */
#define STACK_DEPTH 16

/* The bits of a test's number. */
enum option {
	WITH_M_PROFILE = 1 << 0,
	WITH_RETURN_STACK = 1 << 1,
	WITH_SPECULATION = 1 << 2,
	WITH_DAMAGE = 1 << 3,
	OPTION_LIMIT = 1 << 4,
};

struct machine {
	uint64_t random;
	unsigned options;
	uint8_t code[4 * SLOTS + 4];
	struct trace_address pc, stack[STACK_DEPTH];
	unsigned top, depth;
	struct packet_writer writer;
};

static unsigned below(struct machine *machine, unsigned limit)
{
	return (unsigned)random_below(&machine->random, limit);
}

static struct tcs_capture *capture_of(const byte_list *trace, const char *core, const uint8_t *code,
				      size_t size)
{
	struct tcs_capture *capture;

	ck_assert_ok(tcs_capture_new(&capture));
	ck_assert_ok(tcs_capture_add_bytes(capture, "trace", trace->items, trace->count));
	ck_assert_ok(tcs_capture_set_framing(capture, TCS_FRAMING_NONE));
	ck_assert_ok(tcs_capture_set_core(capture, core));
	ck_assert_ok(tcs_capture_add_code(capture, "code", code, size, BASE));
	return capture;
}

static void put_start(struct packet_writer *writer, struct trace_address address)
{
	packet_async(writer);
	packet_trace_info(writer, 4);
	packet_address_context(writer, address, ADDRESS_32, &(struct trace_context){ 0 });
}

/* Mostly words that name the PC, or that lie among the branches and hints. */
static uint32_t telling_word(uint64_t *random, bool thumb)
{
	static const uint32_t a32[] = { 0x012fff1e, 0x049df004, 0x08bd8010, 0x01a0f00e,
					0x0320f003, 0xf57ff06f, 0x0e070f95, 0xf8bd0a00 };
	static const uint32_t t32[] = {
		0xf85dfb04, 0xe8bd8010, 0xf3de8f04, 0xf3bf8f6f, 0xf3af8003,
		0xe8dff001, 0xf00fc001, 0xe9bdc000, 0xf000e800, 0xee070f95
	};
	uint32_t word = (uint32_t)random_below(random, UINT64_C(1) << 32);

	if (random_below(random, 4) == 0)
		word |= thumb ? 0xe800e800 : 0xf000;
	else
		word = thumb ? t32[word % COUNT_OF(t32)]
			     : a32[word % COUNT_OF(a32)] | (word & 0xf0000000);
	for (uint64_t flips = random_below(random, 4); flips--;)
		word ^= 1U << random_below(random, 32);
	/* Releases of OpenCSD differ on the loop branches of Armv8.1-M where the core has none. */
	if (thumb && (word & 0xff80f001) == 0xf000c001)
		word--;
	return thumb ? word << 16 | word >> 16 : word;
}

/* Each word is followed by returns, and is entered once for each outcome. */
START_TEST(instructions_are_classified_alike)
{
	enum {
		WORDS = 65536,
		STRIDE = 12
	};
	uint8_t *code = malloc((size_t)WORDS * STRIDE);
	struct packet_writer writer = { 0 };
	bool narrow = _i == 0, thumb = _i % 3 != 2;
	uint64_t random = (uint64_t)_i;
	struct session session = { 0 };

	put_start(&writer, (struct trace_address){ BASE, thumb });
	for (uint32_t i = 0; i < WORDS; i++) {
		store32(code + STRIDE * (size_t)i,
			narrow ? i | 0x47700000 : telling_word(&random, thumb));
		store64(code + STRIDE * (size_t)i + 4,
			thumb ? UINT64_C(0x4770477047704770) : UINT64_C(0xe12fff1ee12fff1e));
		packet_trace_on(&writer);
		packet_address(&writer, (struct trace_address){ BASE + STRIDE * i, thumb },
			       ADDRESS_32);
		packet_atom(&writer, true);
		packet_atom(&writer, true);
	}
	packet_flush_atoms(&writer);
	session.capture = capture_of(&writer.bytes, _i < 3 ? "cortex-a53" : "ete", code,
				     (size_t)WORDS * STRIDE);
	ck_assert_ok(tcs_capture_set_register(session.capture, "TRCCONFIGR", 1));
	ck_assert_ok(tcs_decoder_new(session.capture, &session.decoder));
	ck_assert_ok(tcs_decoder_set_engine(session.decoder, TCS_ENGINE_VERIFY));
	ck_assert_uint_gt(counted(session.decoder), WORDS);
	session_close(&session);
	free(writer.bytes.items);
	free(code);
}
END_TEST

static struct trace_address any_place(struct machine *machine)
{
	unsigned slot = below(machine, SLOTS);

	return (struct trace_address){ BASE + 4 * slot,
				       slot >= SLOTS / 2 || (machine->options & WITH_M_PROFILE) };
}

static uint32_t a32_word(struct machine *machine, unsigned slot)
{
	static const uint32_t others[] = { 0xe12fff1e, 0x112fff1e, 0xe12fff33, 0xe8bd8010,
					   0xf57ff06f };
	static const uint32_t direct[] = { 0xea000000, 0x1a000000, 0xeb000000 };
	unsigned target = below(machine, SLOTS), distance = (target - slot - 2) & 0xffffff;

	if (slot == SLOTS / 2 - 1 || !below(machine, 5))
		return others[slot == SLOTS / 2 - 1 ? 0 : below(machine, COUNT_OF(others))];
	if (below(machine, 3))
		return 0xe1a00000;
	return (target >= SLOTS / 2 ? 0xfa000000 : direct[below(machine, 3)]) | distance;
}

/* One wide instruction, or two narrow ones. */
static uint32_t t32_word(struct machine *machine, unsigned slot)
{
	static const uint32_t plain[] = { 0x46c046c0, 0x8000f3af };
	static const uint32_t others[] = { 0x477046c0, 0x4770bf18, 0x479846c0, 0x8010e8bd,
					   0x8f6ff3bf };
	struct trace_address target = any_place(machine);
	uint32_t halves = (uint32_t)(target.value - BASE - 4 * slot - 4) / 2;
	uint32_t wide = 0x2800f000 | (halves >> 11 & 0x7ff) | (halves & 0x7ff) << 16;

	if (slot == SLOTS - 1 || !below(machine, 5))
		return others[slot == SLOTS - 1 ? 0 : below(machine, COUNT_OF(others))];
	if (below(machine, 3))
		return plain[below(machine, 2)];
	if (!target.thumb)
		return wide | 0xc0000000; /* BLX */
	if (below(machine, 2))
		return wide | (below(machine, 2) ? 0xd0000000 : 0x90000000); /* BL, B.W */
	return 0xe000bf18 | (halves & 0x7ff) << 16; /* B in an IT block */
}

static struct instruction fetch(const struct machine *machine)
{
	return classify(machine->pc.thumb ? ISA_T32 : ISA_A32, machine->pc.value,
			load32(machine->code + (machine->pc.value - BASE)));
}

static void put_address(struct machine *machine)
{
	packet_address(&machine->writer, machine->pc,
		       below(machine, 8) ? ADDRESS_SHORTEST : ADDRESS_32);
}

static void run_block(struct machine *machine)
{
	struct instruction last;
	bool taken;

	while ((last = fetch(machine)).kind == INSN_PLAIN)
		machine->pc.value += last.size;
	last.conditional |= machine->pc.value % 4 &&
			    load16(machine->code + (machine->pc.value - BASE - 2)) == 0xbf18;
	taken = !last.conditional || below(machine, 2);
	packet_atom(&machine->writer, taken);
	machine->pc.value += last.size;
	if (!taken || last.kind == INSN_ISB)
		return;
	if (last.link && (machine->options & WITH_RETURN_STACK)) {
		machine->stack[++machine->top % STACK_DEPTH] = machine->pc;
		machine->depth += machine->depth < STACK_DEPTH;
	}
	if (last.kind == INSN_DIRECT) {
		machine->pc = (struct trace_address){ last.target, last.target_isa == ISA_T32 };
	} else if (!last.link && machine->depth && below(machine, 8)) {
		machine->depth--;
		machine->pc = machine->stack[machine->top-- % STACK_DEPTH];
	} else {
		machine->pc = any_place(machine);
		put_address(machine);
	}
}

static void take_exception(struct machine *machine)
{
	while (fetch(machine).kind == INSN_PLAIN && below(machine, 2))
		machine->pc.value += fetch(machine).size;
	packet_exception(&machine->writer, 15, false);
	put_address(machine);
	if ((machine->options & WITH_M_PROFILE) && below(machine, 2)) {
		packet_exception(&machine->writer, 14, false);
		packet_address(&machine->writer, (struct trace_address){ 0xfffffffe, true },
			       ADDRESS_32);
	}
	machine->pc = any_place(machine);
	put_address(machine);
}

static void step(struct machine *machine)
{
	unsigned choice = below(machine, 200);

	if (choice < 2) {
		put_start(&machine->writer, machine->pc);
		machine->depth = 0;
	} else if (choice < 6) {
		take_exception(machine);
	} else if (choice < 9) {
		packet_context(&machine->writer, &(struct trace_context){ .level = choice & 1 });
	} else if (choice < 12) {
		packet_commit(&machine->writer);
	} else if (choice < 13 && (machine->options & WITH_SPECULATION)) {
		/* An atom that is cancelled. */
		packet_atom(&machine->writer, true);
		packet_flush_atoms(&machine->writer);
		put_bytes(&machine->writer.bytes, (const uint8_t[]){ 0x2e, 1 }, 2);
		machine->writer.in_flight = false;
	} else {
		run_block(machine);
		if (choice < 30)
			packet_cycle_count(&machine->writer, 4 + below(machine, 30));
	}
}

static struct tcs_capture *make_capture(struct machine *machine)
{
	bool m_profile = machine->options & WITH_M_PROFILE;
	byte_list *bytes = &machine->writer.bytes;
	struct tcs_capture *capture;

	for (unsigned i = 0; i < SLOTS; i++)
		store32(machine->code + 4 * i,
			i >= SLOTS / 2 || m_profile ? t32_word(machine, i) : a32_word(machine, i));
	machine->pc = any_place(machine);
	machine->writer.speculates = machine->options & WITH_SPECULATION;
	put_start(&machine->writer, machine->pc);
	for (unsigned i = 0; i < 1000; i++)
		step(machine);
	packet_commit(&machine->writer);
	packet_flush_atoms(&machine->writer);
	for (unsigned i = 0; (machine->options & WITH_DAMAGE) && i < 8; i++)
		bytes->items[below(machine, (unsigned)bytes->count)] ^=
			(uint8_t)(1U << below(machine, 8));
	capture =
		capture_of(bytes, m_profile ? "cortex-m7" : "cortex-a53", machine->code, 4 * SLOTS);
	ck_assert_ok(tcs_capture_set_register(
		capture, "TRCIDR0", machine->writer.speculates ? 0x080006e1 : 0x280006e1));
	ck_assert_ok(tcs_capture_set_register(capture, "TRCIDR8", machine->writer.speculates));
	ck_assert_ok(tcs_capture_set_register(
		capture, "TRCCONFIGR", machine->options & WITH_RETURN_STACK ? 0x1011 : 0x11));
	return capture;
}

START_TEST(engines_agree)
{
	const char *wanted = getenv("TRACECS_SEEDS");
	uint64_t seeds = wanted ? strtoull(wanted, NULL, 0) : 12;

	for (uint64_t seed = 0; seed < seeds; seed++) {
		struct machine machine = { .random = seed * OPTION_LIMIT + (unsigned)_i,
					   .options = (unsigned)_i };
		struct tcs_capture *capture = make_capture(&machine);
		text_list events = { 0 };
		char *difference = compare_passes(capture, &events);

		ck_assert_msg(!difference, "seed %" PRIu64 ": %s", seed, difference);
		/* Engines that decode nothing would agree too. */
		ck_assert(events.count > 800 || (machine.options & WITH_DAMAGE));
		text_list_free(&events);
		tcs_capture_free(capture);
		free(machine.writer.bytes.items);
	}
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, instructions_are_classified_alike, 0, 6);
	tcase_add_loop_test(tests, engines_agree, 0, OPTION_LIMIT);
}
