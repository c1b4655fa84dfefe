// SPDX-License-Identifier: BSD-3-Clause
#include "flow/itm_decoder.h"

static void emit(struct emitter *emitter, uint64_t offset, struct tcs_itm itm)
{
	struct tcs_itm *payload = &tcsi_emit_event(emitter, TCS_EVENT_ITM, offset)->itm;

	/* Member by member, so that its padding stays zero. */
	payload->value = itm.value;
	payload->index = itm.index;
	payload->size = itm.size;
	payload->kind = itm.kind;
}

/* A capture seldom has a sync where it begins, but bytes from within a packet soon go wrong. */
static bool begins_packets(const uint8_t *bytes, size_t size)
{
	return tcsi_itm_valid_bytes(bytes, size) == size;
}

static enum run_status next_stretch(struct itm_decoder *decoder, struct stream *stream)
{
	bool is_first = !stream->fragment;
	enum boundary boundary;

	decoder->in_stretch = tcsi_stream_next_stretch(stream, &boundary);
	if (!decoder->in_stretch)
		return stream->index->growing ? RUN_STARVED : RUN_ENDED;
	decoder->has_lost |= boundary == BOUNDARY_LOSS && !is_first;
	decoder->in_step = false;
	return RUN_GOING;
}

enum run_status tcsi_itm_step(struct itm_decoder *decoder, struct stream *stream,
			      struct emitter *emitter)
{
	size_t size = decoder->in_stretch ? stream_need(stream, ITM_LOOKAHEAD) : 0;
	bool may_wait = decoder->in_stretch && size < ITM_LOOKAHEAD && stream_may_go_on(stream);
	struct itm_packet packet = { .status = ITM_BAD };
	uint64_t offset;

	if (may_wait && (!size || !decoder->in_step))
		return RUN_STARVED;
	if (!size)
		return next_stretch(decoder, stream);
	offset = stream_offset(stream, stream->next);
	if (!decoder->is_wanted) {
		stream->next = stream->end;
		decoder->in_step = true;
		return RUN_GOING;
	}
	if (decoder->in_step || begins_packets(stream->next, MIN(size, ITM_LOOKAHEAD)))
		packet = tcsi_itm_parse(&decoder->parser, stream->next, size);
	if (may_wait && packet.status == ITM_INCOMPLETE)
		return RUN_STARVED;
	decoder->has_lost |= decoder->in_step && packet.status >= ITM_BAD && *stream->next;
	decoder->in_step = packet.status < ITM_BAD;
	stream->next += decoder->in_step ? packet.size : packet.status == ITM_BAD ? 1 : size;
	if (packet.status != ITM_EVENT)
		return RUN_GOING;
	if (decoder->has_lost)
		emit(emitter, offset, (struct tcs_itm){ .kind = TCS_ITM_LOST });
	decoder->has_lost = false;
	emit(emitter, offset, packet.event);
	return RUN_GOING;
}
