// SPDX-License-Identifier: BSD-3-Clause
/* What the reader makes of the records that Linux writes when two CPUs meet at a sink. */
#include <stdlib.h>
#include <string.h>

#include "../sim/formatter.h"
#include "perf_builder.h"
#include "util/sink_watch.h"

#define SWITCH 14
#define ITRACE_START 12
#define SWITCH_OUT BIT_13
#define SAMPLE_CPU 0x80U
#define TRACE_IDS 10
#define SWITCH_IDS 20

/*
 * A step is a CPU and a letter: "i" enters, "o" leaves, and a capital delivers a run of that name.
 * The runs A and B have a timestamp, and U has none.
 */
static const struct {
	const char *steps;
	const char *fragments; /* "!" is a loss */
} cases[] = {
	{ "0i 0o 0A 1i 1o 1B", "48 48;" },
	/* The last to leave copies for both. */
	{ "0i 1i 0o 1o 1A 0i 0o 0B", "48 48;" },
	/* CPU 1 enters during the copy, and gets the old bytes again. */
	{ "0i 0o 1i 0A 1o 1A 0i 0o 0B", "!48 !48;" },
	/* Each leaves the copy to the other. */
	{ "0i 0o 0A 0i 1i 0o 1o 0i 0o 0B", "48 !48;" },
	{ "0i 0o 0A 0i 1i 0o 1o", "48 !0;" },
	/* A task that exits is seen to leave only after its copy, which another may have missed. */
	{ "0i 1i 0o 1A 1o", "48;" },
	{ "1i 0i 0o 1A 1o", "48 !0;" },
	/* One CPU can run the same code twice, but not at the same time. */
	{ "0i 0o 0U 0i 0o 0U", "48 48;" },
	{ "0i 0o 0A 0i 0o 0A 0i 0o 0B", "48 !48;" },
};

static void deliver(int cpu, char name, uint64_t positions[2])
{
	uint8_t packets[40] = { [11] = 0x80, 0x01, 0x00, 0x02, name == 'U' ? 0 : (uint8_t)name };
	byte_list frames = { 0 };

	memset(packets + 16, 0xf7, sizeof(packets) - 16);
	format_source(&frames, 0x10, packets, sizeof(packets));
	aux(positions[cpu], frames.count, 0);
	record(71, 0, WORDS(frames.count, positions[cpu], 0, PAIR(cpu, -1), (uint32_t)cpu), NULL);
	put_bytes(&perf.data, frames.items, frames.count);
	positions[cpu] += frames.count;
	free(frames.items);
}

/* An event with an ID for each of two CPUs. */
static void add_event(uint32_t type, uint64_t sample_type, uint64_t first_id)
{
	byte_list attr = { 0 };

	put_attr(&attr, type, sample_type, 0);
	put_number(&attr, first_id, 8);
	put_number(&attr, first_id + 1, 8);
	record_bytes(64, 0, attr.items, attr.count);
	free(attr.items);
}

/* As csrecord writes them, switches name their CPU. As "perf record" does, they do not. */
static void check_case(int number, uint64_t switch_fields)
{
	uint64_t positions[2] = { 0 };

	begin_file(TIMED, 0);
	add_event(8, TIMED, TRACE_IDS);
	add_event(1, switch_fields, SWITCH_IDS);
	etm4_cpus(2);
	for (const char *step = cases[number].steps; *step; step += step[2] ? 3 : 2) {
		int cpu = step[0] - '0';

		at(perf.time + 10, cpu, 7, 7 + cpu);
		perf.sample_type = TIMED;
		perf.id = TRACE_IDS + (unsigned)cpu;
		if (step[1] != 'i' && step[1] != 'o') {
			deliver(cpu, step[1], positions);
			continue;
		}
		if (step[1] == 'i')
			record(ITRACE_START, 0, WORDS(PAIR(7, 7 + cpu)), NULL);
		perf.sample_type = switch_fields;
		perf.id = SWITCH_IDS + (unsigned)cpu;
		record(SWITCH, step[1] == 'o' ? SWITCH_OUT : 0, NULL, 0, NULL);
	}
	perf.sample_type = TIMED;
	ck_assert_ok(read_built());
	ck_assert_str_eq(strchr(outline(), '|') + 2, cases[number].fragments);
	ck_assert_int_eq(has_note("met at a shared sink"),
			 strchr(cases[number].fragments, '!') != NULL);
}

START_TEST(losses_are_marked_and_repeats_dropped)
{
	check_case(_i, TIMED);
}
END_TEST

START_TEST(switches_need_not_name_their_cpu)
{
	check_case(_i, TIMED & ~SAMPLE_CPU);
}
END_TEST

/* A run of one sync, next to a longer one. Both end in a frame of padding. */
START_TEST(padding_alone_makes_no_repeat)
{
	const struct run_sample runs[] = { { .size = 2 * FRAME_SIZE }, { .size = 9 * FRAME_SIZE } };
	struct sink_watch watch = { 0 };
	struct sink_user users[2] = { 0 };

	ck_assert_int_eq(tcsi_sink_take_run(&watch, &users[0], &runs[_i], false), RUN_DIFFERS);
	ck_assert_int_eq(tcsi_sink_take_run(&watch, &users[1], &runs[!_i], true), RUN_DIFFERS);
	ck_assert_int_eq(tcsi_sink_take_run(&watch, &users[0], &runs[!_i], true), RUN_REPEATS);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, end_file);
	tcase_add_loop_test(tests, losses_are_marked_and_repeats_dropped, 0, COUNT_OF(cases));
	tcase_add_loop_test(tests, switches_need_not_name_their_cpu, 0, COUNT_OF(cases));
	tcase_add_loop_test(tests, padding_alone_makes_no_repeat, 0, 2);
}
