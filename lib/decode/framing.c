// SPDX-License-Identifier: BSD-3-Clause
#include "decode/framing.h"

#include "decode/etm4_packet.h"
#include "decode/sync.h"

/* Many synchronisation periods at the usual 4096 bytes. */
#define SAMPLE_SIZE (UINT64_C(128) << 10)
#define TRACE_ID_TRIGGER 0x7d

static const struct {
	const char *option;
	const char *phrase;
} names[] = {
	[TCS_FRAMING_FRAMES] = { "frames", "formatter frames" },
	[TCS_FRAMING_TPIU] = { "tpiu", "TPIU frames" },
	[TCS_FRAMING_DSTREAM] = { "dstream", "DSTREAM frames" },
	[TCS_FRAMING_NONE] = { "none", "an unformatted stream" },
};

/* How many bytes from here on are valid packets. Wrong framing does not last long. */
static uint64_t valid_bytes(struct stream *stream, const struct trace_config *config)
{
	struct etm4_parser parser;
	struct etm4_packet packet;
	uint64_t total = 0;
	size_t size;

	if (!config_is_etm4(config))
		return 1;
	tcsi_etm4_parser_init(&parser, config);
	while ((size = stream_need(stream, ETM4_LONGEST_PACKET))) {
		tcsi_etm4_parse(&parser, stream->next, size, &packet);
		if (etm4_loses_sync(packet.kind))
			break;
		stream->next += packet.size;
		total += packet.size;
	}
	return total;
}

static struct tcs_error *score_id(const struct frame_index *index, unsigned id,
				  const struct trace_config *config, uint64_t *score)
{
	struct stream *stream = tcsi_stream_new(index, id);
	struct tcs_error *error;
	enum boundary boundary;
	uint64_t skipped;

	if (!stream)
		return tcsi_error_memory();
	while (tcsi_stream_next_stretch(stream, &boundary))
		while (tcsi_sync_find(stream, config, &skipped))
			*score += valid_bytes(stream, config);
	error = stream_take_error(stream);
	tcsi_stream_free(stream);
	return error;
}

/* Read as frames, most other data spends a good part of its time in the reserved IDs. */
static bool uses_reserved_ids(const struct frame_index *index)
{
	uint64_t all = 0, reserved = 0;

	for (unsigned id = 1; id < TRACE_ID_COUNT; id++) {
		all += index->bytes[id];
		if (id > TRACE_ID_LAST && id != TRACE_ID_TRIGGER)
			reserved += index->bytes[id];
	}
	return reserved > all / 32;
}

struct tcs_error *tcsi_framing_detect(const struct buffer *buffer,
				      const struct trace_config *config, enum tcs_framing *framing,
				      struct inferred *inferred)
{
	static const enum tcs_framing candidates[] = {
		TCS_FRAMING_NONE,
		TCS_FRAMING_FRAMES,
		TCS_FRAMING_TPIU,
		TCS_FRAMING_DSTREAM,
	};
	uint64_t best = 0, sample = MIN(buffer->blob->size, SAMPLE_SIZE);
	struct tcs_error *error = NULL;

	*framing = TCS_FRAMING_NONE;
	for (size_t i = 0; !error && i < COUNT_OF(candidates) && best < sample - sample / 5; i++) {
		bool framed = candidates[i] != TCS_FRAMING_NONE;
		struct frame_index index;
		uint64_t score = 0;

		error = tcsi_index_build(&index, buffer, candidates[i], sample);
		for (unsigned id = framed; !error && id <= TRACE_ID_LAST; id++)
			if (index.bytes[id])
				error = score_id(&index, id, config, &score);
		/* A later guess must be clearly better; with no evidence, take frames if they look
		 * sane. */
		if (score > best + best / 4 ||
		    (!best && candidates[i] == TCS_FRAMING_FRAMES && !uses_reserved_ids(&index))) {
			*framing = candidates[i];
			best = score;
		}
		tcsi_index_free(&index);
	}
	tcsi_note(&inferred->phrases, "%s", names[*framing].phrase);
	tcsi_note(&inferred->options, "--framing=%s", names[*framing].option);
	return error;
}
