// SPDX-License-Identifier: BSD-3-Clause
#include "infer/framing_score.h"

#include "protocol/itm.h"
#include "protocol/packet.h"
#include "protocol/sync.h"

/* Wrong framing seldom gives this many valid bytes. */
#define LONG_RUN 512

static size_t parse_on(const uint8_t *bytes, size_t size, struct etm4_parser parser)
{
	struct etm4_packet packet;
	size_t at = 0;

	for (; at < size; at += packet.size) {
		tcsi_etm4_parse(&parser, bytes + at, size - at, &packet);
		if (etm4_loses_sync(packet.kind))
			break;
	}
	return at;
}

/* The registers are not known yet, so those that change the packets are varied. */
static size_t valid_bytes(const uint8_t *bytes, size_t size, const struct trace_config *config)
{
	struct etm4_parser parser;
	size_t best;

	tcsi_etm4_parser_init(&parser, config);
	best = parse_on(bytes, size, parser);
	parser.has_q = true;
	parser.context_id_size = 4;
	parser.speculation_depth = DEEPEST_SPECULATION;
	for (unsigned variant = 0; variant < 12 && best < MIN(size, LONG_RUN); variant++) {
		size_t valid;

		parser.ete = variant & 1;
		parser.cycles_commit = variant & 2;
		parser.vmid_size = 1U << variant / 4;
		valid = parse_on(bytes, size, parser);
		best = MAX(best, valid);
	}
	return best;
}

/* They count only with an I-sync among them. */
static size_t parse_older(const uint8_t *bytes, size_t size, struct older_parser parser)
{
	struct older_packet packet;
	bool has_i_sync = false;
	size_t at = 0;

	for (; at < size &&
	       (packet = tcsi_older_parse(&parser, bytes + at, size - at)).kind < OLDER_BAD;
	     at += packet.size)
		has_i_sync |= packet.kind == OLDER_I_SYNC && !packet.is_odd;
	return has_i_sync ? at : 0;
}

static size_t valid_older_bytes(const uint8_t *bytes, size_t size)
{
	size_t best = 0;

	/* A wrong variant can last for a while too, so all are tried. */
	for (unsigned variant = 0; variant < 24; variant++) {
		struct older_parser parser = { .ptm = variant % 3 == 2,
					       .short_exceptions = variant % 3,
					       .counts_cycles = variant / 3 % 2,
					       .context_id_size = 1U << variant / 6 >> 1 };
		size_t valid = parse_older(bytes, size, parser);

		best = MAX(best, valid);
	}
	return best;
}

/* ITM has the same A-sync as ETMv3 and PTM. */
static size_t score_short_sync(const uint8_t *bytes, size_t size, struct score *score)
{
	size_t older = valid_older_bytes(bytes, size), itm = tcsi_itm_valid_bytes(bytes, size);

	score->older += older >= itm ? older : 0;
	return MAX(older, itm);
}

static void score_stream(const struct dump_sample *sample, const uint8_t *bytes, size_t size,
			 struct score *score)
{
	bool etm4 = config_is_etm4(sample->config);
	size_t zeros = 0;

	for (size_t at = 0; at < size;) {
		uint8_t byte = bytes[at++];
		size_t valid = 0;

		if (byte == 0x80 && zeros >= ETM4_SYNC_ZEROS && etm4)
			valid = valid_bytes(bytes + at, size - at, sample->config);
		else if (byte == 0x80 && zeros >= OLDER_SYNC_ZEROS &&
			 (!etm4 || sample->any_protocol))
			valid = score_short_sync(bytes + at, size - at, score);
		score->valid += valid;
		at += valid;
		zeros = byte ? 0 : zeros + 1;
	}
}

static size_t unpack_frames(struct dump_sample *sample, unsigned frame_offset)
{
	size_t at = (size_t)((frame_offset - sample->offset) % FRAME_SIZE), count = 0;
	uint8_t id = TRACE_ID_NONE;

	for (; at + FRAME_SIZE <= sample->size; at += FRAME_SIZE)
		if (!frame_is_barrier(sample->bytes + at))
			count += tcsi_frame_unpack(sample->bytes + at, &id,
						   sample->unpacked + count);
	return count;
}

static size_t unpack_port(struct dump_sample *sample, bool footers, unsigned *syncs_sought)
{
	struct port_scanner scanner = { sample->bytes, sample->size, 0, footers, sample->offset };
	enum port_result result = PORT_OUT_OF_STEP;
	uint8_t id = TRACE_ID_NONE, frame[FRAME_SIZE];
	uint16_t positions[FRAME_SIZE];
	size_t count = 0;

	for (; result == PORT_OUT_OF_STEP && tcsi_port_synchronise(&scanner); ++*syncs_sought)
		while ((result = tcsi_port_next_frame(&scanner, frame, positions)) == PORT_FRAME)
			count += tcsi_frame_unpack(frame, &id, sample->unpacked + count);
	return count;
}

static bool begins_with_sync(const struct frame_byte *bytes, size_t count)
{
	size_t zeros = 0;

	while (zeros < count && !bytes[zeros].value && bytes[zeros].id == bytes[0].id)
		zeros++;
	return zeros >= OLDER_SYNC_ZEROS && zeros < count && bytes[zeros].value == 0x80 &&
	       bytes[0].id != TRACE_ID_NONE && !trace_id_is_reserved(bytes[0].id);
}

struct score tcsi_framing_score(struct dump_sample *sample, enum tcs_framing framing,
				unsigned frame_offset)
{
	size_t ends[TRACE_ID_COUNT + 1] = { 0 }, count, reserved = 0;
	struct score score = { 0 };

	if (framing == TCS_FRAMING_NONE) {
		score = (struct score){ .oddities = 1, .sane_ids = true };
		score_stream(sample, sample->bytes, sample->size, &score);
		return score;
	}
	count = framing == TCS_FRAMING_FRAMES
			? unpack_frames(sample, frame_offset)
			: unpack_port(sample, framing == TCS_FRAMING_DSTREAM, &score.oddities);
	for (size_t i = 0; i < count; i++) {
		ends[sample->unpacked[i].id + 1]++;
		reserved += trace_id_is_reserved(sample->unpacked[i].id);
	}
	score.flushed = count && sample->unpacked[0].id != TRACE_ID_NONE && !reserved &&
			sample->unpacked[count - 1].id == TRACE_ID_NONE &&
			sample->size % FRAME_SIZE == 0;
	score.begins = !sample->offset && begins_with_sync(sample->unpacked, count);
	/* Read as frames, most other data spends a good part of its time in the reserved IDs. */
	score.sane_ids = reserved <= (count - ends[TRACE_ID_NONE + 1]) / 32;
	for (unsigned id = 0; id < TRACE_ID_COUNT; id++) {
		score.oddities += id && ends[id + 1];
		ends[id + 1] += ends[id];
	}
	for (size_t i = 0; i < count; i++)
		sample->sorted[ends[sample->unpacked[i].id]++] = sample->unpacked[i].value;
	for (unsigned id = 1; id <= TRACE_ID_LAST; id++)
		score_stream(sample, sample->sorted + ends[id - 1], ends[id] - ends[id - 1],
			     &score);
	return score;
}
