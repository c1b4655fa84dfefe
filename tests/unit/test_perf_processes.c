// SPDX-License-Identifier: BSD-3-Clause
/* What a recording says of threads, their code and the time. */
#include <inttypes.h>
#include <stdio.h>

#include "perf_builder.h"

#define KERNEL UINT64_C(0xffff800008000000)

static void begin(uint64_t flags)
{
	begin_file(TIMED, flags);
	etm4_cpus(2);
	auxtrace(0, -1, 0, 16);
}

/* The process, its name and its files, then "?" if that is a guess. */
static const char *view(int64_t tid, uint64_t from, uint64_t to)
{
	static char text[256];
	struct thread_view found = tcsi_recording_thread(perf.recording, tid, from, to, 0);
	FILE *stream = fmemopen(text, sizeof(text), "w");

	fprintf(stream, "%" PRId64 " %s", found.pid, found.command ? found.command : "-");
	for (size_t i = 0; found.layout && i < found.layout->count; i++)
		fprintf(stream, " %s", found.layout->maps[i]->path);
	fputs(has_rivals(&found.rivals) ? "?" : "", stream);
	fclose(stream);
	return text;
}

START_TEST(children_inherit_until_they_exec)
{
	begin(0);
	at(40, 1, 8, 8);
	comm("child", BIT_13);
	map(0x1000, 0x1000, 0, "/child");
	at(10, 0, 7, 7);
	comm("sh", 0);
	map(0x1000, 0x1000, 0, "/sh");
	at(20, 0, 7, 7);
	forks(8, 8);
	forks(7, 9);
	at(30, 0, 7, 9);
	map(0x5000, 0x1000, 0, "/late");
	at(50, 1, 8, 8);
	record(4, 0, WORDS(PAIR(8, 7), PAIR(8, 7), 50), NULL);
	at(90, 0, 7, 7);
	forks(7, 8);
	ck_assert_ok(read_built());
	ck_assert_str_eq(view(9, 0, TIME_LATEST), "7 sh /sh /late");
	ck_assert(!tcsi_recording_thread(perf.recording, 9, 0, 0, 0).changes);
	ck_assert(tcsi_recording_thread(perf.recording, 8, 0, 0, 0).changes);
	ck_assert_str_eq(view(8, 20, 39), "8 sh /sh");
	ck_assert_str_eq(view(8, 38, 55), "8 child /child?");
	ck_assert_str_eq(view(8, 51, 55), "8 child /child");
	ck_assert_str_eq(view(8, 60, 95), "7 sh /sh /late");
	ck_assert_str_eq(view(99, 0, 95), "-1 -");
	ck_assert_uint_eq(tcsi_recording_thread(perf.recording, 8, 25, 25, 0).until, 40);
	ck_assert_uint_eq(tcsi_recording_thread(perf.recording, 8, 95, 95, 0).until, TIME_LATEST);
	ck_assert_uint_eq(tcsi_recording_all_maps(perf.recording)->count, 3);
}

/* Each layout's address space is made from the maps that it shows. */
START_TEST(hidden_maps_do_not_pile_up)
{
	begin(0);
	at(1, 0, 7, 7);
	comm("host", 0);
	map(0x1000, 0x3000, 0, "/host");
	for (uint64_t time = 10; time < 5000; time++) {
		at(time, 0, 7, 7);
		map(0x2000, 0x1000, 0, time % 2 ? "/odd" : "/even");
	}
	ck_assert_ok(read_built());
	ck_assert_uint_eq(tcsi_recording_thread(perf.recording, 7, 20, 20, 0).until, 21);
	for (uint64_t time = 10; time < 5000; time++) {
		struct map_list shown = layout_shown(
			tcsi_recording_thread(perf.recording, 7, time, time, 0).layout);

		ck_assert_uint_lt(shown.count, 50);
		ck_assert_str_eq(shown.maps[0]->path, "/host");
		ck_assert_str_eq(shown.maps[shown.count - 1]->path, time % 2 ? "/odd" : "/even");
	}
}

START_TEST(an_address_tells_which_program_ran)
{
	static const struct {
		uint64_t address;
		const char *command;
		bool is_guess;
	} cases[] = { { 0x1800, "sh", false }, { 0x5800, "ls", false }, { 0x9800, "sh", true } };
	struct thread_view found;

	begin(0);
	at(10, 0, 7, 7);
	comm("sh", 0);
	map(0x1000, 0x1000, 0, "/sh");
	map(0x9000, 0x1000, 0, "/sh");
	at(90, 0, 7, 7);
	comm("ls", BIT_13);
	map(0x5000, 0x1000, 0, "/ls");
	map(0x9000, 0x1000, 0, "/ls");
	ck_assert_ok(read_built());
	found = tcsi_recording_thread(perf.recording, 7, 20, 100, cases[_i].address);
	ck_assert_str_eq(found.command, cases[_i].command);
	ck_assert_int_eq(has_rivals(&found.rivals), cases[_i].is_guess);
}

START_TEST(an_unknown_thread_has_the_code_of_the_only_process)
{
	struct thread_view found;

	begin(0);
	at(10, 0, 7, 7);
	map(0x1000, 0x1000, 0, "/a");
	forks(_i ? 8 : 7, 8);
	ck_assert_ok(read_built());
	found = tcsi_recording_any_thread(perf.recording, 0, TIME_LATEST, 0);
	ck_assert_int_eq(found.pid, _i ? -1 : 7);
	ck_assert(_i ? !found.layout : found.layout && found.layout->count == 1);
}

START_TEST(only_other_code_begins_a_layout)
{
	begin(0);
	at(10, 0, 7, 7);
	map(0x1000, 0x8000, 0, "/a");
	at(20, 0, 7, 7);
	map(0x2000, 0x1000, 0x1000, "/a");
	map(0x7000, 0x1000, 0, "[vdso]");
	record(1, 2 | BIT_13, WORDS(PAIR(7, 7), 0x3000, 0x1000, 0), "/data");
	forks(8, 8);
	at(30, 0, 8, 8);
	map(0x4000, 0x1000, 0, "/b");
	ck_assert_ok(read_built());
	ck_assert_str_eq(view(7, 0, TIME_LATEST), "7 - /a /a [vdso]");
	ck_assert_str_eq(view(8, 0, 29), "8 - /a /a [vdso]");
	ck_assert_str_eq(view(8, 30, 31), "8 - /a /a [vdso] /b");
	ck_assert_str_eq(view(8, 0, TIME_LATEST), "8 - /a /a [vdso] /b?");
}

START_TEST(the_launcher_is_not_traced)
{
	begin(_i ? ON_EXEC : 0);
	record(1, 2, WORDS(PAIR(7, 7), 0x1000, 0x1000, 0), "/perf");
	at(1000, 0, 7, 7);
	comm("ls", BIT_13);
	map(0x1000, 0x1000, 0, "/ls");
	ck_assert_ok(read_built());
	ck_assert_str_eq(view(7, 0, 1001), _i ? "7 ls /ls" : "7 - /perf?");
}

START_TEST(one_ring_orders_runs_without_times)
{
	begin_file(UNTIMED, 0);
	etm4_cpus(1);
	at(0, 0, 7, 7);
	map(0x1000, 0x1000, 0, "/a");
	aux(0, 16, 0);
	map(0x1000, 0x1000, 0, "/b");
	aux(16, 16, 0);
	aux(32, 16, 0);
	auxtrace(-1, 7, 0, 48);
	ck_assert_ok(read_built());
	ck_assert_str_eq(view(7, fragment_of(0, 0)->from, fragment_of(0, 0)->to), "7 - /a");
	ck_assert(tcsi_recording_thread(perf.recording, 7, fragment_of(0, 1)->from,
					fragment_of(0, 1)->to, 0)
			  .rivals.layouts[0]);
	ck_assert_str_eq(view(7, fragment_of(0, 2)->from, fragment_of(0, 2)->to), "7 - /a /b");
}

START_TEST(each_ring_orders_only_its_own_thread)
{
	begin_file(UNTIMED, 0);
	etm4_cpus(1);
	at(0, 0, 7, 7);
	map(0x1000, 0x1000, 0, "/a");
	forks(7, 8);
	aux(0, 16, 0);
	comm("b", BIT_13);
	map(0x1000, 0x1000, 0, "/b");
	aux(16, 16, 0);
	aux(32, 16, 0);
	auxtrace(-1, 7, 0, 48);
	at(0, 0, 7, 8);
	map(_i ? 0x1000 : 0x5000, 0x1000, 0, "/plugin");
	aux(0, 16, 0);
	auxtrace(-1, 8, 0, 16);
	ck_assert_ok(read_built());
	ck_assert_str_eq(view(7, fragment_of(0, 0)->from, fragment_of(0, 0)->to),
			 _i ? "7 - /a?" : "7 - /a /plugin");
	ck_assert_str_eq(view(7, fragment_of(0, 1)->from, fragment_of(0, 1)->to), "7 b /b?");
	ck_assert_str_eq(view(7, fragment_of(0, 2)->from, fragment_of(0, 2)->to), "7 b /b");
}

static int64_t on_cpu(int cpu, uint64_t from, uint64_t to)
{
	return tcsi_recording_thread_on_cpu(perf.recording, cpu, from, to,
					    &(uint64_t){ TIME_LATEST });
}

static uint64_t on_cpu_until(uint64_t time)
{
	uint64_t until = TIME_LATEST;

	tcsi_recording_thread_on_cpu(perf.recording, 0, time, time, &until);
	return until;
}

START_TEST(switches_say_who_had_a_cpu)
{
	begin(0);
	at(10, 0, 7, 7);
	record(15, BIT_13, WORDS(PAIR(8, 9)), NULL);
	at(11, 0, 8, 9);
	record(15, 0, WORDS(PAIR(7, 7)), NULL);
	at(30, 0, 8, 9);
	record(14, BIT_13, NULL, 0, NULL);
	at(50, 0, 8, 9);
	record(2, 0, WORDS(1, 3), NULL);
	ck_assert_ok(read_built());
	ck_assert_int_eq(on_cpu(0, 0, 9), 7);
	ck_assert_int_eq(on_cpu(0, 10, 29), 9);
	ck_assert_int_eq(on_cpu(0, 5, 20), -1);
	ck_assert_int_eq(on_cpu(0, 20, 40), -1);
	ck_assert_int_eq(on_cpu(1, 0, 9), -1);
	ck_assert_uint_eq(on_cpu_until(5), 10);
	ck_assert_uint_eq(on_cpu_until(11), 30);
	for (uint64_t time = 0; time < 60; time++)
		for (uint64_t later = time; later < MIN(on_cpu_until(time), 60); later++)
			ck_assert_int_eq(on_cpu(0, later, later), on_cpu(0, time, time));
	ck_assert_str_eq(view(9, 0, 0), "8 -");
	ck_assert(has_note("dropped 3 records"));
}

/* Linux: tools/lib/perf/include/perf/event.h. */
START_TEST(maps_have_kinds_and_build_ids)
{
	const struct wanted_code *const *maps;

	begin(0);
	record(1, 1, WORDS(PAIR(-1, 0), KERNEL + 0x9000, 0x1000, 0), "/m.ko");
	record(1, 1, WORDS(PAIR(-1, 0), KERNEL, UINT64_MAX, _i ? KERNEL + 8 : 0),
	       "[kernel.kallsyms]_stext");
	record(67, 0x8001, WORDS(PAIR(-1, 1), 2, 3, PAIR(20, 0x72656b5b)), "nel.kallsyms]");
	record(67, 2, WORDS(PAIR(-1, 1), 2, 3, PAIR(0, 0x622f)), NULL);
	at(10, 0, 7, 7);
	record(10, 0x4002, WORDS(PAIR(7, 7), 0x1000, 0x1000, 0, PAIR(8, 1), 2, 0, 5),
	       "/a (deleted)");
	map(0x2000, 0x1000, 0, "/b");
	map(0x3000, 0x1000, 0x3000, "//anon");
	map(0x4000, 0x1000, 0, "/memfd:jit-cache (deleted)");
	ck_assert_ok(read_built());
	maps = tcsi_recording_kernel(perf.recording)->maps;
	ck_assert(maps[0]->kind == CODE_KERNEL && maps[1]->kind == CODE_MODULE);
	ck_assert_str_eq(maps[0]->anchor, "_stext");
	ck_assert(maps[0]->anchor_address == (_i ? KERNEL + 8 : KERNEL) &&
		  maps[0]->end == UINT64_MAX);
	ck_assert(maps[0]->build_id.size == 20 && !maps[1]->build_id.size);
	maps = tcsi_recording_thread(perf.recording, 7, 0, 0, 0).layout->maps;
	ck_assert(maps[0]->kind == CODE_FILE && maps[0]->build_id.size == 8);
	ck_assert(maps[1]->build_id.size == 16 && maps[1]->build_id.bytes[4] == 2);
	ck_assert(maps[2]->kind == CODE_ANONYMOUS && maps[3]->kind == CODE_ANONYMOUS);
}

/* Linux: tools/perf/util/tsc.c, and cs_etm__has_virtual_ts() in cs-etm.c there. */
START_TEST(only_the_virtual_counter_converts)
{
	uint64_t time;

	begin(0);
	at(10, 0, 7, 7);
	comm("a", 0);
	record(79, 0, WORDS(21, 40 << 21, 5, UINT64_C(1) << 56, (UINT64_C(1) << 56) - 1, 0x101),
	       NULL);
	ck_assert_ok(read_built());
	ck_assert(tcsi_recording_time(perf.recording, 3, &time));
	ck_assert_uint_eq(time, 5 + 40 * ((UINT64_C(1) << 56) + 3));
	record(70, 0, WORDS(3, 1, PAIR(1, 8), 0, ETM4, 0, 8, 1, 16, 0, 0, 0, 0, 0, UINT64_MAX),
	       NULL);
	ck_assert_ok(read_built());
	ck_assert(!tcsi_recording_time(perf.recording, 3, &time));
}

/* Linux: the older TIME_CONV in tools/perf/util/cs-etm.c; use_clockid in perf_event.h. */
START_TEST(only_perfs_own_clock_converts)
{
	uint64_t time = 0;

	begin(_i ? 1 << 25 : 0);
	at(10, 0, 7, 7);
	comm("a", 0);
	record(79, 0, WORDS(21, 40 << 21, 5), NULL);
	ck_assert_ok(read_built());
	ck_assert(tcsi_recording_time(perf.recording, 3, &time) == !_i);
	ck_assert_uint_eq(time, _i ? 0 : 125);
}

START_TEST(many_maps_and_processes_are_cheap)
{
	begin(0);
	for (uint64_t i = 0; i < 100000; i++) {
		at(i + 1, 0, 7, 7);
		map((50000 - i % 50000) << 12, 0x1000, 0, i < 50000 ? "/a" : "/b");
	}
	for (int pid = 10; pid < 10010; pid++)
		forks(pid, pid);
	ck_assert_ok(read_built());
	for (int pid = 10; pid < 10010; pid++)
		ck_assert_uint_eq(tcsi_recording_thread(perf.recording, pid, 0, 0, 0).layout->count,
				  100000);
	ck_assert_uint_eq(tcsi_recording_thread(perf.recording, 7, 70000, 70000, 0).layout->count,
			  70000);
}

void add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, end_file);
	tcase_add_test(tests, children_inherit_until_they_exec);
	tcase_add_test(tests, hidden_maps_do_not_pile_up);
	tcase_add_loop_test(tests, an_address_tells_which_program_ran, 0, 3);
	tcase_add_loop_test(tests, an_unknown_thread_has_the_code_of_the_only_process, 0, 2);
	tcase_add_test(tests, only_other_code_begins_a_layout);
	tcase_add_loop_test(tests, the_launcher_is_not_traced, 0, 2);
	tcase_add_test(tests, one_ring_orders_runs_without_times);
	tcase_add_loop_test(tests, each_ring_orders_only_its_own_thread, 0, 2);
	tcase_add_test(tests, switches_say_who_had_a_cpu);
	tcase_add_loop_test(tests, maps_have_kinds_and_build_ids, 0, 2);
	tcase_add_test(tests, only_the_virtual_counter_converts);
	tcase_add_loop_test(tests, only_perfs_own_clock_converts, 0, 2);
	tcase_add_test(tests, many_maps_and_processes_are_cheap);
}
