// SPDX-License-Identifier: BSD-3-Clause
#include "patches/stretches.h"

#define MOST_ATOMS 62

static void note_start(struct stretch_reader *reader)
{
	const struct fragment *fragment = reader->packets.stream->fragment;

	if (reader->keeps_packets && !reader->atom_count)
		reader->starts[reader->count] =
			(struct packet_place){ fragment->order, reader->offset };
}

static void end_stretch(struct stretch_reader *reader, enum stretch_end end, uint64_t target)
{
	note_start(reader);
	reader->batch[reader->count++] =
		(struct stretch){ reader->atoms | UINT64_C(1) << reader->atom_count, target, end };
	reader->atoms = 0;
	reader->atom_count = 0;
}

/* Unless packets are kept whole, equal runs of atoms are cut alike, however they were packed. */
static void take_atoms(struct stretch_reader *reader, uint64_t atoms, unsigned count)
{
	if (reader->keeps_packets && reader->atom_count && reader->atom_count + count > MOST_ATOMS)
		end_stretch(reader, STRETCH_GOES_ON, 0);
	note_start(reader);
	while (!reader->keeps_packets && reader->atom_count + count > MOST_ATOMS) {
		unsigned room = MOST_ATOMS - reader->atom_count;

		reader->atoms |= (atoms & ((UINT64_C(1) << room) - 1)) << reader->atom_count;
		reader->atom_count = MOST_ATOMS;
		end_stretch(reader, STRETCH_GOES_ON, 0);
		atoms >>= room;
		count -= room;
	}
	reader->atoms |= (atoms & ((UINT64_C(1) << count) - 1)) << reader->atom_count;
	reader->atom_count += count;
}

static void take_address(struct stretch_reader *reader, uint64_t address)
{
	end_stretch(reader, reader->after_info ? STRETCH_SYNC : STRETCH_ADDRESS, address);
	reader->after_info = false;
}

static void take_other_element(struct stretch_reader *reader)
{
	reader->has_other_elements = true;
	end_stretch(reader, STRETCH_BREAK, 0);
}

static void take_context(struct stretch_reader *reader, const struct etm4_packet *packet)
{
	bool in_kernel = packet->state.exception_level > 0 && packet->state.aarch64 &&
			 !source_is_in_guest(reader->packets.source, reader->packets.offset);

	/* A Q element's instructions ran before its context. */
	if (reader->in_kernel && !in_kernel && packet->kind == ETM4_Q)
		take_other_element(reader);
	else if (reader->in_kernel && !in_kernel)
		end_stretch(reader, STRETCH_LEAVES, 0);
	/* A context without an address follows one that came without a context. */
	if (!reader->in_kernel && in_kernel && packet->kind == ETM4_CONTEXT)
		take_address(reader, reader_parser(&reader->packets)->history.recent[0]);
	reader->in_kernel = in_kernel;
}

static void take_packet(struct stretch_reader *reader, const struct etm4_packet *packet)
{
	if (packet->context_bytes)
		take_context(reader, packet);
	if (packet->kind == ETM4_TRACE_INFO) {
		reader->after_info = true;
	} else if (packet->kind == ETM4_TRACE_ON || packet->kind == ETM4_OVERFLOW) {
		end_stretch(reader, STRETCH_BREAK, 0);
		reader->in_kernel &= packet->kind == ETM4_TRACE_ON;
	} else if (!reader->in_kernel) {
		return;
	} else if (packet->kind == ETM4_ATOMS) {
		take_atoms(reader, packet->value, atom_count(packet->value));
	} else if (packet->kind == ETM4_ADDRESS) {
		take_address(reader, packet->address);
	} else if (packet->kind == ETM4_EXCEPTION) {
		if (packet->is_branch_target)
			take_address(reader, packet->address);
		end_stretch(reader, STRETCH_EXCEPTION, packet->address);
	} else if (etm4_runs_code(packet->kind) || packet->kind == ETM4_TRANSACTION) {
		take_other_element(reader);
	}
}

static bool batch_is_over(const struct stretch_reader *reader)
{
	uint64_t end = reader->count ? reader->batch[reader->count - 1].end : STRETCH_ADDRESS;

	return reader->count >= STRETCH_BATCH || end == STRETCH_SYNC || end == STRETCH_BREAK;
}

bool tcsi_stretches_read(struct stretch_reader *reader)
{
	struct etm4_packet packet;
	uint64_t atoms, address;

	for (reader->count = 0; !batch_is_over(reader);) {
		const struct stream *stream = reader->packets.stream;
		const uint8_t *first = stream->next;

		if (!reader_take_plain(&reader->packets, &atoms, &address)) {
			if (!tcsi_reader_next(&reader->packets, &packet))
				break;
			reader->offset = reader->packets.offset;
			take_packet(reader, &packet);
		} else if (reader->in_kernel) {
			if (reader->keeps_packets)
				reader->offset = stream_offset(stream, first);
			take_atoms(reader, atoms, 63 - (unsigned)__builtin_clzll(atoms));
			if (address != 1)
				take_address(reader, address);
		}
	}
	return reader->count;
}
