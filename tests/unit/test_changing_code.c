// SPDX-License-Identifier: BSD-3-Clause
/* Code that a callback supplies, and code that changes from a point in the trace on. */
#include <stdlib.h>
#include <string.h>

#include "../sim/packet.h"
#include "decoding.h"
#include "util/bytes.h"

#define BASE 0x400000
#define NOP 0xd503201f
#define RET 0xd65f03c0
#define CALLS 3000 /* in each phase: enough for paths, and for several syncs */
#define PIECE 32

static const uint32_t long_way[] = { NOP, NOP, NOP, RET }, returns[] = { RET };

/* The function at BASE is called again and again, in three phases. */
struct phases {
	struct packet_writer writer;
	uint64_t offsets[3];
};

static struct session open_phases(struct phases *phases)
{
	const struct trace_address start = { BASE, false };
	struct session session = session_open(NULL, NULL);
	struct packet_writer *writer = &phases->writer;

	for (unsigned i = 0; i < 3 * CALLS; i++) {
		if (i % 500 == 0) {
			packet_async(writer);
			packet_trace_info(writer, 0);
			packet_address_context(writer, start, ADDRESS_64,
					       &(struct trace_context){ .aarch64 = true });
		} else {
			packet_address(writer, start, ADDRESS_SHORTEST);
		}
		if (i % CALLS == CALLS / 2 + 7) {
			packet_timestamp(writer, 100 * (uint64_t)(1 + i / CALLS), CYCLES_UNKNOWN);
			phases->offsets[i / CALLS] = writer->bytes.count;
		}
		packet_atom(writer, true);
	}
	packet_flush_atoms(writer);
	ck_assert_ok(tcs_capture_add_bytes(session.capture, "trace", writer->bytes.items,
					   writer->bytes.count));
	ck_assert_ok(tcs_capture_set_framing(session.capture, TCS_FRAMING_NONE));
	ck_assert_ok(tcs_capture_set_core(session.capture, "cortex-a53"));
	return session;
}

START_TEST(bytes_change_at_their_point)
{
	const struct tcs_code changes[] = { { "first", returns, 4, BASE + 4 },
					    { NULL, long_way, 16, BASE } };
	enum tcs_point kind = _i % 2 ? TCS_POINT_TICKS : TCS_POINT_OFFSET;
	struct phases phases = { 0 };
	struct session session = open_phases(&phases);

	ck_assert_ok(tcs_capture_add_code(session.capture, "code", long_way, 16, BASE));
	for (size_t i = 0; i < 2; i++)
		ck_assert_ok(tcs_capture_change_code(session.capture, kind,
						     _i % 2 ? 100 * i + 51 : phases.offsets[i],
						     &changes[i]));
	ck_assert_ok(tcs_decoder_set_engine(session.decoder, (enum tcs_engine)(_i / 2)));
	/* Between the two points, each call is two instructions shorter. */
	ck_assert_uint_eq(counted(session.decoder), 4 * 3 * CALLS - 2 * CALLS);
	ck_assert(tcs_decoder_health(session.decoder)->complete);
	tcs_decoder_reset(session.decoder);
	ck_assert_uint_eq(read_all(session.decoder, 100).instructions, 4 * 3 * CALLS - 2 * CALLS);
	ck_assert_fails(tcs_capture_change_code(session.capture, kind, 1, changes),
			TCS_ERROR_ARGUMENT, "in order");
	ck_assert_fails(tcs_capture_change_code(session.capture, !kind, UINT32_MAX, changes),
			TCS_ERROR_ARGUMENT, "all by ticks");
	session_close(&session);
	free(phases.writer.bytes.items);
}
END_TEST

/* Until the point, zeros lie where the program will be. */
START_TEST(an_overlay_brings_its_names)
{
	static const uint8_t zeros[65536];
	struct session whole =
		session_open(source_path("fixtures/sort/trace.bin"), "fixtures/sort/sort");
	struct session session = session_open(source_path("fixtures/sort/trace.bin"), NULL);
	uint64_t all = counted(whole.decoder), point = _i ? 4096 : 0;
	struct tcs_profile *profile;

	ck_assert_ok(tcs_capture_add_code(session.capture, "zeros", zeros, sizeof(zeros), BASE));
	ck_assert_ok(tcs_capture_change_elf(session.capture, TCS_POINT_OFFSET, point,
					    source_path("fixtures/sort/sort"), 0));
	ck_assert_ok(tcs_profile_new(session.decoder, NULL, 0, &profile));
	ck_assert_int_eq(tcs_profile_row_at(profile, 0)->function->origin, TCS_FUNCTION_SYMBOL);
	ck_assert_uint_gt(tcs_profile_instructions(profile), all / 4);
	ck_assert_int_eq(tcs_profile_instructions(profile) == all, !point);
	ck_assert_int_eq(tcs_decoder_health(session.decoder)->complete, !point);
	tcs_profile_free(profile);
	session_close(&session);
	session_close(&whole);
}
END_TEST

struct supply {
	const struct tcs_mapping *mapping;
	unsigned calls;
	uint64_t skew;
};

/* In pieces that overlap, and that most ranges run out of. */
static bool supply_piece(void *data, const struct tcs_context *context, uint64_t address,
			 struct tcs_code *code)
{
	struct supply *supply = data;
	const struct tcs_mapping *mapping = supply->mapping;
	uint64_t start = MAX(mapping->start, address - address % PIECE - PIECE / 2);

	supply->calls++;
	if (!context->aarch64 || address < mapping->start || address >= mapping->end)
		return false;
	*code = (struct tcs_code){ "jit", mapping->bytes + (start - mapping->start),
				   (size_t)MIN(2 * PIECE, mapping->end - start),
				   start + supply->skew };
	return true;
}

START_TEST(a_callback_supplies_what_no_file_has)
{
	struct session whole =
		session_open(source_path("fixtures/sort/trace.bin"), "fixtures/sort/sort");
	struct session session = session_open(source_path("fixtures/sort/trace.bin"), NULL);
	struct outcome expected = read_all(whole.decoder, 100), got;
	struct supply supply = { 0 };

	tcs_decoder_reset(whole.decoder);
	counted(whole.decoder);
	supply.mapping = tcs_decoder_count_at(whole.decoder, 0)->range.mapping;
	ck_assert_ok(tcs_capture_supply_code(session.capture, supply_piece, &supply));
	ck_assert_ok(tcs_decoder_set_threads(session.decoder, 2));
	ck_assert_ok(tcs_decoder_set_engine(session.decoder, (enum tcs_engine)_i));
	got = read_all(session.decoder, 100);
	ck_assert_uint_eq(got.instructions, expected.instructions);
	ck_assert_uint_eq(got.path_digest, expected.path_digest);
	ck_assert(tcs_decoder_health(session.decoder)->complete);
	ck_assert_uint_lt(supply.calls, 1000);

	supply.skew = 4096;
	tcs_decoder_reset(session.decoder);
	ck_assert_fails(tcs_decoder_count(session.decoder), TCS_ERROR_ARGUMENT,
			"does not hold that address");
	ck_assert_ok(tcs_capture_supply_code(session.capture, NULL, NULL));
	tcs_decoder_reset(session.decoder);
	ck_assert_fails(tcs_decoder_count(session.decoder), TCS_ERROR_NOTHING_DECODED, "code");
	session_close(&session);
	session_close(&whole);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, bytes_change_at_their_point, 0, 6);
	tcase_add_loop_test(tests, an_overlay_brings_its_names, 0, 2);
	tcase_add_loop_test(tests, a_callback_supplies_what_no_file_has, 0, 3);
}
