// SPDX-License-Identifier: BSD-3-Clause
#include "protocol/speculation.h"

#include <stdlib.h>
#include <string.h>

#include "protocol/quick.h"

/* Cores speculate a few hundred elements deep. */
#define LONGEST_QUEUE 65536
#define TRCIDR0_TRANSACTIONS_UNCOUNTED (UINT32_C(1) << 30)

void tcsi_speculation_start(struct speculation *speculation, const struct trace_config *config,
			    const struct etm4_parser *parser)
{
	*speculation = (struct speculation){ .queue = speculation->queue,
					     .committed_parser = *parser,
					     .config = config };
	speculation->queue.count = 0;
}

void tcsi_speculation_free(struct speculation *speculation)
{
	free(speculation->queue.items);
}

static bool push(struct speculation *speculation, const struct element *element)
{
	if (speculation->queue.count - speculation->head >= LONGEST_QUEUE)
		return false;
	speculation->out_of_memory |= !ARRAY_PUSH(&speculation->queue, *element);
	speculation->depth += element->counted && !speculation->out_of_memory;
	return !speculation->out_of_memory;
}

static bool push_atoms(struct speculation *speculation, unsigned count, uint32_t outcomes,
		       uint64_t offset)
{
	struct element atom = { .offset = offset, .kind = ETM4_ATOMS, .counted = true, .size = 1 };
	bool ok = true;

	for (unsigned i = 0; ok && i < count; i++) {
		atom.bytes[0] = ETM4_HEADER_ONE_ATOM | (outcomes >> i & 1);
		ok = push(speculation, &atom);
	}
	return ok;
}

static unsigned put_context(uint8_t *bytes, const struct etm4_packet *packet)
{
	if (!packet->context_bytes)
		return 0;
	bytes[0] = ETM4_HEADER_CONTEXT;
	memcpy(bytes + 1, packet->context_bytes, packet->context_size);
	return 1 + packet->context_size;
}

unsigned tcsi_etm4_spell_out(const struct etm4_packet *packet, uint8_t *bytes)
{
	uint64_t count = packet->value;
	unsigned size = 0;

	if (packet->kind == ETM4_EXCEPTION) {
		size = packet->bytes[1] & 0x80 ? 3 : 2;
		memcpy(bytes, packet->bytes, size);
	} else if (packet->kind == ETM4_Q) {
		bytes[size++] = ETM4_HEADER_Q_COUNT;
		for (; count > 0x7f; count >>= 7)
			bytes[size++] = (uint8_t)(count | 0x80);
		bytes[size++] = (uint8_t)count;
	}
	size += put_context(bytes + size, packet);
	etm4_store_address(bytes + size,
			   packet->kind == ETM4_SOURCE_ADDRESS ? ETM4_HEADER_SOURCE_ADDRESS_64
							       : ETM4_HEADER_ADDRESS_64,
			   packet->address);
	return size + ETM4_ADDRESS_64_SIZE;
}

static bool is_counted(const struct trace_config *config, const struct etm4_packet *packet)
{
	if (packet->kind == ETM4_TRANSACTION)
		return packet->value == TCS_TRANSACTION_START &&
		       !(config->registers.value[REG_TRCIDR0] & TRCIDR0_TRANSACTIONS_UNCOUNTED);
	if (packet->kind == ETM4_EXCEPTION_RETURN)
		return config->profile == PROFILE_M_V7;
	if (packet->kind == ETM4_SPECULATION) /* a function return */
		return config->profile == PROFILE_M_V8;
	return etm4_runs_code(packet->kind);
}

static bool push_packet(struct speculation *speculation, const struct etm4_packet *packet,
			uint64_t offset)
{
	struct element element = { .offset = offset,
				   .kind = packet->kind,
				   .counted = is_counted(speculation->config, packet) };
	struct element context = { .offset = offset, .kind = ETM4_CONTEXT };
	struct etm4_packet rest = *packet;

	/* Apart, because a mispredict takes back the address only. */
	if (packet->kind == ETM4_ADDRESS && packet->context_bytes) {
		context.size = (uint8_t)put_context(context.bytes, packet);
		rest.context_bytes = NULL;
		if (!push(speculation, &context))
			return false;
	}
	if (!packet->has_address && packet->size > sizeof(element.bytes))
		return false;
	if (packet->has_address)
		element.size = (uint8_t)tcsi_etm4_spell_out(&rest, element.bytes);
	else
		memcpy(element.bytes, packet->bytes, element.size = (uint8_t)packet->size);
	return push(speculation, &element);
}

static bool commit(struct speculation *speculation, uint64_t count)
{
	uint64_t unseen = MIN(count, speculation->unseen);

	if (count > speculation->depth)
		return false;
	speculation->depth -= count;
	speculation->unseen -= unseen;
	speculation->committed += count - unseen;
	return true;
}

/* Of the elements from `first` on, keeps those of some kinds. */
static void keep_from(struct speculation *speculation, size_t first, unsigned kinds)
{
	struct element *elements = speculation->queue.items;
	size_t kept = first;

	for (size_t i = first; i < speculation->queue.count; i++)
		if (kinds >> elements[i].kind & 1)
			elements[kept++] = elements[i];
	speculation->queue.count = kept;
}

/* Where the newest `count` counted elements begin; there must be as many in flight. */
static size_t find_newest(const struct speculation *speculation, uint64_t count)
{
	size_t index = speculation->queue.count;

	while (count && index > speculation->head)
		count -= speculation->queue.items[--index].counted;
	return index;
}

static bool cancel(struct speculation *speculation, uint64_t count)
{
	if (count > speculation->depth)
		return false;
	keep_from(speculation, find_newest(speculation, count),
		  1U << ETM4_TRACE_INFO | 1U << ETM4_TIMESTAMP | 1U << ETM4_CYCLES |
			  1U << ETM4_EVENT);
	speculation->depth -= count;
	speculation->unseen = MIN(speculation->unseen, speculation->depth);
	return true;
}

static bool mispredict(struct speculation *speculation)
{
	size_t index = find_newest(speculation, 1);

	if (!speculation->depth)
		return false;
	if (speculation->depth > speculation->unseen) {
		if (speculation->queue.items[index].kind != ETM4_ATOMS)
			return false;
		speculation->queue.items[index].bytes[0] ^= 1;
	}
	keep_from(speculation, index, ~(1U << ETM4_ADDRESS));
	return true;
}

/* What would make the trace deeper than the core can speculate has been committed. */
static bool commit_excess(struct speculation *speculation)
{
	uint32_t deepest = speculation->config->registers.value[REG_TRCIDR8];

	return speculation->depth <= deepest || commit(speculation, speculation->depth - deepest);
}

static bool resolve(struct speculation *speculation, const struct etm4_packet *packet,
		    uint64_t offset)
{
	struct etm4_resolution says = tcsi_etm4_resolution(packet);

	return push_atoms(speculation, says.atoms, says.outcomes, offset) &&
	       commit_excess(speculation) && commit(speculation, says.commits) &&
	       cancel(speculation, says.cancels) && (!says.mispredicts || mispredict(speculation));
}

static void drop_taken(struct speculation *speculation)
{
	size_t left = speculation->queue.count - speculation->head;

	if (speculation->head <= left)
		return;
	memmove(speculation->queue.items, speculation->queue.items + speculation->head,
		left * sizeof(struct element));
	speculation->queue.count = left;
	speculation->head = 0;
}

bool tcsi_speculation_add(struct speculation *speculation, const struct etm4_packet *packet,
			  uint64_t offset)
{
	drop_taken(speculation);
	if (packet->kind == ETM4_IGNORED)
		return true;
	if (packet->kind == ETM4_TRACE_INFO && !speculation->begun)
		speculation->depth = speculation->unseen = packet->value;
	speculation->begun = true;
	if (packet->kind == ETM4_SPECULATION && packet->bytes[0] != ETM4_HEADER_FUNCTION_RETURN)
		return resolve(speculation, packet, offset);
	if (packet->kind == ETM4_ATOMS)
		return push_atoms(speculation, atom_count(packet->value),
				  atom_outcomes(packet->value), offset) &&
		       commit_excess(speculation);
	return push_packet(speculation, packet, offset) && commit(speculation, packet->commits) &&
	       commit_excess(speculation);
}

/* How many counted elements a packet adds and commits. False if it may take any back. */
static bool only_adds(const struct speculation *speculation, const struct etm4_parser *parser,
		      const struct etm4_packet *packet, uint64_t *added, uint64_t *commits)
{
	uint8_t header = packet->bytes[0];
	bool is_commit = header == ETM4_HEADER_COMMIT;

	*added = packet->kind == ETM4_ATOMS ? atom_count(packet->value)
					    : !is_commit && is_counted(speculation->config, packet);
	*commits = is_commit ? packet->value : packet->commits;
	if (packet->kind == ETM4_SPECULATION)
		return is_commit || header == ETM4_HEADER_FUNCTION_RETURN;
	/* The last two may prove to be damage. */
	return !etm4_loses_sync(packet->kind) && header != ETM4_HEADER_IGNORE &&
	       (packet->kind != ETM4_CYCLES || parser->counts_cycles);
}

struct certainty tcsi_speculation_look_ahead(const struct speculation *speculation,
					     struct etm4_parser parser, const uint8_t *bytes,
					     size_t size)
{
	/* `next` becomes certain once the `open` elements before it have been committed. */
	struct certainty certain = { 0 }, next = { .depth = speculation->depth };
	uint64_t depth = next.depth, open = depth;
	size_t at = 0;

	while (size - at > ETM4_LONGEST_PACKET) {
		struct group group = read_group(bytes + at);
		uint64_t added = 63 - (unsigned)__builtin_clzll(group.atoms), commits = 0, address;
		unsigned length =
			group.size + read_plain_address(bytes + at + group.size, &parser, &address);
		struct etm4_packet packet;

		if (!length) {
			tcsi_etm4_parse(&parser, bytes + at, size - at, &packet);
			if (!only_adds(speculation, &parser, &packet, &added, &commits) ||
			    commits > depth + added)
				break;
			length = packet.size;
		}
		at += length;
		depth += added;
		commits = MAX(commits, depth - MIN(depth, parser.speculation_depth));
		depth -= commits;
		open -= MIN(open, commits);
		if (open)
			continue;
		certain = next;
		next = (struct certainty){ .size = at, .depth = open = depth };
	}
	certain.examined = at;
	return certain;
}

void tcsi_speculation_skip(struct speculation *speculation, const struct certainty *certain)
{
	speculation->depth = speculation->unseen = certain->depth;
}

void tcsi_speculation_end(struct speculation *speculation)
{
	cancel(speculation, speculation->depth);
}

bool tcsi_speculation_commit_rest(struct speculation *speculation)
{
	return speculation->depth && commit(speculation, speculation->depth);
}

bool tcsi_speculation_take(struct speculation *speculation, struct etm4_packet *packet,
			   uint64_t *offset)
{
	const struct element *element;

	if (speculation->unseen || speculation->head == speculation->queue.count)
		return false;
	element = &speculation->queue.items[speculation->head];
	if (element->counted && !speculation->committed)
		return false;
	speculation->committed -= element->counted;
	speculation->head++;
	*offset = element->offset;
	tcsi_etm4_parse(&speculation->committed_parser, element->bytes, element->size, packet);
	return true;
}
