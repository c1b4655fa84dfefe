// SPDX-License-Identifier: BSD-3-Clause
#include "decoding.h"

#include <stdlib.h>
#include <string.h>

#include "input/capture.h"

struct session session_open(const char *trace, const char *elf)
{
	struct session session;

	ck_assert_ok(tcs_capture_new(&session.capture));
	ck_assert_ok(tcs_decoder_new(session.capture, &session.decoder));
	if (trace)
		ck_assert_ok(tcs_capture_add_path(session.capture, trace));
	if (elf)
		ck_assert_ok(
			tcs_capture_add_elf(session.capture, source_path(elf), TCS_PLACE_AUTO, 0));
	return session;
}

struct session session_repeat(const char *snapshot, size_t size, unsigned damage)
{
	struct session session = session_open(snapshot, NULL);
	struct buffer *buffer = session.capture->buffers.items[0];
	byte_list once = read_file(buffer->blob->name), trace = { 0 };
	uint64_t random = 1;
	struct blob *blob;

	while (trace.count < size)
		put_bytes(&trace, once.items, once.count);
	for (size_t i = 0; damage && i < trace.count / damage; i++) {
		size_t frame = (size_t)random_below(&random, trace.count / 16);

		/* The odd bytes of a frame are data, whatever their value. */
		trace.items[16 * frame + 3] = (uint8_t)random_below(&random, 256);
	}
	ck_assert_ok(tcsi_blob_temporary("copies", &blob));
	ck_assert_ok(tcsi_capture_own_blob(session.capture, blob));
	ck_assert_ok(tcsi_blob_append(blob, trace.items, trace.count));
	buffer->blob = blob;
	buffer->fragments.items[0].size = blob->size;
	session.capture->dump.window_size = 1024;
	free(once.items);
	free(trace.items);
	return session;
}

void session_close(struct session *session)
{
	tcs_decoder_free(session->decoder);
	tcs_capture_free(session->capture);
}

static void mix(uint64_t *digest, const uint64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		*digest = (*digest ^ values[i]) * UINT64_C(0x100000001b3) + 1;
		*digest ^= *digest >> 29;
	}
}

#define MIX(digest, ...)                               \
	mix(digest, (const uint64_t[]){ __VA_ARGS__ }, \
	    sizeof((uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))

static void add_event(struct outcome *outcome, const struct tcs_event *event)
{
	const struct tcs_context *context = event->context;
	const struct tcs_range *range = &event->range;
	uint64_t *digest = &outcome->digest;

	outcome->events++;
	MIX(digest, event->type, event->offset, (uint64_t)context->source->id,
	    (uint64_t)context->context_id, (uint64_t)context->vmid,
	    (uint64_t)context->exception_level, context->security, (uint64_t)context->tid);
	if (event->type == TCS_EVENT_RANGE) {
		outcome->ranges++;
		outcome->instructions += range->count;
		MIX(&outcome->path_digest, range->start, range->end);
		MIX(digest, range->start, range->end, range->count, range->branch, range->flags,
		    range->mapping->start);
	} else if (event->type == TCS_EVENT_GAP) {
		MIX(digest, event->gap.reason, event->gap.address, event->gap.bytes);
	} else if (event->type == TCS_EVENT_EXCEPTION) {
		MIX(digest, event->exception.number, event->exception.return_address,
		    event->exception.target);
	} else {
		MIX(digest, event->reserved_payload[0], event->reserved_payload[1]);
	}
}

void outcome_add(struct outcome *outcome, const struct tcs_event *events, size_t count)
{
	for (size_t i = 0; i < count; i++)
		add_event(outcome, &events[i]);
}

void read_more(struct tcs_decoder *decoder, size_t batch_size, struct outcome *outcome)
{
	struct tcs_event *events = calloc(batch_size, sizeof(*events));

	struct tcs_error *error;
	size_t count;

	ck_assert_ptr_nonnull(events);
	while (!(error = tcs_decoder_read(decoder, events, sizeof(*events), batch_size, &count)) &&
	       count)
		outcome_add(outcome, events, count);
	free(events);
	ck_assert_ok(error);
}

struct outcome read_all(struct tcs_decoder *decoder, size_t batch_size)
{
	struct outcome outcome = { 0 };

	read_more(decoder, batch_size, &outcome);
	return outcome;
}

uint64_t counted(struct tcs_decoder *decoder)
{
	const struct tcs_count *count;
	uint64_t total = 0;

	ck_assert_ok(tcs_decoder_count(decoder));
	for (size_t i = 0; (count = tcs_decoder_count_at(decoder, i)); i++)
		total += count->times * count->range.count;
	return total;
}
