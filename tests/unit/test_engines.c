// SPDX-License-Identifier: BSD-3-Clause
/*
 * Random runs through random code must decode alike in every engine, however they are damaged.
 * TRACECS_SEEDS sets how many each test tries, and TRACECS_FIRST_SEED where it starts.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "../cases/passes.h"
#include "../sim/packet.h"
#include "util/bytes.h"

#define WORDS 160
#define STACK_DEPTH 16

enum kind {
	PLAIN,
	JUMP,
	CONDITIONAL,
	CALL,
	INDIRECT_JUMP,
	INDIRECT_CALL,
	RETURN,
	EXCEPTION_RETURN,
	BARRIER,
};

/* The bits of a test's number. */
enum option {
	WITH_ETE = 1 << 0,
	WITH_RETURN_STACK = 1 << 1,
	WITH_STRAY_PACKETS = 1 << 2,
	WITH_DAMAGE = 1 << 3,
	WITH_FREQUENT_TIMING = 1 << 4,
	OPTION_LIMIT = 1 << 5,
};

struct machine {
	uint64_t random;
	unsigned options;
	bool has_frequent_cycles, has_frequent_timestamps;
	uint64_t base;
	uint8_t code[4 * WORDS];
	enum kind kinds[WORDS];
	unsigned targets[WORDS];
	unsigned pc;
	unsigned stack[STACK_DEPTH], top, depth;
	struct packet_writer writer;
};

static unsigned below(struct machine *machine, unsigned limit)
{
	return (unsigned)random_below(&machine->random, limit);
}

static void make_code(struct machine *machine)
{
	static const struct {
		enum kind kind;
		uint32_t word;
	} forms[] = {
		{ JUMP, 0x14000000 },          { CALL, 0x94000000 },
		{ CALL, 0x94000000 },          { CONDITIONAL, 0x54000001 },
		{ CONDITIONAL, 0x54000011 },   { CONDITIONAL, 0xb4000000 },
		{ INDIRECT_JUMP, 0xd61f0000 }, { INDIRECT_CALL, 0xd63f0000 },
		{ INDIRECT_CALL, 0xd73f0801 }, { RETURN, 0xd65f03c0 },
		{ RETURN, 0xd65f0bff },        { EXCEPTION_RETURN, 0xd69f03e0 },
		{ BARRIER, 0xd5033fdf },
	};

	for (unsigned i = 0; i < WORDS; i++) {
		unsigned form = below(machine, sizeof(forms) / sizeof(*forms));
		bool plain = i < WORDS - 1 && below(machine, 5) < 3;
		enum kind kind = plain ? PLAIN : forms[i < WORDS - 1 ? form : 0].kind;
		uint32_t word = plain ? 0xd503201f : forms[i < WORDS - 1 ? form : 0].word;

		machine->kinds[i] = kind;
		machine->targets[i] = below(machine, WORDS);
		if (kind == JUMP || kind == CALL)
			word |= (machine->targets[i] - i) & 0x3ffffff;
		else if (kind == CONDITIONAL)
			word |= ((machine->targets[i] - i) & 0x7ffff) << 5;
		store32(machine->code + 4 * i, word);
	}
}

static struct trace_address address_of(const struct machine *machine, unsigned word)
{
	return (struct trace_address){ machine->base + 4 * word, false };
}

static void put_address(struct machine *machine, unsigned word)
{
	packet_address(&machine->writer, address_of(machine, word),
		       below(machine, 8) ? ADDRESS_SHORTEST : ADDRESS_64);
}

static struct trace_context any_context(struct machine *machine)
{
	unsigned bits = below(machine, 8);

	return (struct trace_context){
		.level = bits & 1,
		.aarch64 = true,
		.non_secure = true,
		.has_id = bits & 2,
		.id = bits >> 2,
	};
}

static void put_address_context(struct machine *machine, unsigned word)
{
	struct trace_context context = any_context(machine);

	packet_address_context(&machine->writer, address_of(machine, word), ADDRESS_64, &context);
}

static void put_byte(struct machine *machine, unsigned byte)
{
	packet_flush_atoms(&machine->writer);
	APPEND(&machine->writer.bytes, (uint8_t)byte);
}

static void put_sync(struct machine *machine)
{
	packet_async(&machine->writer);
	packet_trace_info(&machine->writer, 4);
	machine->depth = 0;
}

/* A source address is an address packet under another header. */
static void put_source_address(struct machine *machine, unsigned word)
{
	packet_address(&machine->writer, address_of(machine, word), ADDRESS_64);
	machine->writer.bytes.items[machine->writer.bytes.count - 9] = 0xb8;
}

static void take_exception(struct machine *machine, bool at_target)
{
	while (!at_target && machine->kinds[machine->pc] == PLAIN && below(machine, 2))
		machine->pc++;
	packet_exception(&machine->writer, 14, at_target);
	if (at_target && below(machine, 2))
		put_address_context(machine, machine->pc);
	else
		put_address(machine, machine->pc);
	machine->pc = below(machine, WORDS);
	put_address_context(machine, machine->pc);
}

static void branch_indirectly(struct machine *machine, enum kind kind)
{
	if (kind == EXCEPTION_RETURN && !(machine->options & WITH_ETE))
		packet_exception_return(&machine->writer);
	if (kind == RETURN && machine->depth && below(machine, 8)) {
		machine->depth--;
		machine->pc = machine->stack[machine->top-- % STACK_DEPTH];
		return;
	}
	machine->pc = below(machine, WORDS);
	if (below(machine, 16))
		put_address(machine, machine->pc);
	else
		take_exception(machine, true);
}

static void put_timing(struct machine *machine)
{
	struct packet_writer *writer = &machine->writer;

	if (machine->has_frequent_cycles && !below(machine, 3))
		packet_cycle_count(writer, 4 + below(machine, 1U << below(machine, 16)));
	if (machine->has_frequent_timestamps && !below(machine, 3))
		packet_timestamp(writer,
				 writer->timestamp + below(machine, 1U << below(machine, 12)),
				 below(machine, 4) ? CYCLES_UNKNOWN : below(machine, 4096));
}

static void run_block(struct machine *machine)
{
	unsigned at = machine->pc;
	enum kind kind;
	bool taken;

	while (machine->kinds[at] == PLAIN)
		at++;
	kind = machine->kinds[at];
	taken = kind != CONDITIONAL || below(machine, 2);
	if (taken && (machine->options & WITH_ETE) && !below(machine, 12))
		put_source_address(machine, at);
	else
		packet_atom(&machine->writer, taken);
	put_timing(machine);
	if ((kind == CALL || kind == INDIRECT_CALL) && (machine->options & WITH_RETURN_STACK)) {
		machine->stack[++machine->top % STACK_DEPTH] = at + 1;
		machine->depth += machine->depth < STACK_DEPTH;
	}
	if (kind >= INDIRECT_JUMP && kind <= EXCEPTION_RETURN)
		branch_indirectly(machine, kind);
	else
		machine->pc = taken && kind != BARRIER ? machine->targets[at] : at + 1;
	if (!below(machine, 4))
		put_timing(machine);
}

static void synchronise(struct machine *machine)
{
	put_sync(machine);
	if (!below(machine, 3))
		run_block(machine);
	if (!below(machine, 4))
		put_address(machine, machine->pc);
	else
		put_address_context(machine, machine->pc);
	machine->depth = 0;
}

/* Well formed, but with no regard for what ran. */
static void put_stray_packet(struct machine *machine)
{
	struct trace_context context = any_context(machine);
	unsigned word = below(machine, WORDS + 8);
	bool ete = machine->options & WITH_ETE;

	switch (below(machine, 11)) {
	case 0:
		put_byte(machine, 0xc0 + below(machine, 0x40));
		break;
	case 1:
		put_address(machine, word);
		break;
	case 2:
		packet_context(&machine->writer, &context);
		break;
	case 3:
		packet_exception(&machine->writer, 12, below(machine, 2));
		put_address(machine, word);
		break;
	case 4:
		packet_trace_on(&machine->writer);
		break;
	case 5:
		put_sync(machine);
		break;
	case 6:
		if (ete)
			put_source_address(machine, word);
		break;
	case 7:
		put_byte(machine, ete ? 0x0a + below(machine, 2) : 0x07);
		break;
	case 8:
		put_byte(machine, 0xac); /* Q, with a count */
		put_byte(machine, below(machine, 6));
		context.aarch64 = below(machine, 4);
		if (below(machine, 2))
			put_address(machine, word);
		else
			packet_address_context(&machine->writer, address_of(machine, word),
					       ADDRESS_64, &context);
		break;
	case 9: /* a stretch of AArch32 */
		context.aarch64 = false;
		packet_context(&machine->writer, &context);
		put_byte(machine, 0xc0 + below(machine, 0x40));
		put_address_context(machine, word);
		break;
	default:
		packet_overflow(&machine->writer);
		synchronise(machine);
	}
}

static void step(struct machine *machine)
{
	/* Long stretches of code let paths come again. */
	unsigned choice = below(machine, machine->options & WITH_FREQUENT_TIMING ? 500 : 100);

	if (choice < 4) {
		synchronise(machine);
	} else if (choice < 7) {
		take_exception(machine, false);
	} else if (choice < 8) {
		packet_trace_on(&machine->writer);
		machine->depth = 0;
		machine->pc = below(machine, WORDS);
		put_address_context(machine, machine->pc);
	} else if (choice < 9) {
		packet_timestamp(&machine->writer, below(machine, 1 << 20), CYCLES_UNKNOWN);
	} else if (choice < 10) {
		packet_cycle_count(&machine->writer, 4 + below(machine, 30));
	} else if (choice < 18 && (machine->options & WITH_STRAY_PACKETS)) {
		put_stray_packet(machine);
	} else {
		run_block(machine);
	}
}

static void make_trace(struct machine *machine)
{
	byte_list *bytes = &machine->writer.bytes;

	put_sync(machine);
	put_address_context(machine, machine->pc);
	for (unsigned i = 0; i < (machine->options & WITH_FREQUENT_TIMING ? 1000 : 300); i++)
		step(machine);
	packet_flush_atoms(&machine->writer);
	for (unsigned i = 0; (machine->options & WITH_DAMAGE) && i < 8; i++) {
		uint8_t *byte = &bytes->items[below(machine, (unsigned)bytes->count)];

		*byte ^= (uint8_t)(i % 2 ? 1U << below(machine, 8) : below(machine, 256));
	}
}

static void add_code(struct tcs_capture *capture, const struct machine *machine, unsigned first,
		     unsigned end)
{
	ck_assert_ok(tcs_capture_add_code(capture, "code", machine->code + 4 * first,
					  4 * (end - first), machine->base + 4 * first));
}

static struct tcs_capture *make_capture(struct machine *machine)
{
	const byte_list *bytes = &machine->writer.bytes;
	struct tcs_capture *capture;

	ck_assert_ok(tcs_capture_new(&capture));
	ck_assert_ok(tcs_capture_add_bytes(capture, "trace", bytes->items, bytes->count));
	ck_assert_ok(tcs_capture_set_framing(capture, TCS_FRAMING_NONE));
	ck_assert_ok(
		tcs_capture_set_core(capture, machine->options & WITH_ETE ? "ete" : "cortex-a53"));
	ck_assert_ok(tcs_capture_set_register(capture, "TRCIDR0", 0x28018ea1)); /* with Q */
	ck_assert_ok(tcs_capture_set_register(capture, "TRCCONFIGR",
					      machine->options & WITH_RETURN_STACK ? 0x1001 : 1));
	/* Two images that touch, and often a hole before the third. */
	add_code(capture, machine, 0, 50);
	add_code(capture, machine, 50, 100);
	add_code(capture, machine, 100 + 6 * below(machine, 3), WORDS);
	return capture;
}

static uint64_t setting(const char *name, uint64_t otherwise)
{
	const char *text = getenv(name);

	return text ? strtoull(text, NULL, 0) : otherwise;
}

START_TEST(engines_agree)
{
	uint64_t first = setting("TRACECS_FIRST_SEED", 0), seeds = setting("TRACECS_SEEDS", 40);
	size_t event_count = 0;

	for (uint64_t seed = first; seed < first + seeds; seed++) {
		struct machine machine = {
			.random = seed * OPTION_LIMIT + (unsigned)_i,
			.options = (unsigned)_i,
			.has_frequent_cycles = (_i & WITH_FREQUENT_TIMING) && seed % 3 != 0,
			.has_frequent_timestamps = (_i & WITH_FREQUENT_TIMING) && seed % 3 != 1,
			.base = seed % 2 ? UINT64_C(0xffff80001001ff00) : 0x41ff00,
		};
		struct tcs_capture *capture;
		text_list events = { 0 };
		char *difference;

		make_code(&machine);
		make_trace(&machine);
		capture = make_capture(&machine);
		difference = compare_passes(capture, &events);
		ck_assert_msg(!difference, "seed %" PRIu64 ": %s", seed, difference);
		event_count += events.count;
		text_list_free(&events);
		tcs_capture_free(capture);
		free(machine.writer.bytes.items);
	}
	/* Engines that decode nothing would agree too. */
	ck_assert_uint_gt(event_count, 50 * seeds);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, engines_agree, 0, OPTION_LIMIT);
}
