// SPDX-License-Identifier: BSD-3-Clause
#include "infer/framing_score.h"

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

static void score_stream(const uint8_t *bytes, size_t size, const struct trace_config *config,
			 struct score *score)
{
	bool etm4 = config_is_etm4(config);
	size_t zeros = 0;

	for (size_t at = 0; at < size;) {
		uint8_t byte = bytes[at++];

		if (byte == 0x80 && zeros >= ETM3_SYNC_ZEROS && at < size)
			score->older_starts += is_older_i_sync(bytes[at]);
		if (byte == 0x80 && zeros >= (etm4 ? ETM4_SYNC_ZEROS : ETM3_SYNC_ZEROS)) {
			size_t valid = etm4 ? valid_bytes(bytes + at, size - at, config) : 0;

			score->valid += etm4 ? valid : 1;
			at += valid;
		}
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

struct score tcsi_framing_score(struct dump_sample *sample, enum tcs_framing framing,
				unsigned frame_offset, const struct trace_config *config)
{
	size_t ends[TRACE_ID_COUNT + 1] = { 0 }, count, reserved = 0;
	struct score score = { 0 };

	if (framing == TCS_FRAMING_NONE) {
		score = (struct score){ .oddities = 1, .sane_ids = true };
		score_stream(sample->bytes, sample->size, config, &score);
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
	/* Read as frames, most other data spends a good part of its time in the reserved IDs. */
	score.sane_ids = reserved <= (count - ends[TRACE_ID_NONE + 1]) / 32;
	for (unsigned id = 0; id < TRACE_ID_COUNT; id++) {
		score.oddities += id && ends[id + 1];
		ends[id + 1] += ends[id];
	}
	for (size_t i = 0; i < count; i++)
		sample->sorted[ends[sample->unpacked[i].id]++] = sample->unpacked[i].value;
	for (unsigned id = 1; id <= TRACE_ID_LAST; id++)
		score_stream(sample->sorted + ends[id - 1], ends[id] - ends[id - 1], config,
			     &score);
	return score;
}
