// SPDX-License-Identifier: BSD-3-Clause
/* The forms of perf.data, and the buffers, units and fragments that come of them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "perf_builder.h"

#define assert_outline(text) (ck_assert_ok(read_built()), assert_text(outline(), text))

static void assert_text(const char *found, const char *expected)
{
	ck_assert_str_eq(found, expected);
}

static void assert_holds(size_t buffer, size_t index, uint64_t position)
{
	const struct fragment *fragment = fragment_of(buffer, index);
	uint8_t bytes[256];

	ck_assert_ok(tcsi_blob_read(perf.capture->buffers.items[buffer]->blob, fragment->offset,
				    bytes, (size_t)fragment->size));
	for (size_t i = 0; i < fragment->size; i++)
		ck_assert_uint_eq(bytes[i], (uint8_t)((position + i) | 1));
}

static void two_cpus(void)
{
	begin_file(TIMED, 0);
	etm4_cpus(2);
	at(50, 0, 7, 7);
	record(12, 0, WORDS(PAIR(7, 7)), NULL);
	map(0x1000, 0x1000, 0, "/a");
	forks(8, 8);
	at(100, 0, 7, 7);
	aux(0, 32, 0);
	at(300, 0, 7, 7);
	aux(32, 48, 1);
	at(200, 1, 8, 8);
	aux(0, 16, 0);
}

static void their_trace(void)
{
	auxtrace(0, 7, 0, 80);
	auxtrace(1, 7, 0, 16);
}

/* One unterminated stream, in payloads so small that records straddle them. */
static void compress_records(uint32_t type)
{
	uint8_t packed[4096];
	ZSTD_inBuffer in = { perf.data.items, perf.data.count, 0 };
	ZSTD_outBuffer out = { packed, sizeof(packed), 0 };
	ZSTD_CCtx *zstd = ZSTD_createCCtx();

	for (in.size = 0; in.size < perf.data.count;) {
		in.size = MIN(in.size + 100, perf.data.count);
		ck_assert_uint_eq(ZSTD_compressStream2(zstd, &out, &in, ZSTD_e_flush), 0);
	}
	ZSTD_freeCCtx(zstd);
	perf.data.count = 0;
	for (size_t i = 0; i < out.pos; i += 21) {
		uint8_t body[32] = { (uint8_t)MIN(21, out.pos - i) };

		memcpy(body + 8, packed + i, body[0]);
		record_bytes(type, 0, type == 83 ? body : body + 8, type == 83 ? 32 : body[0]);
	}
}

enum form {
	PLAIN,
	PIPE,
	KILLED,
	ZSTD_81,
	ZSTD_83,
	FORMS
};

static void build_form(int form)
{
	two_cpus();
	if (form >= ZSTD_81)
		compress_records(form == ZSTD_81 ? 81 : 83);
	their_trace();
	perf.pipe = form == PIPE;
	perf.killed = form == KILLED;
	put_bytes(&perf.features[6], "\10\0\0\0aarch64", 12);
}

/* Linux: tools/lib/perf/include/perf/event.h; zstd.c and synthetic-events.c in tools/perf/util. */
START_TEST(a_shared_sink_is_one_buffer_in_time_order)
{
	build_form(_i);
	assert_outline("aux: 10@0 12@1 | 32 16 !48;");
	assert_holds(0, 2, 32);
	ck_assert(fragment_of(0, 0)->from == 50 && fragment_of(0, 0)->to == 100);
	ck_assert(fragment_of(0, 1)->from == 50 && fragment_of(0, 2)->from == 100);
	ck_assert_int_eq(fragment_of(0, 0)->tid, -1);
	ck_assert(has_note("did not finish") == (_i == KILLED));
}

/* Linux: include/linux/coresight-pmu.h. */
START_TEST(trace_ids_are_per_sink)
{
	two_cpus();
	their_trace();
	for (int cpu = 0; cpu < 2; cpu++) {
		at(60, cpu, 7, 7);
		record(21, 0,
		       WORDS(_i ? UINT64_C(1) << 56 | (0xa0U + (unsigned)cpu) << 8 | 1
				: 5U + (unsigned)cpu),
		       NULL);
	}
	assert_outline(_i ? "sink-a0: 1@0 | 32 !48;sink-a1: 1@1 | 16;"
			  : "aux: 5@0 6@1 | 32 16 !48;");
	ck_assert(!_i || (fragment_of(0, 0)->order < fragment_of(1, 0)->order &&
			  fragment_of(1, 0)->order < fragment_of(0, 1)->order));
	record(21, 0, WORDS(UINT64_C(1) << 60), NULL);
	ck_assert_fails(read_built(), TCS_ERROR_UNSUPPORTED, "version 1");
}

/* Linux: tools/perf/util/cs-etm.h. */
START_TEST(registers_decide_the_protocol)
{
	static const enum tcs_protocol protocols[] = { TCS_PROTOCOL_ETMV3, TCS_PROTOCOL_PTM,
						       TCS_PROTOCOL_ETMV4, TCS_PROTOCOL_ETE };
	const struct unit *units;

	begin_file(TIMED, 0);
	if (_i)
		record(70, 0,
		       WORDS(3, 1, PAIR(4, 8), 0, ETM3, 0, 4, 1, 1, 2, 0x410cf250, ETM3, 2, 4, 1, 2,
			     2, 0x411cf312, ETE, 5, 8, 1, 3, 4, 5, 6, 7, 8, 0x47724a13, ETE, 6, 10,
			     1, 4, 4, 5, 6, 7, 8, 0x47715a13, 1, 99),
		       NULL);
	else
		record(70, 0,
		       WORDS(3, 0, PAIR(3, 8), 0, ETM3, 0, 1, 1, 2, 0x410cf250, ETM3, 2, 1, 2, 2,
			     0x411cf312, ETM4, 5, 1, 3, 4, 5, 6, 7, 8),
		       NULL);
	auxtrace(0, -1, 0, 16);
	assert_outline(_i ? "aux: 1@0 2@2 3@5 4@6 | 16;" : "aux: 1@0 2@2 3@5 | 16;");
	units = perf.capture->buffers.items[0]->units.items;
	for (int i = 0; i < 3 + _i; i++)
		ck_assert_int_eq(units[i].config.protocol, protocols[i]);
	ck_assert_uint_eq(units[2].config.registers.value[REG_TRCIDR8], 7);
	ck_assert(has_note("no AUX record"));
}

/* Linux: coresight-trbe.c, and the failed start in coresight-etm-perf.c. */
START_TEST(raw_trace_is_per_cpu_and_loses_its_end)
{
	begin_file(TIMED, 0);
	etm4_cpus(2);
	at(10, 1, 7, 7);
	aux(0, 13, 0x108);
	aux(13, 0, 0x100);
	aux(13, 20, 0x100);
	aux(33, 0, _i ? 1 : 0x101);
	auxtrace(1, -1, 0, 13);
	auxtrace(1, -1, 13, 20);
	assert_outline("cpu1: 12@1 | 13 !20 !0;");
	assert_holds(0, 1, 13);
	ck_assert_int_eq(perf.capture->buffers.items[0]->framing, TCS_FRAMING_NONE);
}

START_TEST(split_runs_are_joined_and_dropped_ones_are_losses)
{
	begin_file(TIMED, 0);
	etm4_cpus(1);
	at(10, 0, 7, 7);
	aux(0, 16, 0);
	aux(16, 64, 0);
	aux(80, 16, 0);
	aux(96, 32, 0);
	auxtrace(0, -1, 0, 43);
	auxtrace(0, -1, 43, 37);
	auxtrace(0, -1, 96, 32);
	assert_outline("aux: 10@0 | 16 64 !32;");
	assert_holds(0, 0, 0);
	assert_holds(0, 1, 16);
	assert_holds(0, 2, 96);
	ck_assert(has_note("of 1 AUX record;"));
}

/* Linux: kernel/events/ring_buffer.c, tools/perf/util/auxtrace.c. */
START_TEST(overlapping_snapshots_give_each_byte_once)
{
	begin_file(UNTIMED, 0);
	etm4_cpus(1);
	at(0, 0, 7, 7);
	for (uint64_t end = 64; end <= 320; end += 64)
		aux(end, 64, 2);
	auxtrace(-1, 7, 88, 104);
	auxtrace(-1, 7, 160, 96);
	assert_outline("aux: 10@0 | !32 64 64;");
	assert_holds(0, 0, 96);
	assert_holds(0, 2, 192);
	ck_assert_int_eq(fragment_of(0, 0)->tid, 7);
	ck_assert_uint_eq(perf.capture->notes.list.count, 0);
}

START_TEST(a_cut_file_keeps_what_it_has)
{
	two_cpus();
	their_trace();
	assemble_perf();
	perf.file.count -= 48 + 16 + 32;
	ck_assert_ok(read_assembled());
	assert_text(outline(), "aux: 10@0 12@1 | 32 !16 !0;");
	ck_assert(has_note("cut short"));
}

START_TEST(each_event_has_its_own_trailer)
{
	byte_list attr = { 0 };

	two_cpus();
	their_trace();
	put_attr(&attr, 1, 0x10007, 0);
	put_number(&attr, 2, 8);
	record_bytes(64, 0, attr.items, attr.count);
	free(attr.items);
	perf.id = 2;
	perf.sample_type = 0x10007;
	at(500, 0, 7, 7);
	comm("later", BIT_13);
	perf.sample_type = TIMED;
	perf.pipe = true;
	ck_assert_ok(read_built());
	ck_assert_ptr_null(tcsi_recording_thread(perf.recording, 7, 499, 499, 0).command);
	assert_text(tcsi_recording_thread(perf.recording, 7, 500, 500, 0).command, "later");
}

START_TEST(simpleperf_splits_and_compresses)
{
	uint8_t trace[32], packed[128];
	size_t size;

	begin_file(TIMED, 0);
	put_bytes(&perf.features[129], "key\0value", 10);
	at(0, 0, 7, 7);
	map(0x1000, 0x1000, 0, "/first");
	compress_records(81);
	put_bytes(&perf.features[134], perf.data.items, perf.data.count);
	perf.data.count = 0;
	record_bytes(32772, 0, "\1\200\0\0\0\0\23\0\7\0", 10);
	record_bytes(32772, 0,
		     "\0\0"
		     "10 T f\n",
		     9);
	record_bytes(32773, 0, NULL, 0);
	etm4_cpus(1);
	at(10, 0, 7, 7);
	aux(0, 32, 0);
	aux(32, 32, 0);
	compress_records(81);
	for (size_t position = 0; position < 64; position += 32) {
		for (size_t i = 0; i < sizeof(trace); i++)
			trace[i] = (uint8_t)((position + i) | 1);
		size = ZSTD_compress(packed, sizeof(packed), trace, sizeof(trace), 1);
		record(71, 0, WORDS(size, position, 0, 0, 0), NULL);
		put_bytes(&perf.data, packed, size);
	}
	assert_outline("aux: 10@0 | 32 32;");
	assert_holds(0, 1, 32);
	assert_text(tcsi_recording_hints(perf.recording)->kallsyms, "10 T f\n");
	assert_text(tcsi_recording_thread(perf.recording, 7, 0, 10, 0).layout->maps[0]->path,
		    "/first");
}

/* Linux: tools/perf/util/data.c. */
START_TEST(a_directory_may_bring_kcore)
{
	char directory[] = "perf-XXXXXX", data[32], kcore[32];
	struct recording *recording;
	FILE *stream;

	build_form(PLAIN);
	ck_assert_ok(read_built());
	ck_assert_ptr_nonnull(mkdtemp(directory));
	snprintf(data, sizeof(data), "%s/data", directory);
	snprintf(kcore, sizeof(kcore), "%s/kcore_dir", directory);
	ck_assert(!tcsi_perf_is_directory(directory));
	stream = fopen(data, "wb");
	ck_assert(stream && fwrite(perf.file.items, perf.file.count, 1, stream) && !fclose(stream));
	ck_assert(tcsi_perf_is_directory(directory) && !mkdir(kcore, 0700));
	ck_assert_ok(
		tcsi_perf_read(perf.capture, perf.capture->blobs.items[0], directory, &recording));
	assert_text(tcsi_recording_hints(recording)->kcore_directory, kcore);
	ck_assert_int_eq(tcsi_recording_hints(recording)->machine, IMAGE_MACHINE_AARCH64);
	tcsi_recording_free(recording);
	ck_assert(!rmdir(kcore) && !unlink(data) && !rmdir(directory));
}

START_TEST(refusals_say_why)
{
	begin_file(TIMED, 0);
	comm("sampled", 0);
	put_bytes(&perf.features[12], "\1\0\0\0\0\0\0\0\0\0\0\0\10\0\0\0cycles\0", 24);
	ck_assert_fails(read_built(), TCS_ERROR_FORMAT,
			"(its events: cycles); record with 'perf record -e cs_etm//u");
	memcpy(perf.file.items, "2ELIFREP", 8);
	ck_assert_fails(read_assembled(), TCS_ERROR_UNSUPPORTED, "big-endian");
	etm4_cpus(1);
	ck_assert_fails(read_built(), TCS_ERROR_NOTHING_DECODED, "holds no trace");
	record_bytes(11, 0, NULL, 0);
	ck_assert_fails(read_built(), TCS_ERROR_FORMAT, "test.data: damaged at offset 448");
}

static void assert_within_blobs(void)
{
	for (size_t b = 0; b < perf.capture->buffers.count; b++) {
		const struct buffer *buffer = perf.capture->buffers.items[b];

		for (size_t i = 0; i < buffer->fragments.count; i++) {
			const struct fragment *part = fragment_of(b, i);

			ck_assert(part->size <= buffer->blob->size &&
				  part->offset <= buffer->blob->size - part->size &&
				  part->from <= part->to);
			tcsi_recording_thread(perf.recording, 7, part->from, part->to, 0);
			tcsi_recording_thread_on_cpu(perf.recording, 0, part->from, part->to,
						     &(uint64_t){ TIME_LATEST });
		}
	}
}

static void damage_repeatedly(unsigned rounds)
{
	byte_list whole = { 0 };
	uint64_t state = perf.file.count;

	put_bytes(&whole, perf.file.items, perf.file.count);
	while (rounds--) {
		struct tcs_error *error;

		perf.file.count = 0;
		put_bytes(&perf.file, whole.items,
			  rounds % 8 ? whole.count : 1 + (size_t)random_below(&state, whole.count));
		for (unsigned n = 0; n <= rounds % 4; n++) {
			uint64_t value = random_below(&state, 512);

			perf.file.items[(size_t)random_below(&state, perf.file.count)] =
				(uint8_t)(value & 256 ? value : -(value & 1));
		}
		error = read_assembled();
		if (error)
			ck_assert_ptr_nonnull(strstr(tcs_error_message(error), "test.data: "));
		else
			assert_within_blobs();
		tcs_error_free(error);
	}
	free(whole.items);
}

START_TEST(damage_is_survived)
{
	build_form(_i);
	assemble_perf();
	damage_repeatedly(1000);
}

#define PIXEL "aux: 10@0 12@1 14@2 16@3 18@4 1a@5 1c@6 1e@7 | "

static const struct {
	const char *name, *outline;
} real[] = {
	{ "perf_etm", PIXEL "80 80 80 144;" },
	{ "perf_kernel", PIXEL "!16368 6464 !16368;" },
	{ "perf_with_missing_aux_data", PIXEL "!0;" },
	{ "perf_for_small_binary", "cpu0: 10@0 | 32 171 283;" },
	{ "perf_with_unformatted_trace", "cpu0: 10@0 | 76;" },
};

START_TEST(real_recordings_open)
{
	char path[4096];
	struct blob *blob;

	snprintf(path, sizeof(path), "%s/simpleperf/%s.data", getenv("TRACECS_CAPTURES"),
		 real[_i].name);
	ck_assert_ok(tcsi_blob_open(path, &blob));
	put_number(&perf.file, 0, (size_t)blob->size);
	ck_assert_ok(tcsi_blob_read(blob, 0, perf.file.items, perf.file.count));
	tcsi_blob_free(blob);
	ck_assert_ok(read_assembled());
	assert_text(outline(), real[_i].outline);
	damage_repeatedly(200);
}

void add_tests(TCase *tests)
{
	const char *captures = getenv("TRACECS_CAPTURES");

	tcase_add_checked_fixture(tests, NULL, end_file);
	tcase_add_loop_test(tests, a_shared_sink_is_one_buffer_in_time_order, 0, FORMS);
	tcase_add_loop_test(tests, trace_ids_are_per_sink, 0, 2);
	tcase_add_loop_test(tests, registers_decide_the_protocol, 0, 2);
	tcase_add_loop_test(tests, raw_trace_is_per_cpu_and_loses_its_end, 0, 2);
	tcase_add_test(tests, split_runs_are_joined_and_dropped_ones_are_losses);
	tcase_add_test(tests, overlapping_snapshots_give_each_byte_once);
	tcase_add_test(tests, a_cut_file_keeps_what_it_has);
	tcase_add_test(tests, each_event_has_its_own_trailer);
	tcase_add_test(tests, simpleperf_splits_and_compresses);
	tcase_add_test(tests, a_directory_may_bring_kcore);
	tcase_add_test(tests, refusals_say_why);
	tcase_add_loop_test(tests, damage_is_survived, 0, FORMS);
	if (captures && access(captures, R_OK) == 0)
		tcase_add_loop_test(tests, real_recordings_open, 0, COUNT_OF(real));
	else
		puts("skipped: real recordings, because TRACECS_CAPTURES names no folder");
}
