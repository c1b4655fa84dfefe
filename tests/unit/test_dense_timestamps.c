// SPDX-License-Identifier: BSD-3-Clause
/* Timestamps that are listed among groups change the context and the code at the right packet. */
#include <stdlib.h>

#include "../cases/passes.h"
#include "../sim/formatter.h"
#include "../sim/packet.h"
#include "decoding.h"
#include "perf_builder.h"

#define BASE 0x400000
#define NOP 0xd503201f
#define RET 0xd65f03c0
#define CALLS 6000
#define FIRST_TICK 1000
#define SHORTENED_AT 4321

static const uint32_t function[] = { NOP, NOP, NOP, RET };

/* The recording's time is in ticks. */
static const struct {
	uint64_t time;
	const char *name;
} names[] = { { 1, "a" }, { 2500, "b" }, { 2501, "c" }, { 2530, "a" }, { 5999, "d" } };

static const char *name_at(uint64_t time)
{
	size_t i = COUNT_OF(names) - 1;

	while (names[i].time > time)
		i--;
	return names[i].name;
}

/* Each call of the function has a timestamp, before or after its address. */
static void write_calls(struct packet_writer *writer, bool time_is_first)
{
	const struct trace_address start = { BASE, false };

	packet_async(writer);
	packet_trace_info(writer, 0);
	packet_address_context(
		writer, start, ADDRESS_64,
		&(struct trace_context){
			.aarch64 = true, .non_secure = true, .has_id = true, .id = 7 });
	for (uint64_t call = 0; call < CALLS; call++) {
		if (time_is_first)
			packet_timestamp(writer, FIRST_TICK + call, CYCLES_UNKNOWN);
		packet_address(writer, start, ADDRESS_SHORTEST);
		if (!time_is_first)
			packet_timestamp(writer, FIRST_TICK + call, CYCLES_UNKNOWN);
		packet_atom(writer, true);
	}
	packet_flush_atoms(writer);
}

static void write_recording(bool time_is_first)
{
	struct packet_writer writer = { 0 };
	byte_list frames = { 0 };

	begin_file(TIMED, 0);
	etm4_cpus(1);
	record(79, 0, WORDS(0, 1, 0, 0, UINT64_MAX, 1), NULL); /* TIME_CONV */
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		at(names[i].time, 0, 7, 7);
		comm(names[i].name, 0);
	}
	write_calls(&writer, time_is_first);
	format_source(&frames, 0x10, writer.bytes.items, writer.bytes.count);
	at(FIRST_TICK + CALLS, 0, 7, 7);
	aux(0, frames.count, 0);
	record(71, 0, WORDS(frames.count, 0, 0, PAIR(0, -1), 0), NULL);
	put_bytes(&perf.data, frames.items, frames.count);
	assemble_perf();
	free(writer.bytes.items);
	free(frames.items);
}

START_TEST(each_call_has_the_name_and_code_of_its_time)
{
	struct session session = session_open(NULL, NULL);
	uint64_t ticks = FIRST_TICK - 1, calls = 0;
	text_list events = { 0 };
	struct tcs_event event;
	char *difference;
	size_t count;

	write_recording(_i);
	ck_assert_ok(tcs_capture_add_bytes(session.capture, "perf.data", perf.file.items,
					   perf.file.count));
	ck_assert_ok(tcs_capture_add_code(session.capture, "code", function, 16, BASE));
	ck_assert_ok(
		tcs_capture_change_code(session.capture, TCS_POINT_TICKS, SHORTENED_AT,
					&(struct tcs_code){ NULL, function + 3, 4, BASE + 4 }));
	do {
		ck_assert_ok(tcs_decoder_read(session.decoder, &event, sizeof(event), 1, &count));
		if (count && event.type == TCS_EVENT_TIMESTAMP)
			ck_assert_uint_eq(event.timestamp.ticks, ++ticks);
		if (!count || event.type != TCS_EVENT_RANGE)
			continue;
		ck_assert_uint_eq(ticks, FIRST_TICK + calls++);
		ck_assert_str_eq(event.context->command, name_at(ticks));
		ck_assert_uint_eq(event.range.count, ticks < SHORTENED_AT ? 4 : 2);
	} while (count);
	ck_assert_uint_eq(calls, CALLS);
	difference = compare_passes(session.capture, &events);
	ck_assert_msg(!difference, "%s", difference);
	text_list_free(&events);
	session_close(&session);
	end_file();
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, each_call_has_the_name_and_code_of_its_time, 0, 2);
}
