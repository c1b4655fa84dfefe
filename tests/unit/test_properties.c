// SPDX-License-Identifier: BSD-3-Clause
/* One run of a real program, encoded, framed, read and damaged in ways that a seed chooses. */
#include <stdlib.h>

#include "../sim/packet.h"
#include "framings.h"
#include "pass/stages.h"

#define ELF "fixtures/sort/sort"
/* The fixture has its first interrupt a little later. */
#define RUN_LENGTH 4000
#define SYNC_PERIOD 256
#define SEEDS 16
#define DAMAGES 40

struct step {
	uint64_t start, end, offset;
	uint8_t branch;
	bool taken;
};

struct random_run {
	ARRAY(struct step) steps;
	size_t others; /* events */
	struct byte_account bytes;
	bool complete;
};

struct trial {
	uint64_t random;
	struct session session;
	struct random_run truth;
	ARRAY(size_t) cut_points; /* the first step after each */
	enum tcs_framing framing;
	byte_list trace;
};

static size_t below(struct trial *trial, size_t limit)
{
	return (size_t)random_below(&trial->random, limit);
}

static struct random_run decode(struct trial *trial, const byte_list *trace)
{
	struct session *session = &trial->session;
	size_t batch = 1 + below(trial, below(trial, 2) ? 4 : 1000), count;
	struct tcs_event *events = calloc(batch, sizeof(*events));
	struct random_run path = { 0 };
	struct byte_account *bytes = &path.bytes;
	struct tcs_error *error;

	tcs_decoder_reset(session->decoder);
	tcs_capture_clear_trace(session->capture);
	session->capture->dump.window_size = 64 + below(trial, below(trial, 2) ? 64 : 4000);
	ck_assert_ok(tcs_capture_add_bytes(session->capture, "trace", trace->items, trace->count));
	while (!(error = tcs_decoder_read(session->decoder, events, sizeof(*events), batch,
					  &count)) &&
	       count)
		for (const struct tcs_event *event = events; event < events + count; event++) {
			const struct tcs_range *range = &event->range;

			/* A changed trace ID makes a source of its own. */
			if (event->context->source->id != 0x10 &&
			    trial->framing != TCS_FRAMING_NONE)
				continue;
			if (event->type != TCS_EVENT_RANGE)
				path.others++;
			else if (!ARRAY_PUSH(&path.steps,
					     (struct step){ range->start, range->end, event->offset,
							    range->branch,
							    range->flags & TCS_RANGE_TAKEN }))
				abort();
		}
	ck_assert_ok(error);
	path.complete = tcs_decoder_health(session->decoder)->complete;
	path.bytes = tcsi_account_for_bytes(session->decoder);
	ck_assert_uint_eq(bytes->total, trace->count);
	ck_assert_uint_eq(bytes->decoded + bytes->padding + bytes->before_sync + bytes->lost +
				  bytes->stale + bytes->other,
			  bytes->total);
	ck_assert_uint_le(MAX(bytes->padding, bytes->other), bytes->total);
	free(events);
	return path;
}

static byte_list encode(struct trial *trial)
{
	static const struct trace_context user = { .aarch64 = true, .non_secure = true };
	static const enum address_form forms[] = { ADDRESS_SHORTEST, ADDRESS_32, ADDRESS_64 };
	struct packet_writer writer = { 0 };
	byte_list stream = { 0 };
	size_t due = 0;
	bool indirect = false;

	for (size_t i = 0; i < trial->truth.steps.count; i++) {
		const struct step *step = &trial->truth.steps.items[i];
		struct trace_address start = { step->start, false };

		if (indirect)
			packet_address(&writer, start, forms[below(trial, COUNT_OF(forms))]);
		if (writer.bytes.count >= due) {
			packet_async(&writer);
			packet_trace_info(&writer, 0);
			packet_address_context(&writer, start, forms[1 + below(trial, 2)], &user);
			due = writer.bytes.count + SYNC_PERIOD;
			ck_assert(ARRAY_PUSH(&trial->cut_points, i));
		}
		packet_atom(&writer, step->taken);
		if (!below(trial, 4))
			packet_flush_atoms(&writer);
		indirect = step->branch >= TCS_BRANCH_INDIRECT_JUMP &&
			   step->branch <= TCS_BRANCH_RETURN;
	}
	packet_flush_atoms(&writer);
	put_bytes(&stream, writer.bytes.items, writer.bytes.count);
	/* An Ignore packet, because a last atom packet of 0xff cannot be told from fill. */
	put_bytes(&stream, "\x70", 1);
	free(writer.bytes.items);
	return stream;
}

static struct trial trial_begin(int seed)
{
	struct trial trial = { .random = (uint64_t)seed,
			       .session = session_open(NULL, ELF),
			       .framing = (enum tcs_framing)(TCS_FRAMING_FRAMES + seed % 4) };
	byte_list fixture = read_file(source_path("fixtures/sort/trace.bin")), stream;

	trial.truth = decode(&trial, &fixture);
	ck_assert_uint_ge(trial.truth.steps.count, RUN_LENGTH);
	trial.truth.steps.count = RUN_LENGTH - below(&trial, 100);
	stream = encode(&trial);
	trial.trace = frame_as(trial.framing, &stream);
	free(stream.items);
	free(fixture.items);
	return trial;
}

static void trial_end(struct trial *trial)
{
	session_close(&trial->session);
	free(trial->truth.steps.items);
	free(trial->cut_points.items);
	free(trial->trace.items);
}

/* The first `head` and the last `tail` steps of the truth are at the two ends of the path. */
static void expect(const struct trial *trial, const struct random_run *path, size_t head,
		   size_t tail, const char *what, size_t place)
{
	size_t all = trial->truth.steps.count, count = path->steps.count;

	ck_assert_msg(count >= head + tail, "%s at %zu: only %zu steps", what, place, count);
	for (size_t i = 0; i < head + tail; i++) {
		size_t back = head + tail - i;
		const struct step *a = &trial->truth.steps.items[i < head ? i : all - back];
		const struct step *b = &path->steps.items[i < head ? i : count - back];

		if (a->start != b->start || a->end != b->end || a->taken != b->taken)
			ck_abort_msg("%s at %zu: step %zu of %zu + %zu", what, place, i, head,
				     tail);
	}
}

/* Frees the steps. */
static struct random_run expect_all(struct trial *trial, const byte_list *trace, const char *what)
{
	struct random_run path = decode(trial, trace);

	expect(trial, &path, trial->truth.steps.count, 0, what, trace->count);
	ck_assert_msg(path.steps.count == trial->truth.steps.count, "%s: invented steps", what);
	ck_assert_msg(path.complete, "%s: incomplete", what);
	free(path.steps.items);
	path.steps.items = NULL;
	return path;
}

START_TEST(framing_address_forms_and_chunks_change_no_event)
{
	struct trial trial = trial_begin(_i);
	struct random_run first = expect_all(&trial, &trial.trace, "whole");

	/* The context, once. */
	ck_assert_uint_eq(first.others, 1);
	ck_assert_uint_eq(first.bytes.decoded + first.bytes.padding, first.bytes.total);
	for (enum tcs_engine engine = TCS_ENGINE_AUTO; engine <= TCS_ENGINE_VERIFY; engine++) {
		struct byte_account counted;
		struct random_run again;

		tcs_decoder_reset(trial.session.decoder);
		ck_assert_ok(tcs_decoder_set_engine(trial.session.decoder, engine));
		ck_assert_ok(tcs_decoder_count(trial.session.decoder));
		counted = tcsi_account_for_bytes(trial.session.decoder);
		again = expect_all(&trial, &trial.trace, "again");
		ck_assert_uint_eq(again.others, 1);
		ck_assert_mem_eq(&again.bytes, &first.bytes, sizeof(first.bytes));
		ck_assert_mem_eq(&counted, &first.bytes, sizeof(first.bytes));
	}
	trial_end(&trial);
}
END_TEST

START_TEST(fill_is_not_execution)
{
	static const char *const words[] = { "\0\0\0\0", "\xff\xff\xff\xff", "\xef\xbe\xad\xde" };
	struct trial trial = trial_begin(_i);
	size_t size = trial.trace.count;

	for (size_t kind = 0; kind < COUNT_OF(words); kind++) {
		trial.trace.count = size;
		for (size_t left = 16 + below(&trial, 30000); left; left--)
			put_bytes(&trial.trace, words[kind], 4);
		expect_all(&trial, &trial.trace, "fill");
	}
	trial_end(&trial);
}
END_TEST

START_TEST(noise_is_not_execution)
{
	struct trial trial = trial_begin(_i / 3 * 4 + _i % 3);
	size_t noise = 512 + below(&trial, 100000);
	struct random_run path;

	for (size_t i = 0; i < noise; i++)
		put_bytes(&trial.trace, &(uint8_t){ (uint8_t)below(&trial, 256) }, 1);
	path = decode(&trial, &trial.trace);
	expect(&trial, &path, trial.truth.steps.count, 0, "noise", noise);
	ck_assert_uint_eq(path.steps.count, trial.truth.steps.count);
	/* A port that falls out of step at once cannot be told from a damaged one. */
	ck_assert(path.complete || trial.framing != TCS_FRAMING_FRAMES);
	ck_assert_uint_ge(path.bytes.stale + (path.complete ? 0 : path.bytes.lost), noise - 128);
	free(path.steps.items);
	ck_assert_ptr_null(tcs_decoder_source_at(trial.session.decoder, 1));
	trial_end(&trial);
}
END_TEST

START_TEST(frames_begin_at_any_byte_however_late)
{
	struct trial trial = trial_begin(4 * _i);
	byte_list late = { 0 };

	for (int i = 0; i < _i + (_i % 3 ? 0 : 300000); i++)
		put_bytes(&late, "\x92", 1);
	put_bytes(&late, trial.trace.items, trial.trace.count);
	ck_assert_uint_ge(expect_all(&trial, &late, "late").bytes.before_sync, (size_t)_i);
	free(late.items);
	trial_end(&trial);
}
END_TEST

START_TEST(the_seam_of_a_circular_buffer_loses_nothing)
{
	struct trial trial = trial_begin(_i / 2 * 4 + _i % 2 * 3);
	const uint8_t *bytes = trial.trace.items;
	size_t size = trial.trace.count, older = 64 + 4 * below(&trial, size / 4 - 32);
	byte_list lying = { 0 };

	/* A dump that begins with a sync is taken not to have wrapped. */
	while (!bytes[older])
		older -= 4;
	put_bytes(&lying, bytes + older, size - older);
	put_bytes(&lying, bytes, older);
	tcs_capture_set_write_pointer(trial.session.capture, size - older);
	expect_all(&trial, &lying, "wrapped");
	lying.count = 0;
	put_bytes(&lying, bytes, size);
	put_bytes(&lying, bytes + 64, size - 64);
	tcs_capture_set_write_pointer(trial.session.capture, size);
	ck_assert_uint_eq(expect_all(&trial, &lying, "older trace").bytes.stale, size - 64);
	free(lying.items);
	trial_end(&trial);
}
END_TEST

/* A frame, with all that a port can put inside it, reaches no further from one of its bytes. */
#define FRAME_REACH 32

static size_t steps_before(const struct trial *trial, const struct random_run *whole, size_t place)
{
	size_t count = 0, limit = place;

	if (trial->framing == TCS_FRAMING_FRAMES)
		limit -= place % 16;
	else if (trial->framing != TCS_FRAMING_NONE)
		limit -= FRAME_REACH;
	while (count < whole->steps.count && whole->steps.items[count].offset < limit)
		count++;
	return count;
}

static size_t steps_from_second_cut_point(const struct trial *trial, const struct random_run *whole,
					  size_t place)
{
	for (size_t i = 1; i + 1 < trial->cut_points.count; i++)
		if (whole->steps.items[trial->cut_points.items[i] - 1].offset > (place | 15))
			return whole->steps.count - trial->cut_points.items[i + 1];
	return 0;
}

START_TEST(damage_stays_where_it_is)
{
	struct trial trial = trial_begin(_i);
	struct random_run whole = decode(&trial, &trial.trace), path;
	uint8_t *bytes = trial.trace.items;
	size_t size = trial.trace.count;

	ck_assert_ptr_nonnull(whole.steps.items);
	for (int i = 0; i < DAMAGES; i++) {
		size_t place = below(&trial, size);
		size_t head = place > FRAME_REACH ? steps_before(&trial, &whole, place) : 0;
		size_t tail = steps_from_second_cut_point(&trial, &whole, place);
		uint8_t change = (uint8_t)(1 + below(&trial, 255));

		bytes[place] ^= change;
		path = decode(&trial, &trial.trace);
		expect(&trial, &path, head, tail, "flipped", place);
		free(path.steps.items);
		bytes[place] ^= change;
		if (head) {
			path = decode(&trial, &(byte_list){ bytes, place, 0 });
			expect(&trial, &path, MAX(head, path.steps.count), 0, "cut after", place);
			free(path.steps.items);
		}
		/* A probe saves whole blocks. */
		place -= trial.framing == TCS_FRAMING_DSTREAM ? place % 512 : 0;
		if (tail) {
			path = decode(&trial, &(byte_list){ bytes + place, size - place, 0 });
			expect(&trial, &path, 0, MAX(tail, path.steps.count), "cut before", place);
			free(path.steps.items);
		}
	}
	free(whole.steps.items);
	trial_end(&trial);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, framing_address_forms_and_chunks_change_no_event, 0, SEEDS);
	tcase_add_loop_test(tests, fill_is_not_execution, 0, SEEDS);
	tcase_add_loop_test(tests, noise_is_not_execution, 0, SEEDS);
	tcase_add_loop_test(tests, frames_begin_at_any_byte_however_late, 0, 16);
	tcase_add_loop_test(tests, the_seam_of_a_circular_buffer_loses_nothing, 0, SEEDS);
	tcase_add_loop_test(tests, damage_stays_where_it_is, 0, SEEDS);
}
