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

/* Whether the first packet's header comes again as that of a later one. */
static bool header_recurs(const uint8_t *bytes, size_t size)
{
	struct itm_parser parser = { 0 };
	struct itm_packet packet;

	for (size_t at = 0; at < size; at += packet.size) {
		packet = tcsi_itm_parse(&parser, bytes + at, size - at);
		if (packet.status >= ITM_BAD)
			break;
		if (at && bytes[at] == bytes[0])
			return true;
	}
	return false;
}

/*
 * A capture seldom has a sync where it begins, but bytes from within a packet soon go wrong. The
 * last byte of one may pass for a header, so a likelier header just after it goes first.
 */
static bool begins_packets(const uint8_t *bytes, size_t size)
{
	if (tcsi_itm_valid_bytes(bytes, size) != size)
		return false;
	return !bytes[0] || header_recurs(bytes, size) || !header_recurs(bytes + 1, size - 1) ||
	       tcsi_itm_valid_bytes(bytes + 1, size - 1) != size - 1;
}

static void lose_step(struct itm_decoder *decoder, struct emitter *emitter, uint64_t offset,
		      bool is_loss)
{
	if (decoder->in_step && is_loss)
		emit(emitter, offset, (struct tcs_itm){ .kind = TCS_ITM_LOST });
	decoder->in_step = false;
	decoder->parser.page = 0;
}

static enum run_status next_stretch(struct itm_decoder *decoder, struct stream *stream,
				    struct emitter *emitter)
{
	uint64_t offset = stream->end_offset;
	enum boundary boundary;

	decoder->in_stretch = tcsi_stream_next_stretch(stream, &boundary);
	if (!decoder->in_stretch && stream->index->growing)
		return RUN_STARVED;
	lose_step(decoder, emitter, offset, decoder->is_wanted && boundary == BOUNDARY_LOSS);
	return decoder->in_stretch ? RUN_GOING : RUN_ENDED;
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
		return next_stretch(decoder, stream, emitter);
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
	if (packet.status >= ITM_BAD) {
		/* Zeros up to the end are padding. */
		lose_step(decoder, emitter, offset, packet.status == ITM_BAD || *stream->next);
		stream->next += packet.status == ITM_BAD ? 1 : size;
		return RUN_GOING;
	}
	decoder->in_step = true;
	stream->next += packet.size;
	if (packet.status == ITM_EVENT)
		emit(emitter, offset, packet.event);
	return RUN_GOING;
}
