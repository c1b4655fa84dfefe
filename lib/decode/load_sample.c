// SPDX-License-Identifier: BSD-3-Clause
/* Collects traced addresses, and the atoms that follow each, for trying out load addresses. */
#include "decode/load_sample.h"

#include <stdlib.h>

#include "decode/etm4_packet.h"
#include "decode/sync.h"

#define MOST_SITES (1U << 17)
#define HELD_LEGS 32

struct leg_reader {
	const struct source *source;
	struct stream *stream;
	struct etm4_parser parser;
	bool in_stretch, in_step, in_leg, ended;
	uint64_t start;
	struct leg leg;
	/* Damage shows only some packets later, so the latest legs are held back. */
	struct held_leg {
		uint64_t start;
		struct leg leg;
	} held[HELD_LEGS];
	unsigned held_count;
};

struct tcs_error *tcsi_load_sample_init(struct load_sample *sample, const struct survey *survey)
{
	*sample = (struct load_sample){ .sites = TABLE_OF(struct site, uint64_t) };
	for (size_t i = 0; i < survey->sources.count; i++) {
		const struct source *source = survey->sources.items[i];
		struct leg_reader *reader;

		if (source->index->buffer->recording || !config_is_etm4(&source->config))
			continue;
		reader = calloc(1, sizeof(*reader));
		if (!reader || !ARRAY_PUSH(&sample->readers, reader)) {
			free(reader);
			return tcsi_error_memory();
		}
		reader->source = source;
		reader->stream = tcsi_stream_new(source->index, source->stream_id);
		if (!reader->stream)
			return tcsi_error_memory();
		sample->total += source->public.bytes;
	}
	return NULL;
}

void tcsi_load_sample_clear(struct load_sample *sample)
{
	for (size_t i = 0; i < sample->readers.count; i++) {
		tcsi_stream_free(sample->readers.items[i]->stream);
		free(sample->readers.items[i]);
	}
	free(sample->readers.items);
	tcsi_table_clear(&sample->sites);
}

static void add_leg(struct site *site, const struct leg *leg)
{
	if (site->count == LEGS_PER_SITE)
		return;
	for (unsigned i = 0; i < site->count; i++)
		if (site->legs[i].atoms == leg->atoms && site->legs[i].count == leg->count &&
		    site->legs[i].end == leg->end)
			return;
	site->legs[site->count++] = *leg;
}

/* False when memory runs out. */
static bool keep_held(struct load_sample *sample, struct leg_reader *reader)
{
	for (unsigned i = 0; i < reader->held_count && sample->sites.count < MOST_SITES; i++) {
		struct site *site = tcsi_table_get(&sample->sites, &reader->held[i].start);

		if (!site)
			return false;
		add_leg(site, &reader->held[i].leg);
	}
	reader->held_count = 0;
	return true;
}

static void end_leg(struct leg_reader *reader, enum leg_end end, uint64_t target)
{
	reader->leg.end = end;
	reader->leg.target = target;
	if (reader->in_leg && (reader->leg.count || end == LEG_EXCEPTION))
		reader->held[reader->held_count++] =
			(struct held_leg){ reader->start, reader->leg };
	reader->in_leg = false;
}

static void take_atoms(struct leg_reader *reader, uint64_t atoms)
{
	struct leg *leg = &reader->leg;

	if (!reader->in_leg)
		return;
	if (leg->count + atom_count(atoms) > LEG_ATOMS) {
		end_leg(reader, LEG_OPEN, 0);
		return;
	}
	leg->atoms |= (uint64_t)atom_outcomes(atoms) << leg->count;
	leg->count += atom_count(atoms);
}

static void take_packet(struct leg_reader *reader, const struct etm4_packet *packet)
{
	switch (packet->kind) {
	case ETM4_ATOMS:
		take_atoms(reader, packet->value);
		break;
	case ETM4_ADDRESS:
		end_leg(reader, LEG_ADDRESS, packet->address);
		reader->in_leg = reader->parser.aarch64 && packet->address % 4 == 0;
		reader->start = packet->address;
		reader->leg = (struct leg){ 0 };
		break;
	case ETM4_EXCEPTION:
		end_leg(reader, packet->is_branch_target ? LEG_ADDRESS : LEG_EXCEPTION,
			packet->address);
		break;
	case ETM4_SPECULATION: /* all but a commit take atoms back */
		reader->in_leg &= packet->bytes[0] == ETM4_HEADER_COMMIT;
		break;
	case ETM4_BAD: /* zeros are fill, not damage */
		if (packet->bytes[0])
			reader->held_count = 0;
		reader->in_leg = false;
		break;
	case ETM4_IGNORED:
	case ETM4_CONTEXT:
	case ETM4_TIMESTAMP:
	case ETM4_CYCLES:
	case ETM4_EVENT:
	case ETM4_EXCEPTION_RETURN:
		break;
	default:
		end_leg(reader, LEG_OPEN, 0);
		break;
	}
}

static void find_start(struct load_sample *sample, struct leg_reader *reader)
{
	enum boundary boundary;
	uint64_t skipped;

	if (!reader->in_stretch && !tcsi_stream_next_stretch(reader->stream, &boundary)) {
		reader->ended = true;
		return;
	}
	reader->in_step = tcsi_sync_find(reader->stream, &reader->source->config, &skipped);
	reader->in_stretch = reader->in_step;
	sample->bytes += skipped;
	tcsi_etm4_parser_init(&reader->parser, &reader->source->config);
}

static struct tcs_error *read_legs(struct load_sample *sample, struct leg_reader *reader,
				   uint64_t until)
{
	struct stream *stream = reader->stream;

	while (!reader->ended && sample->bytes < until) {
		struct etm4_packet packet = { .kind = ETM4_INCOMPLETE };
		size_t size;

		if (!reader->in_step) {
			find_start(sample, reader);
			continue;
		}
		size = stream_need(stream, ETM4_LONGEST_PACKET);
		if (size)
			tcsi_etm4_parse(&reader->parser, stream->next, size, &packet);
		take_packet(reader, &packet);
		reader->in_step = !etm4_loses_sync(packet.kind);
		if (reader->in_step) {
			stream->next += packet.size;
			sample->bytes += packet.size;
		}
		if ((!reader->in_step || reader->held_count == HELD_LEGS) &&
		    !keep_held(sample, reader))
			return tcsi_error_memory();
	}
	return stream_take_error(stream);
}

struct tcs_error *tcsi_load_sample_extend(struct load_sample *sample, uint64_t bytes)
{
	struct tcs_error *error = NULL;
	size_t open = 1;

	/* What a short source leaves of its share goes to the others on the next turn. */
	while (!error && open && sample->bytes < bytes && sample->sites.count < MOST_SITES) {
		uint64_t share = (bytes - sample->bytes) / MAX(sample->readers.count, 1) + 1;

		open = 0;
		for (size_t i = 0; !error && i < sample->readers.count; i++) {
			error = read_legs(sample, sample->readers.items[i], sample->bytes + share);
			open += !sample->readers.items[i]->ended;
		}
	}
	sample->complete = !open;
	return error;
}
