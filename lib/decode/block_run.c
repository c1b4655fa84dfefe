// SPDX-License-Identifier: BSD-3-Clause
/* The block engine's inner loops. Whatever is out of the ordinary goes to block_engine.c. */
#include "decode/block_engine.h"

#include <string.h>

#include "util/bytes.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* A header and a 64-bit address. */
#define LONGEST_ADDRESS 9
#define MOST_ATOMS 24
#define GATHERED_ATOMS 64
/* Events to make in one go: few enough to stay in the first-level cache. */
#define EVENT_BATCH 256

enum gait {
	GAIT_EVENTS,
	GAIT_JOINED,
	GAIT_COUNTS,
};

static ALWAYS_INLINE void go(struct block_engine *engine, uint64_t address)
{
	uint64_t word = (address - engine->base) / 4;
	uint32_t block =
		word < engine->words ? block_find(engine->binding->table, (uint32_t)word) : 0;

	if (UNLIKELY(!block)) {
		tcsi_block_engine_go(engine, address);
		return;
	}
	engine->block = block;
	engine->needs_address = false;
}

static bool cover_joins(struct block_table *table)
{
	size_t more = table->links.count - table->joins.count;

	if (!ARRAY_RESERVE(&table->joins, more))
		return false;
	memset(table->joins.items + table->joins.count, 0, more * sizeof(struct join));
	table->joins.count += more;
	return true;
}

static void ask_to_join(const struct block_engine *engine, uint32_t edge)
{
	const struct joiner *joiner = engine->sink->joiner;
	const struct tcs_mapping *mapping = engine->binding->mapping;
	struct block_table *table = engine->binding->table;
	struct tcs_range from = edge_range(table, edge, mapping, engine->base), to;
	uint32_t link = table->links.items[edge];

	table->joins.items[edge] = (struct join){ LINK_INDIRECT, from.count };
	if (from.branch != TCS_BRANCH_JUMP)
		return;
	to = edge_range(table, 2 * link, mapping, engine->base);
	if (joiner->allows(joiner->data, &from, &to))
		table->joins.items[edge].link = link;
}

/*
 * Takes atoms along plain links, and returns those that are left. Atoms are bits from bit 0,
 * with a further 1 above the last.
 */
static ALWAYS_INLINE uint64_t follow_links(struct block_engine *engine, uint64_t atoms,
					   uint64_t offset, enum gait gait)
{
	const struct binding *binding = engine->binding;
	struct block_table *table = binding->table;
	const uint32_t *links = table->links.items;
	uint64_t *counts = binding->counts.items;
	struct sink *sink = engine->sink;
	struct tcs_event *event =
		gait == GAIT_COUNTS ? NULL : sink->events.items + sink->events.count;
	uint32_t block = engine->block;

	if (gait == GAIT_JOINED && UNLIKELY(table->joins.count < table->links.count) &&
	    !cover_joins(table))
		return atoms;
	do {
		uint32_t edge = 2 * block + (atoms & 1), first = block, joined = 0, link;

		if (gait == GAIT_JOINED) {
			const struct join *joins = table->joins.items;

			/* The last edge must be linked, to give the event its end. */
			while (joins[edge].link >= FIRST_BLOCK && atoms > 3) {
				uint32_t next = 2 * joins[edge].link + (atoms >> 1 & 1);

				if (UNLIKELY(joins[next].link == LINK_NONE))
					break;
				joined += joins[edge].count;
				edge = next;
				atoms >>= 1;
			}
			block = edge / 2;
		}
		link = links[edge];
		if (UNLIKELY(link == LINK_NONE))
			break;
		if (gait == GAIT_COUNTS) {
			counts[edge]++;
		} else {
			event->type = TCS_EVENT_RANGE;
			event->reserved = 0;
			event->offset = offset;
			event->context = &binding->context->public;
			event->reserved_payload[4] = 0;
			event->range = edge_range(table, edge, binding->mapping, engine->base);
			if (gait == GAIT_JOINED) {
				event->range.start = engine->base +
						     4 * (uint64_t)table->blocks.items[first].first;
				event->range.count += joined;
				if (UNLIKELY(table->joins.items[edge].link == LINK_NONE))
					ask_to_join(engine, edge);
			}
			event++;
		}
		atoms >>= 1;
		if (link & LINK_PUSH) {
			return_stack_push(&engine->stack, block_end(engine, block));
			link &= ~LINK_PUSH;
		}
		if (link == LINK_INDIRECT) {
			engine->left = block;
			engine->needs_address = true;
			engine->stack.popping = engine->rules.return_stack;
			block = 0;
			break;
		}
		block = link;
	} while (atoms != 1);
	engine->block = block;
	if (gait != GAIT_COUNTS)
		sink->events.count = (size_t)(event - sink->events.items);
	return atoms;
}

static ALWAYS_INLINE bool take_atoms(struct block_engine *engine, uint64_t atoms, uint64_t offset,
				     enum gait gait)
{
	struct sink *sink = engine->sink;

	while (atoms != 1) {
		if (!sink->watching) {
			uint64_t before = atoms;

			if (engine->stack.popping && engine->stack.depth)
				go(engine, return_stack_pop(&engine->stack));
			if (engine->block)
				atoms = follow_links(engine, atoms, offset, gait);
			if (atoms != before)
				continue;
		} else if (engine->needs_address && !engine->stack.popping) {
			tcsi_sink_skipped(sink, offset, TCS_GAP_CORRUPT);
			break;
		}
		if (!tcsi_block_engine_atom(engine, atoms & 1, offset))
			return false;
		atoms >>= 1;
	}
	return true;
}

/* Reads an A64 address without a context, and returns its packet's size; 0 for anything else. */
static ALWAYS_INLINE unsigned read_address(const uint8_t *packet,
					   const struct etm4_history *history, uint64_t *address)
{
	uint64_t last = history->recent[0];
	unsigned header = packet[0];

	if (header == ETM4_HEADER_SHORT_ADDRESS) {
		/* Without a branch: whether there is a second byte cannot be predicted. */
		unsigned two = packet[1] >> 7;
		uint64_t mask = 0x1ff | (0x1fe00 & -(uint64_t)two);
		uint64_t bits = (packet[1] & 0x7fU) << 2 | (uint64_t)packet[2] << 9;

		*address = (last & ~mask) | (bits & mask);
		return 2 + two;
	}
	if (header - ETM4_HEADER_EXACT_MATCH <= 2) {
		*address = history->recent[header - ETM4_HEADER_EXACT_MATCH];
		return *address & 1 ? 0 : 1;
	}
	if (header == ETM4_HEADER_ADDRESS_32) {
		*address = (last & ~(uint64_t)UINT32_MAX) | unpack_word_address(load32(packet + 1));
		return 5;
	}
	if (header == ETM4_HEADER_ADDRESS_64) {
		*address = unpack_word_address(load64(packet + 1));
		return 9;
	}
	return 0;
}

static ALWAYS_INLINE unsigned take_address(struct block_engine *engine,
					   struct etm4_history *history, const uint8_t *packet)
{
	uint64_t address;
	unsigned size = read_address(packet, history, &address);

	if (UNLIKELY(!size))
		return 0;
	history_push(history, address);
	if (UNLIKELY(engine->sink->watching))
		tcsi_sink_address(engine->sink, address);
	engine->stack.popping = engine->stack.closed = false;
	go(engine, address);
	return size;
}

/* Where offsets need not be exact, all atoms up to the next address are followed in one loop. */
static ALWAYS_INLINE bool run_gathered(struct block_engine *engine, struct etm4_history *history,
				       struct stream *stream, uint64_t *offset, enum gait gait)
{
	const uint8_t *next = stream->next, *stop = stream->end - LONGEST_ADDRESS;
	unsigned size = 1;
	bool ok = true;

	while (size && next < stop &&
	       (gait == GAIT_COUNTS || engine->sink->events.count < EVENT_BATCH)) {
		uint64_t atoms = 0;
		unsigned count = 0;

		*offset = stream_offset(stream, next);
		while (*next >= ETM4_HEADER_FIRST_ATOM && count < GATHERED_ATOMS - MOST_ATOMS &&
		       next < stop) {
			uint32_t packet = tcsi_etm4_atoms[*next++ - ETM4_HEADER_FIRST_ATOM];

			atoms |= (uint64_t)atom_outcomes(packet) << count;
			count += atom_count(packet);
		}
		ok = take_atoms(engine, atoms | UINT64_C(1) << count, *offset, gait);
		if (UNLIKELY(!ok))
			break;
		if (*next < ETM4_HEADER_FIRST_ATOM) {
			size = take_address(engine, history, next);
			next += size;
		}
	}
	stream->next = next;
	return ok;
}

static bool run_events(struct block_engine *engine, struct etm4_history *history,
		       struct stream *stream, uint64_t *offset)
{
	const uint8_t *next = stream->next, *stop = stream->end - LONGEST_ADDRESS;
	struct sink *sink = engine->sink;
	unsigned size = 1;
	bool ok = true;

	for (; ok && size && next < stop && sink->events.count < EVENT_BATCH; next += size) {
		if (*next >= ETM4_HEADER_FIRST_ATOM) {
			uint32_t packet = tcsi_etm4_atoms[*next - ETM4_HEADER_FIRST_ATOM];

			*offset = stream_offset(stream, next);
			ok = take_atoms(engine,
					atom_outcomes(packet) | UINT64_C(1) << atom_count(packet),
					*offset, GAIT_EVENTS);
			size = 1;
		} else {
			size = take_address(engine, history, next);
		}
	}
	stream->next = next;
	return ok;
}

bool tcsi_block_engine_run(struct block_engine *engine, struct etm4_history *history,
			   struct stream *stream, uint64_t *offset)
{
	if (stream->end - stream->next <= LONGEST_ADDRESS)
		return true;
	if (engine->sink->mode == SINK_COUNTS)
		return run_gathered(engine, history, stream, offset, GAIT_COUNTS);
	/* An atom makes at most two events, so nothing below has to look for room. */
	if (!ARRAY_RESERVE(&engine->sink->events, EVENT_BATCH + 2 * GATHERED_ATOMS)) {
		engine->sink->out_of_memory = true;
		return true;
	}
	if (engine->sink->joiner)
		return run_gathered(engine, history, stream, offset, GAIT_JOINED);
	return run_events(engine, history, stream, offset);
}
