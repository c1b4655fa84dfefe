// SPDX-License-Identifier: BSD-3-Clause
/* Recordings of many CPUs, whose trace IDs a reset through sysfs may have changed. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../sim/formatter.h"
#include "infer/sources.h"
#include "perf_builder.h"

#define TRUNCATED 1
#define NO_SYNC 0x100

static const struct {
	const char *release;
	struct {
		int cpu;
		unsigned id; /* 0 ends the list */
		uint64_t flags;
	} runs[4];
	const char *sources; /* "ID@CPU" */
	const char *said;
} cases[] = {
	{ "6.1.0", { { 0, 0x10, 0 }, { 15, 0x2e, 0 } }, " 10@0 2e@15", NULL },
	{ "6.1.0", { { 0, 0x01, 0 }, { 3, 0x16, 0 } }, " 1@0 16@3", "taken to be CPU + 1" },
	/* CPU 15 takes the ID that CPU 0 has given up, and CPU 45 that of CPU 15. */
	{ "5.15.0",
	  { { 0, 0x01, 0 }, { 15, 0x10, 0 }, { 45, 0x2e, 0 } },
	  " 1@0 10@15 2e@45",
	  "taken to be CPU + 1" },
	/* Nothing shows that CPU 0 has. */
	{ "6.1.0", { { 1, 0x02, 0 }, { 15, 0x10, 0 } }, " 2@1 10@-1", "may be that of two CPUs" },
	{ "6.1.0", { { 15, 0x10, TRUNCATED } }, " 10@-1", "may be that of two CPUs" },
	{ "6.1.0", { { 0, 0x10, 0 }, { 15, 0x10, 0 } }, " 10@-1", "may be that of two CPUs" },
	/* CPU 15 emptied the sink, in which CPU 0 had overwritten its trace. */
	{ "6.1.0", { { 0, 0x10, 0 }, { 15, 0x10, TRUNCATED } }, " 10@0", NULL },
	/* These bytes are not a reset unit's. */
	{ "6.1.0", { { 0, 0x01, 0 }, { 0, 0x10, 0 } }, " 10@0 dropped", "no trace unit" },
	{ "6.1.0", { { 0, 0x01, NO_SYNC }, { 1, 0x12, 0 } }, " 12@1 dropped", "no trace unit" },
	{ "6.3.0", { { 0, 0x01, 0 }, { 1, 0x12, 0 } }, " 12@1 dropped", "no trace unit" },
};

static void add_run(int cpu, unsigned id, uint64_t flags, uint64_t positions[])
{
	/* The timestamp keeps a run from being taken for a repeat of another CPU's. */
	const uint8_t sync_and_info[] = { [11] = 0x80, 0x01, 0x01, 0x00, 0x04, 0x02, (uint8_t)cpu };
	byte_list frames = { 0 };

	format_source(&frames, (uint8_t)id, sync_and_info + (flags & NO_SYNC ? 8 : 0),
		      sizeof(sync_and_info) - (flags & NO_SYNC ? 8 : 0));
	at(perf.time + 100, cpu, 7, 7);
	aux(positions[cpu], frames.count, flags & TRUNCATED);
	record(71, 0, WORDS(frames.count, positions[cpu], 0, PAIR(cpu, -1), (uint32_t)cpu), NULL);
	put_bytes(&perf.data, frames.items, frames.count);
	positions[cpu] += frames.count;
	free(frames.items);
}

START_TEST(no_cpu_gets_the_trace_of_another)
{
	struct table seams = NO_SEAMS;
	struct source_list source_list = { 0 };
	struct notes notes = { 0 };
	uint64_t positions[48] = { 0 };
	char found[128] = "", said[1024] = "";

	begin_file(TIMED, 0);
	put_number(&perf.features[4], strlen(cases[_i].release) + 1, 4);
	put_bytes(&perf.features[4], cases[_i].release, strlen(cases[_i].release) + 1);
	etm4_cpus(COUNT_OF(positions));
	for (size_t i = 0; cases[_i].runs[i].id; i++)
		add_run(cases[_i].runs[i].cpu, cases[_i].runs[i].id, cases[_i].runs[i].flags,
			positions);
	ck_assert_ok(read_built());
	ck_assert_ok(tcsi_sources_find(&source_list, perf.capture, &seams, &(struct selection){ 0 },
				       1, &notes));
	for (size_t i = 0; i < source_list.sources.count; i++)
		tcsi_append(found, sizeof(found), " %x@%d",
			    (unsigned)source_list.sources.items[i]->public.id,
			    source_list.sources.items[i]->public.cpu);
	tcsi_append(found, sizeof(found), "%s", source_list.dropped ? " dropped" : "");
	for (size_t i = 0; i < notes.list.count; i++)
		tcsi_append(said, sizeof(said), "%s\n", notes.list.items[i]->text);
	ck_assert_str_eq(found, cases[_i].sources);
	ck_assert_msg(cases[_i].said ? strstr(said, cases[_i].said) != NULL : !*said, "said: %s",
		      said);
	tcsi_source_list_clear(&source_list);
	tcsi_notes_clear(&notes);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, end_file);
	tcase_add_loop_test(tests, no_cpu_gets_the_trace_of_another, 0, COUNT_OF(cases));
}
