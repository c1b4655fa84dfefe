// SPDX-License-Identifier: BSD-3-Clause
#define put_bytes put_bytes_of_simulator
#include "../images/workshop.h"
#include "../sim/packet.h"
#undef put_bytes

#include "random_program.h"

#include <dwarf.h>
#include <stdlib.h>

#include "input/capture.h"

#define BASE 0x400000
#define FUNCTIONS 40
#define LENGTH 10
#define WORDS (FUNCTIONS * LENGTH)
#define DEEPEST 300
#define STEPS 150000
#define NAME_SIZE 32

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

/* The numbers of the abbreviations. */
enum entry {
	END_OF_CHILDREN,
	UNIT,
	FUNCTION,
	INLINED
};

static void put_entry(FILE *source, enum entry entry, const char *name, unsigned first,
		      unsigned end)
{
	fprintf(source, ".byte %d\n.asciz \"%s\"\n.quad %#x, %#x\n", entry, name, BASE + 4 * first,
		BASE + 4 * end);
}

/* With so few names, some are inlined in themselves, and some are functions too. */
/* NOLINTNEXTLINE(misc-no-recursion): each level is less likely */
static void put_inlined(struct machine *machine, FILE *source, unsigned first, unsigned end)
{
	static const char *const names[] = { "a", "b", "c", "d", "f2", "f5" };

	for (unsigned next; first < end; first = next) {
		next = first + 1 + below(machine, end - first);
		if (below(machine, 2))
			continue;
		put_entry(source, INLINED, names[below(machine, COUNT_OF(names))], first, next);
		put_inlined(machine, source, first, next);
	}
	fprintf(source, ".byte %d\n", END_OF_CHILDREN);
}

static void name_function(unsigned index, char name[static NAME_SIZE])
{
	if (index < ORDINARY)
		snprintf(name, NAME_SIZE, "f%u", index);
	else
		snprintf(name, NAME_SIZE, "%s", special_names[index - ORDINARY]);
}

static void put_dwarf(struct machine *machine, FILE *source)
{
	static const unsigned tags[] = { [UNIT] = DW_TAG_compile_unit,
					 [FUNCTION] = DW_TAG_subprogram,
					 [INLINED] = DW_TAG_inlined_subroutine };

	fputs(".section .debug_abbrev\n", source);
	for (unsigned entry = UNIT; entry <= INLINED; entry++)
		fprintf(source, ".byte %u, %u, %d, %d, %d, %d, %d, %d, %d, 0, 0\n", entry,
			tags[entry], DW_CHILDREN_yes, DW_AT_name, DW_FORM_string, DW_AT_low_pc,
			DW_FORM_addr, DW_AT_high_pc, DW_FORM_addr);
	fputs(".byte 0\n.section .debug_info\n.long 2f - 1f\n1: .short 4\n.long 0\n.byte 8\n",
	      source);
	put_entry(source, UNIT, "random.c", 0, WORDS);
	for (unsigned i = 0; i < FUNCTIONS; i++) {
		char name[NAME_SIZE];

		name_function(i, name);
		put_entry(source, FUNCTION, name, i * LENGTH, (i + 1) * LENGTH);
		put_inlined(machine, source, i * LENGTH, (i + (below(machine, 3) != 0)) * LENGTH);
	}
	fprintf(source, ".byte %d\n2:\n", END_OF_CHILDREN);
}

static void build_program(struct machine *machine)
{
	FILE *source = fopen("random.S", "w");

	ck_assert(source);
	for (unsigned i = 0; i < FUNCTIONS; i++) {
		char name[NAME_SIZE];

		name_function(i, name);
		make_function(machine, i * LENGTH);
		fprintf(source, ".type %s, %%function\n.size %s, %d\n%s:\n", name, name, 4 * LENGTH,
			name);
		for (unsigned at = i * LENGTH; at < (i + 1) * LENGTH; at++)
			fprintf(source, ".inst %#x\n", word_of(machine, at));
	}
	if (machine->options & WITH_INLINES)
		put_dwarf(machine, source);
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

struct session open_random(unsigned seed)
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
