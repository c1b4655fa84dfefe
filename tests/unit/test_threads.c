// SPDX-License-Identifier: BSD-3-Clause
/* Any number of threads gives the counts, health, bytes and warnings of one. */
#include <stdlib.h>
#include <string.h>

#include "decode/decoder.h"
#include "decoding.h"

/* Each is repeated until it has some dozens of cut points. */
static const struct {
	const char *snapshot;
	size_t size;
} fixtures[] = {
	{ "fixtures/sort", 150000 },
	{ "fixtures/kernel", 40000 },
	{ "fixtures/threads", 80000 },
	{ "fixtures/firmware", 30000 },
};

struct text {
	char *bytes;
	size_t size;
};

static struct text everything(struct tcs_decoder *decoder, unsigned threads)
{
	struct tcs_output summary = { .size = sizeof(summary), .format = TCS_FORMAT_SUMMARY };
	const struct tcs_note *note;
	struct text text;
	FILE *stream = open_memstream(&text.bytes, &text.size);

	ck_assert(stream);
	tcs_decoder_reset(decoder);
	ck_assert_ok(tcs_decoder_set_threads(decoder, threads));
	ck_assert_ok(tcs_write(decoder, &summary, stream));
	for (size_t i = 0; (note = tcs_decoder_note_at(decoder, i)); i++)
		fprintf(stream, "%s\n", note->text);
	ck_assert_ok(tcs_decoder_save(decoder, stream));
	ck_assert_int_eq(fclose(stream), 0);
	return text;
}

/* Returns how many times one segment took over from another, and how many were redone. */
static struct division compare(struct tcs_decoder *decoder)
{
	struct text one = everything(decoder, 1);
	struct division sum = { 0 };

	for (unsigned threads = 2; threads <= 8; threads += 3) {
		struct text many = everything(decoder, threads);

		ck_assert_msg(one.size == many.size && !memcmp(one.bytes, many.bytes, one.size),
			      "%u threads: %.1500s\none: %.1500s", threads, many.bytes, one.bytes);
		sum.segments += decoder->division.segments - decoder->survey.sources.count -
				decoder->division.redone;
		sum.redone += decoder->division.redone;
		free(many.bytes);
	}
	free(one.bytes);
	return sum;
}

/* One byte in about every `damage` is changed, unless that is 0. */
static struct division compare_copies(int index, unsigned damage, enum tcs_engine engine)
{
	struct session session = session_open(source_path(fixtures[index].snapshot), NULL);
	struct buffer *buffer = session.capture->buffers.items[0];
	struct bytes once = read_file(buffer->blob->name), trace = { 0 };
	struct division division;
	uint32_t random = 1;
	struct blob *blob;

	while (trace.list.count < fixtures[index].size)
		append(&trace, once.list.items, once.list.count);
	for (size_t i = 0; damage && i < trace.list.count / damage; i++) {
		random = random * 1664525 + 1013904223;
		/* The odd bytes of a frame are data, whatever their value. */
		trace.list.items[(random >> 8) % (trace.list.count / 16) * 16 + 3] =
			(uint8_t)(random >> 24);
	}
	ck_assert_ok(tcsi_blob_from_memory("copies", trace.list.items, trace.list.count, &blob));
	ck_assert_ok(tcsi_capture_own_blob(session.capture, blob));
	buffer->blob = blob;
	buffer->fragments.items[0].size = blob->size;
	session.capture->dump.window_size = 1024;
	ck_assert_ok(tcs_decoder_set_engine(session.decoder, engine));
	division = compare(session.decoder);
	ck_assert(!damage || !tcs_decoder_health(session.decoder)->complete);
	session_close(&session);
	free(once.list.items);
	free(trace.list.items);
	return division;
}

START_TEST(segments_take_over_from_each_other)
{
	ck_assert_uint_ge(compare_copies(_i, 0, TCS_ENGINE_AUTO).segments, 4);
}
END_TEST

START_TEST(damaged_trace_gives_the_same_gaps)
{
	ck_assert_uint_ge(compare_copies(_i, 1500, TCS_ENGINE_AUTO).segments, 1);
}
END_TEST

START_TEST(opencsd_is_divided_too)
{
	ck_assert_uint_ge(compare_copies(1, 0, TCS_ENGINE_OPENCSD).segments, 4);
}
END_TEST

/* Its segments are too short to reach a seam. */
START_TEST(segment_without_a_seam_is_redone)
{
	struct session session =
		session_open(source_path("fixtures/sort/trace.bin"), "fixtures/sort/sort");

	session.capture->dump.window_size = 256;
	ck_assert_uint_ge(compare(session.decoder).redone, 1);
	session_close(&session);
}
END_TEST

struct told {
	uint64_t done, total;
	unsigned calls, ends;
};

static void tell(void *data, uint64_t done, uint64_t total)
{
	struct told *told = data;

	ck_assert(done >= told->done && done <= total && !told->ends);
	*told = (struct told){ done, total, told->calls + 1, done == total };
}

START_TEST(progress_rises_and_ends_once)
{
	struct session session =
		session_open(source_path("fixtures/sort/trace.bin"), "fixtures/sort/sort");
	struct told told = { 0 };

	session.capture->dump.window_size = 1024;
	tcs_decoder_set_progress(session.decoder, tell, &told);
	ck_assert_ok(tcs_decoder_set_threads(session.decoder, _i == 2 ? 3 : 1));
	if (_i)
		ck_assert_ok(tcs_decoder_count(session.decoder));
	else
		read_all(session.decoder, 100);
	ck_assert(told.ends && (_i == 2 || told.calls > 5));
	ck_assert_uint_eq(told.total, tcs_decoder_source_at(session.decoder, 0)->bytes);
	session_close(&session);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, segments_take_over_from_each_other, 0, (int)COUNT_OF(fixtures));
	tcase_add_loop_test(tests, damaged_trace_gives_the_same_gaps, 0, (int)COUNT_OF(fixtures));
	tcase_add_test(tests, opencsd_is_divided_too);
	tcase_add_test(tests, segment_without_a_seam_is_redone);
	tcase_add_loop_test(tests, progress_rises_and_ends_once, 0, 3);
}
