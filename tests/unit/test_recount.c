// SPDX-License-Identifier: BSD-3-Clause
/* One decoder for many traces must count as a new one would, and without allocating. */
#include <stdlib.h>
#include <string.h>

#include "decoding.h"

#define SORT_INSTRUCTIONS 102906
#define FRAME_SIZE 16

static size_t allocations;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap sets these names.
#define COUNTED(name, parameters, arguments)           \
	__typeof__(name) __real_##name, __wrap_##name; \
	void *__wrap_##name parameters                 \
	{                                              \
		allocations++;                         \
		return __real_##name arguments;        \
	}
COUNTED(malloc, (size_t size), (size))
COUNTED(calloc, (size_t count, size_t size), (count, size))
COUNTED(realloc, (void *old, size_t size), (old, size))
// NOLINTEND(bugprone-reserved-identifier)

struct sums {
	uint64_t instructions, addresses;
	struct tcs_health health;
};

static struct sums sums_of(const struct tcs_decoder *decoder)
{
	struct sums sums = { .health = *tcs_decoder_health(decoder) };
	const struct tcs_count *count;

	for (size_t i = 0; (count = tcs_decoder_count_at(decoder, i)); i++) {
		sums.instructions += count->times * count->range.count;
		sums.addresses += count->times * count->range.start *
				  (count->range.flags + (uint64_t)count->context->source->id);
	}
	return sums;
}

static const char *const fixtures[][2] = {
	{ "fixtures/sort/trace.bin", "fixtures/sort/sort" },
	{ "fixtures/threads/trace.bin", "fixtures/threads/threads" },
	{ "fixtures/kernel/trace.bin", "fixtures/kernel/vmlinux" },
	{ "fixtures/firmware/trace.bin", "fixtures/firmware/firmware.elf" },
};

static struct session open_dump(size_t fixture)
{
	struct session session = session_open(NULL, fixtures[fixture][1]);

	ck_assert_ok(tcs_capture_add_path(session.capture, source_path(fixtures[fixture][0])));
	return session;
}

static struct session warm(size_t fixture, byte_list *trace)
{
	struct session session = open_dump(fixture);

	*trace = read_file(source_path(fixtures[fixture][0]));
	ck_assert_ok(tcs_decoder_count(session.decoder));
	return session;
}

static void counts_as_new(struct tcs_decoder *decoder, size_t fixture, const uint8_t *bytes,
			  size_t size)
{
	struct session fresh = session_open(NULL, fixtures[fixture][1]);
	struct sums expected, got;

	ck_assert_ok(tcs_capture_add_bytes(fresh.capture, "run", bytes, size));
	ck_assert_ok(tcs_decoder_count(fresh.decoder));
	ck_assert_ok(tcs_decoder_recount(decoder, bytes, size));
	expected = sums_of(fresh.decoder);
	got = sums_of(decoder);
	ck_assert_uint_eq(got.instructions, expected.instructions);
	ck_assert_uint_eq(got.addresses, expected.addresses);
	ck_assert_int_eq(got.health.complete, expected.health.complete);
	ck_assert_mem_eq(got.health.gaps, expected.health.gaps, sizeof(got.health.gaps));
	session_close(&fresh);
}

static size_t eighths(const byte_list *trace, size_t count)
{
	return trace->count / FRAME_SIZE * count / 8 * FRAME_SIZE;
}

START_TEST(each_trace_counts_alone)
{
	static const size_t lengths[] = { 8, 3, 7, 2, 8 };
	byte_list trace;
	struct session session = warm((size_t)_i, &trace);

	for (size_t i = 0; i < COUNT_OF(lengths); i++)
		counts_as_new(session.decoder, (size_t)_i, trace.items,
			      eighths(&trace, lengths[i]));
	session_close(&session);
	free(trace.items);
}
END_TEST

START_TEST(a_warm_decoder_does_not_allocate)
{
	byte_list trace;
	struct session session = warm((size_t)_i, &trace);
	struct tcs_error *error = NULL;
	size_t made[2];

	for (size_t round = 0; round < COUNT_OF(made); round++) {
		allocations = 0;
		for (size_t length = 8; !error && length > 1; length--)
			error = tcs_decoder_recount(session.decoder, trace.items,
						    eighths(&trace, length));
		made[round] = allocations;
		ck_assert_ok(error);
	}
	ck_assert_uint_gt(made[0], 0);
	ck_assert_uint_eq(made[1], 0);
	session_close(&session);
	free(trace.items);
}
END_TEST

START_TEST(another_cpu_and_damage)
{
	byte_list trace;
	struct session session = warm(0, &trace);
	uint8_t *bytes = trace.items;

	for (size_t i = 0; i < trace.count; i += 2)
		if (bytes[i] == (0x10 << 1 | 1))
			bytes[i] = 0x16 << 1 | 1;
	counts_as_new(session.decoder, 0, bytes, trace.count);
	ck_assert_uint_eq(sums_of(session.decoder).instructions, SORT_INSTRUCTIONS);
	ck_assert_int_eq(tcs_decoder_source_at(session.decoder, 1)->id, 0x16);
	ck_assert_uint_eq(tcs_decoder_source_at(session.decoder, 1)->index, 1);

	memset(bytes + eighths(&trace, 1), 0x70, FRAME_SIZE);
	ck_assert_ok(tcs_decoder_recount(session.decoder, bytes, trace.count));
	ck_assert(!tcs_decoder_health(session.decoder)->complete);
	session_close(&session);
	free(bytes);
}
END_TEST

START_TEST(an_error_leaves_it_usable)
{
	byte_list trace;
	struct session session = warm(0, &trace);

	ck_assert_fails(tcs_decoder_recount(session.decoder, NULL, 0), TCS_ERROR_NOTHING_DECODED,
			"");
	ck_assert_ptr_null(tcs_decoder_count_at(session.decoder, 0));
	counts_as_new(session.decoder, 0, trace.items, trace.count);
	tcs_decoder_reset(session.decoder);
	ck_assert_uint_eq(read_all(session.decoder, 100).instructions, SORT_INSTRUCTIONS);
	session_close(&session);
	free(trace.items);
}
END_TEST

START_TEST(refusals)
{
	struct session dump = open_dump(0);
	struct session snapshot = session_open(source_path("fixtures/sort"), NULL);

	ck_assert_fails(tcs_decoder_recount(dump.decoder, "", 0), TCS_ERROR_ARGUMENT,
			"tcs_decoder_count()");
	ck_assert_ok(tcs_decoder_set_engine(dump.decoder, TCS_ENGINE_VERIFY));
	ck_assert_ok(tcs_decoder_count(dump.decoder));
	ck_assert_fails(tcs_decoder_recount(dump.decoder, "", 0), TCS_ERROR_UNSUPPORTED, "VERIFY");
	ck_assert_ok(tcs_decoder_count(snapshot.decoder));
	ck_assert_fails(tcs_decoder_recount(snapshot.decoder, "", 0), TCS_ERROR_UNSUPPORTED,
			"one raw dump");
	session_close(&dump);
	session_close(&snapshot);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, each_trace_counts_alone, 0, (int)COUNT_OF(fixtures));
	/* The last fixture is T32, for OpenCSD. */
	tcase_add_loop_test(tests, a_warm_decoder_does_not_allocate, 0,
			    (int)COUNT_OF(fixtures) - 1);
	tcase_add_test(tests, another_cpu_and_damage);
	tcase_add_test(tests, an_error_leaves_it_usable);
	tcase_add_test(tests, refusals);
}
