/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PROTOCOL_READER_H
#define TCS_PROTOCOL_READER_H

/* All the committed packets of an ETMv4 or ETE source, for a look at the trace before a pass. */

#include "protocol/groups.h"
#include "protocol/quick.h"
#include "protocol/speculation.h"
#include "trace/stream.h"

struct packet_reader {
	const struct source *source;
	struct stream *stream;
	/* These two may be changed before the first packet. */
	struct etm4_parser initial; /* as each run begins */
	bool waits_for_commits; /* else packets come as they lie, speculative or not */

	struct etm4_parser parser;
	struct speculation speculation;
	uint64_t offset; /* of the latest packet */
	bool in_stretch;
	bool in_step;
	bool loss_is_due;
	bool was_bad; /* the last run ended at bytes that are no packet */
	bool was_zero; /* and the first of them is 0, as in fill */
};

/* False when memory runs out. Close the reader either way; that gives any error in reading. */
bool tcsi_reader_open(struct packet_reader *reader, const struct source *source);
struct tcs_error *tcsi_reader_close(struct packet_reader *reader);

/* Where the trace breaks off, for any reason, the kind is ETM4_OVERFLOW. False at the end. */
bool tcsi_reader_next(struct packet_reader *reader, struct etm4_packet *packet);

/* The parser as it was after the latest packet. */
static inline const struct etm4_parser *reader_parser(const struct packet_reader *reader)
{
	return reader->waits_for_commits ? &reader->speculation.committed_parser : &reader->parser;
}

/*
 * Takes the atoms that come next, which may be none, and any plain A64 address after them.
 * `address` gets that, or 1. False, with nothing taken, if tcsi_reader_next() must read the next
 * packet.
 */
static ALWAYS_INLINE bool reader_take_plain(struct packet_reader *reader, uint64_t *atoms,
					    uint64_t *address)
{
	struct stream *stream = reader->stream;
	struct group group;
	unsigned size;

	if (!reader->in_step || reader->waits_for_commits ||
	    stream->end - stream->next <= QUICK_LOOKAHEAD)
		return false;
	group = read_group(stream->next);
	size = read_plain_address(stream->next + group.size, &reader->parser, address);
	size = size && *address & 1 ? 0 : size;
	if (size)
		history_push(&reader->parser.history, *address);
	else
		*address = 1;
	*atoms = group.atoms;
	stream->next += group.size + size;
	return group.size + size;
}

/* Passes over a list of the groups that come next, and any timing among them. False if none do. */
bool tcsi_reader_skip_groups(struct packet_reader *reader, struct group_list *list);

#endif
