// SPDX-License-Identifier: BSD-3-Clause
/* Collects traced addresses, and the atoms that follow each, for trying out load addresses. */
#include "infer/load_sample.h"

#include <stdlib.h>

#include "protocol/reader.h"

#define MOST_SITES (1U << 17)
#define HELD_HOPS 32

struct hop_reader {
	struct packet_reader packets;
	bool in_hop, ended;
	uint64_t start;
	struct hop hop;
	/* Damage shows only some packets later, so the latest hops are held back. */
	struct held_hop {
		uint64_t start;
		struct hop hop;
	} held[HELD_HOPS];
	unsigned held_count;
};

struct tcs_error *tcsi_load_sample_init(struct load_sample *sample,
					const struct source_list *source_list)
{
	*sample = (struct load_sample){ .sites = TABLE_OF(struct site, uint64_t) };
	for (size_t i = 0; i < source_list->sources.count; i++) {
		const struct source *source = source_list->sources.items[i];
		struct hop_reader *reader;

		if (source->index->buffer->recording || !config_is_etm4(&source->config))
			continue;
		reader = ARRAY_ADD_NEW(&sample->readers);
		if (!reader)
			return tcsi_error_memory();
		if (!tcsi_reader_open(&reader->packets, source))
			return tcsi_error_memory();
		sample->total += source->public.bytes;
	}
	return NULL;
}

void tcsi_load_sample_clear(struct load_sample *sample)
{
	for (size_t i = 0; i < sample->readers.count; i++) {
		tcs_error_free(tcsi_reader_close(&sample->readers.items[i]->packets));
		free(sample->readers.items[i]);
	}
	free(sample->readers.items);
	tcsi_table_clear(&sample->sites);
}

static void add_hop(struct site *site, const struct hop *hop)
{
	if (site->count == HOPS_PER_SITE)
		return;
	for (unsigned i = 0; i < site->count; i++)
		if (site->hops[i].atoms == hop->atoms && site->hops[i].count == hop->count &&
		    site->hops[i].end == hop->end)
			return;
	site->hops[site->count++] = *hop;
}

/* False when memory runs out. */
static bool keep_held(struct load_sample *sample, struct hop_reader *reader)
{
	for (unsigned i = 0; i < reader->held_count && sample->sites.count < MOST_SITES; i++) {
		struct site *site = tcsi_table_get(&sample->sites, &reader->held[i].start);

		if (!site)
			return false;
		add_hop(site, &reader->held[i].hop);
	}
	reader->held_count = 0;
	return true;
}

static void end_hop(struct hop_reader *reader, enum hop_end end, uint64_t target)
{
	reader->hop.end = end;
	reader->hop.target = target;
	if (reader->in_hop && (reader->hop.count || end == HOP_EXCEPTION))
		reader->held[reader->held_count++] =
			(struct held_hop){ reader->start, reader->hop };
	reader->in_hop = false;
}

static void take_atoms(struct hop_reader *reader, uint64_t atoms)
{
	struct hop *hop = &reader->hop;

	if (!reader->in_hop)
		return;
	if (hop->count + atom_count(atoms) > HOP_ATOMS) {
		end_hop(reader, HOP_OPEN, 0);
		return;
	}
	hop->atoms |= (uint64_t)atom_outcomes(atoms) << hop->count;
	hop->count += atom_count(atoms);
}

static void take_packet(struct hop_reader *reader, const struct etm4_packet *packet)
{
	switch (packet->kind) {
	case ETM4_ATOMS:
		take_atoms(reader, packet->value);
		break;
	case ETM4_ADDRESS:
		end_hop(reader, HOP_ADDRESS, packet->address);
		reader->in_hop =
			reader_parser(&reader->packets)->aarch64 && packet->address % 4 == 0;
		reader->start = packet->address;
		reader->hop = (struct hop){ 0 };
		break;
	case ETM4_EXCEPTION:
		end_hop(reader, packet->is_branch_target ? HOP_ADDRESS : HOP_EXCEPTION,
			packet->address);
		break;
	case ETM4_OVERFLOW:
		reader->in_hop &= !reader->packets.was_bad;
		end_hop(reader, HOP_OPEN, 0);
		if (reader->packets.was_bad && !reader->packets.was_zero)
			reader->held_count = 0;
		break;
	case ETM4_IGNORED:
	case ETM4_CONTEXT:
	case ETM4_TIMESTAMP:
	case ETM4_CYCLES:
	case ETM4_EVENT:
	case ETM4_EXCEPTION_RETURN:
		break;
	default:
		end_hop(reader, HOP_OPEN, 0);
		break;
	}
}

static struct tcs_error *read_hops(struct load_sample *sample, struct hop_reader *reader,
				   uint64_t until)
{
	struct stream *stream = reader->packets.stream;
	struct etm4_packet packet;

	while (sample->bytes < until) {
		uint64_t taken = stream_taken(stream);

		reader->ended = !tcsi_reader_next(&reader->packets, &packet);
		sample->bytes += stream_taken(stream) - taken;
		if (reader->ended)
			break;
		take_packet(reader, &packet);
		if ((packet.kind == ETM4_OVERFLOW || reader->held_count == HELD_HOPS) &&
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
			error = read_hops(sample, sample->readers.items[i], sample->bytes + share);
			open += !sample->readers.items[i]->ended;
		}
	}
	sample->complete = !open;
	return error;
}
