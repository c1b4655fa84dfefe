// SPDX-License-Identifier: BSD-3-Clause
/*
 * Calls that are matched in bulk give the reports of OpenCSD's ranges, which the stacks follow one
 * by one. The programs are random, with all that the matching must leave to the stacks.
 */
#define put_bytes put_bytes_of_simulator
#include "../images/workshop.h"
#include "../sim/packet.h"
#include "decoding.h"
#undef put_bytes

#include <stdlib.h>

#include "analysis/stacks/threads.h"
#include "pass/decoder.h"

#define BASE 0x400000
#define FUNCTIONS 40
#define LENGTH 10
#define WORDS (FUNCTIONS * LENGTH)
#define DEEPEST 300
#define STEPS 150000

/* The last functions, of which the stubs come first. */
#define STUBS 4
static const char *const special_names[] = { "__a_veneer",      "__b_veneer", "__c_veneer",
					     "__setjmp_veneer", "setjmp",     "f1.cold",
					     "_Unwind_Resume" };
#define ORDINARY (FUNCTIONS - (unsigned)COUNT_OF(special_names))

enum kind {
	PLAIN,
	SKIP, /* conditional, over the next */
	LOOP,
	CALL,
	JUMP,
	INDIRECT_CALL,
	INDIRECT_JUMP,
	RETURN,
};

/* The bits of a test's number. */
enum option {
	WITH_TIME = 1 << 0,
	WITH_ODDITIES = 1 << 1,
	WITH_RETURN_STACK = 1 << 2,
	STRIPPED = 1 << 3,
	OPTION_LIMIT = 1 << 4,
};

struct thread_state {
	unsigned pc, depth, stack[DEEPEST];
};

struct machine {
	uint64_t random;
	unsigned options;
	enum kind kinds[WORDS];
	unsigned targets[WORDS];
	struct thread_state threads[2];
	unsigned running, pushed;
	struct packet_writer writer;
};

static unsigned below(struct machine *machine, unsigned limit)
{
	return (unsigned)random_below(&machine->random, limit);
}

static bool is_odd(struct machine *machine, unsigned one_in)
{
	return machine->options & WITH_ODDITIES && !below(machine, one_in);
}

static unsigned any_target(struct machine *machine)
{
	if (is_odd(machine, 30))
		return below(machine, WORDS);
	return LENGTH * below(machine, is_odd(machine, 4) ? FUNCTIONS : ORDINARY + STUBS - 1);
}

static void make_function(struct machine *machine, unsigned first)
{
	static const enum kind branches[] = { CALL,          CALL,          JUMP,  JUMP,
					      INDIRECT_CALL, INDIRECT_JUMP, RETURN };
	enum kind *kinds = machine->kinds + first;

	for (unsigned i = 0; i + 2 < LENGTH; i += 2) {
		kinds[i] = below(machine, 3) ? SKIP : below(machine, 4) ? PLAIN : LOOP;
		kinds[i + 1] =
			kinds[i] == SKIP ? branches[below(machine, COUNT_OF(branches))] : PLAIN;
		machine->targets[first + i] = kinds[i] == SKIP ? first + i + 2 : first;
		machine->targets[first + i + 1] = any_target(machine);
	}
	/* One that only calls or jumps on makes paths with many calls. */
	if (first + LENGTH < ORDINARY * LENGTH && first / LENGTH % 8 < 4 + first / LENGTH / 16) {
		kinds[0] = below(machine, 3) ? CALL : JUMP;
		machine->targets[first] = first + LENGTH;
		kinds[1] = PLAIN;
	}
	kinds[LENGTH - 1] = first + LENGTH < WORDS && is_odd(machine, 10) ? INDIRECT_CALL : RETURN;
	if (first / LENGTH - ORDINARY < STUBS) {
		kinds[0] = PLAIN;
		kinds[1] = INDIRECT_JUMP;
	}
}

static uint32_t word_of(const struct machine *machine, unsigned at)
{
	static const uint32_t words[] = { 0xd503201f, 0x54000001, 0x54000001, 0x94000000,
					  0x14000000, 0xd63f0000, 0xd61f0220, 0xd65f03c0 };
	enum kind kind = machine->kinds[at];
	uint32_t distance = machine->targets[at] - at;

	if (kind == SKIP || kind == LOOP)
		return words[kind] | (distance & 0x7ffff) << 5;
	return words[kind] | (kind == CALL || kind == JUMP ? distance & 0x3ffffff : 0);
}

static void build_program(struct machine *machine)
{
	FILE *source = fopen("random.S", "w");

	ck_assert(source);
	for (unsigned i = 0; i < FUNCTIONS; i++) {
		char name[32];

		snprintf(name, sizeof(name), "f%u", i);
		if (i >= ORDINARY)
			snprintf(name, sizeof(name), "%s", special_names[i - ORDINARY]);
		make_function(machine, i * LENGTH);
		fprintf(source, ".type %s, %%function\n.size %s, %d\n%s:\n", name, name, 4 * LENGTH,
			name);
		for (unsigned at = i * LENGTH; at < (i + 1) * LENGTH; at++)
			fprintf(source, ".inst %#x\n", word_of(machine, at));
	}
	ck_assert_int_eq(fclose(source), 0);
	run(A64 "gcc -nostdlib -static -Wl,--build-id=none,-e,%#x,-Ttext=%#x %s -o random random.S",
	    BASE, BASE, machine->options & STRIPPED ? "-s" : "");
}

static struct trace_address address_of_word(unsigned word)
{
	return (struct trace_address){ BASE + 4 * word, false };
}

static void put_thread(struct machine *machine)
{
	struct trace_context context = {
		.aarch64 = true, .non_secure = true, .has_id = true, .id = 1 + machine->running
	};

	packet_address_context(&machine->writer,
			       address_of_word(machine->threads[machine->running].pc), ADDRESS_64,
			       &context);
}

static unsigned return_target(struct machine *machine, struct thread_state *thread)
{
	if (thread->depth > 1 && is_odd(machine, 300)) {
		thread->depth--;
		machine->pushed = 0;
	}
	return thread->depth ? thread->stack[--thread->depth]
			     : LENGTH * below(machine, ORDINARY) + 2;
}

static void take_branch(struct machine *machine, struct thread_state *thread, enum kind kind)
{
	unsigned at = thread->pc;

	if (kind == RETURN)
		thread->pc = return_target(machine, thread);
	else if (kind == INDIRECT_JUMP && at / LENGTH < ORDINARY && !below(machine, 3))
		thread->pc = at + 1;
	else
		thread->pc = kind < INDIRECT_CALL ? machine->targets[at] : any_target(machine);
	if (kind == RETURN && machine->pushed)
		machine->pushed--;
	else if (kind >= INDIRECT_CALL)
		packet_address(&machine->writer, address_of_word(thread->pc), ADDRESS_SHORTEST);
	if (kind != CALL && kind != INDIRECT_CALL)
		return;
	thread->stack[thread->depth < DEEPEST ? thread->depth++ : DEEPEST - 1] = at + 1;
	if (machine->options & WITH_RETURN_STACK)
		machine->pushed = MIN(machine->pushed + 1, 8);
}

/* Returns whether an address has told where the thread is now. */
static bool step(struct machine *machine, unsigned usual_depth)
{
	struct thread_state *thread = &machine->threads[machine->running];
	enum kind kind = machine->kinds[thread->pc];
	bool taken = kind == SKIP   ? below(machine, thread->depth < usual_depth ? 2 : 20)
		     : kind == LOOP ? !below(machine, 4)
				    : kind != PLAIN;

	if (kind != PLAIN)
		packet_atom(&machine->writer, taken);
	if (taken)
		take_branch(machine, thread, kind);
	else
		thread->pc++;
	return kind == INDIRECT_CALL;
}

static void make_trace(struct machine *machine)
{
	for (unsigned i = 0, next_sync = 0; i < STEPS; i++) {
		if (i && !step(machine, i / 20000 % 2 ? 100 : 8))
			continue;
		if (i >= next_sync) {
			packet_async(&machine->writer);
			packet_trace_info(&machine->writer, 0);
			put_thread(machine);
			machine->pushed = 0;
			next_sync = i + 4000;
		} else if (machine->options & WITH_TIME && !below(machine, 30)) {
			packet_timestamp(&machine->writer, 3 * (uint64_t)i, CYCLES_UNKNOWN);
		} else if (is_odd(machine, 200)) {
			packet_trace_on(&machine->writer);
			machine->running = below(machine, 2);
			put_thread(machine);
			machine->pushed = 0;
		}
	}
	packet_async(&machine->writer);
}

static struct session open_random(unsigned seed)
{
	struct machine machine = { .random = seed, .options = seed % OPTION_LIMIT };
	struct session session = session_open(NULL, NULL);
	byte_list *bytes = &machine.writer.bytes;
	FILE *file = fopen("trace.bin", "w");

	build_program(&machine);
	make_trace(&machine);
	session.capture->dump.window_size = seed % 3 ? 32768 : 1024;
	ck_assert(file && fwrite(bytes->items, bytes->count, 1, file) && !fclose(file));
	ck_assert_ok(tcs_capture_add_path(session.capture, "trace.bin"));
	ck_assert_ok(tcs_capture_set_framing(session.capture, TCS_FRAMING_NONE));
	ck_assert_ok(tcs_capture_set_core(session.capture, "cortex-a53"));
	ck_assert_ok(tcs_capture_set_register(session.capture, "TRCCONFIGR",
					      seed & WITH_RETURN_STACK ? 0x1841 : 0x841));
	ck_assert_ok(tcs_capture_set_clock(session.capture, 1000000));
	ck_assert_ok(tcs_capture_add_elf(session.capture, "random", TCS_PLACE_SLIDE, 0));
	free(bytes->items);
	return session;
}

static char *report(struct tcs_decoder *decoder, const struct tcs_output *output,
		    enum tcs_engine engine, unsigned threads)
{
	char *text;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	ck_assert(stream);
	tcs_decoder_reset(decoder);
	ck_assert_ok(tcs_decoder_set_engine(decoder, engine));
	ck_assert_ok(tcs_decoder_set_threads(decoder, threads));
	decoder->division.eager = true;
	ck_assert_ok(tcs_write(decoder, output, stream));
	ck_assert_int_eq(fclose(stream), 0);
	return text;
}

static void compare_reports(struct tcs_decoder *decoder)
{
	static const struct tcs_amount least = { 40, TCS_UNIT_INSTRUCTIONS };
	static const struct tcs_output outputs[] = {
		{ sizeof(*outputs), .format = TCS_FORMAT_CALL_GRAPH },
		{ sizeof(*outputs), .format = TCS_FORMAT_LATENCY, .flags = TCS_WRITE_JSON },
		{ sizeof(*outputs), .format = TCS_FORMAT_FOLDED },
		{ sizeof(*outputs), .format = TCS_FORMAT_TIMELINE, .min_duration = &least },
		{ sizeof(*outputs), .format = TCS_FORMAT_HTML },
	};

	for (size_t i = 0; i < COUNT_OF(outputs); i++) {
		char *expected = report(decoder, &outputs[i], TCS_ENGINE_OPENCSD, 1);

		for (unsigned threads = 1; threads <= 3; threads += 2) {
			char *text = report(decoder, &outputs[i], TCS_ENGINE_AUTO, threads);
			size_t same = 0;

			while (text[same] && text[same] == expected[same])
				same++;
			ck_assert_msg(text[same] == expected[same],
				      "format %d, %u threads:\n%.300s\nexpected:\n%.300s",
				      outputs[i].format, threads, text + same - MIN(same, 150),
				      expected + same - MIN(same, 150));
			free(text);
		}
		free(expected);
	}
}

struct shares {
	uint64_t matched, entered, previews, restarts, digest;
	bool cramped;
	struct consumer stacks;
};

static bool on_enter(void *data, struct thread *thread)
{
	struct shares *shares = data;

	shares->entered++;
	shares->digest = table_mix(table_mix(shares->digest, thread_top(thread)->site),
				   thread_top(thread)->routine->start + thread->instructions);
	return true;
}

static bool on_calls(void *data, struct thread *thread, const struct matched_calls *run)
{
	struct shares *shares = data;

	shares->matched += run->count;
	for (size_t i = 0; i < run->count; i++)
		shares->digest =
			table_mix(table_mix(shares->digest, matched_site(run, i)),
				  matched_callee(run, i)->start + thread->instructions +
					  point_instructions(run->calls[i].entry - run->from));
	return true;
}

static bool consume(void *data, const struct batch *batch)
{
	struct shares *shares = data;
	struct segments *segments = ((struct stacks *)shares->stacks.data)->segments;

	shares->previews += batch->preview != NULL;
	if (shares->cramped && segments->items && segments->count < MOST_SEGMENTS - 1000)
		segments->count = MOST_SEGMENTS - 1000;
	if (shares->cramped && segments->compact->first > 50000) {
		segments->compact->first = 50000;
		shares->restarts++;
	}
	return shares->stacks.consume(shares->stacks.data, batch);
}

static struct tcs_error *finish(void *data, struct tcs_error *error)
{
	const struct shares *shares = data;

	return shares->stacks.finish(shares->stacks.data, error);
}

static struct shares follow(struct tcs_decoder *decoder, enum tcs_engine engine, unsigned threads,
			    bool cramped)
{
	struct shares shares = { .cramped = cramped };

	tcs_decoder_reset(decoder);
	ck_assert_ok(tcs_decoder_set_engine(decoder, engine));
	ck_assert_ok(tcs_decoder_set_threads(decoder, threads));
	shares.stacks = tcsi_stacks_consumer(
		decoder,
		&(struct stack_observer){ .data = &shares, .enter = on_enter, .calls = on_calls });
	ck_assert_ok(pass_run_one(decoder,
				  (struct consumer){ &shares, consume, finish, shares.stacks.needs,
						     shares.stacks.previewer }));
	return shares;
}

START_TEST(random_programs_give_the_same_reports)
{
	struct session session = open_random((unsigned)_i);

	compare_reports(session.decoder);
	session_close(&session);
}
END_TEST

START_TEST(calls_are_matched_on_any_thread_and_when_the_tables_start_over)
{
	struct session session = open_random(3 * OPTION_LIMIT);
	struct shares expected = follow(session.decoder, TCS_ENGINE_OPENCSD, 1, false);

	ck_assert_uint_eq(expected.matched, 0);
	for (unsigned way = 0; way < 4; way++) {
		struct shares shares =
			follow(session.decoder, TCS_ENGINE_AUTO, way & 1 ? 3 : 1, way & 2);

		ck_assert_uint_eq(shares.digest, expected.digest);
		ck_assert_uint_eq(shares.matched + shares.entered, expected.entered);
		ck_assert(way & 2 ? shares.restarts > 1
				  : way & 1 || shares.matched > shares.entered / 4);
		ck_assert_int_eq(shares.previews != 0, way & 1);
	}
	session_close(&session);
}
END_TEST

void add_tests(TCase *tests)
{
	const char *seeds = getenv("TRACECS_SEEDS");

	use_workshop(tests);
	tcase_add_loop_test(tests, random_programs_give_the_same_reports, 0,
			    seeds ? (int)strtol(seeds, NULL, 0) : OPTION_LIMIT);
	tcase_add_test(tests, calls_are_matched_on_any_thread_and_when_the_tables_start_over);
}
