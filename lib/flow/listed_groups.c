// SPDX-License-Identifier: BSD-3-Clause
/* The quick part of the block engine's loop: groups that are parsed ahead, and have paths. */
#include "flow/path_loop.h"

#define GROUPS_FOR_RANGES 48
/* So many paths have their slots in the cache anyway. */
#define CACHED_PATHS 4096

_Static_assert(GROUP_SLACK <= STREAM_SLACK, "groups are listed up to a stream's end");

/* Moves on in the engine's list to the group at the stream's next byte. False if it has none. */
static bool find_listed_group(struct block_engine *engine, uint64_t taken, size_t size)
{
	const struct group_list *list = &engine->groups;
	uint64_t start = taken - engine->groups_from;

	if (engine->next_group >= list->count || start > list->starts[list->count - 1] ||
	    list->starts[list->count - 1] >= start + size)
		return false;
	for (; list->starts[engine->next_group] < start; engine->next_group++)
		engine->next_address += list->forms[engine->next_group] != NO_ADDRESS;
	return list->starts[engine->next_group] == start;
}

/*
 * Slots lie all over memory, and a few look-ups that wait for it stall the processor. A group that
 * follows no address has no known start yet, and so fetches some other slot.
 */
static NEVER_INLINE void prefetch_slots(const struct loop *loop)
{
	const struct group_list *list = &loop->engine->groups;
	const uint64_t *address = list->addresses + 2;
	const struct path_slot *slots = loop->slots;
	uint64_t base = loop->base;
	unsigned shift = loop->shift;

#pragma GCC unroll 4
	for (size_t i = 0, count = list->count; i < count; i++) {
		prefetch(&slots[path_hash(*address - base, list->keys[i], shift)]);
		address += list->forms[i] != NO_ADDRESS;
	}
}

/* With cycle counts, many groups follow no address. Each begins where the slot before it leads. */
static NEVER_INLINE void prefetch_chained_slots(const struct loop *loop)
{
	const struct group_list *list = &loop->engine->groups;
	const uint64_t *address = list->addresses + 2;
	const struct path_slot *slots = loop->slots, *homes[GROUP_ROOM];
	uint16_t without_address[GROUP_ROOM];
	unsigned shift = loop->shift;
	uint64_t base = loop->base;
	size_t chained = 0;

	for (size_t i = 0, count = list->count, has_start = true; i + 1 < count; i++) {
		homes[i] = &slots[path_hash(*address - base, list->keys[i], shift) & -has_start];
		prefetch(homes[i]);
		has_start = list->forms[i] != NO_ADDRESS;
		address += has_start;
		without_address[chained] = (uint16_t)i;
		chained += !has_start;
	}
	for (size_t i = 0; i < chained; i++) {
		size_t next = without_address[i] + 1U;

		homes[next] = &slots[path_hash(homes[next - 1]->next, list->keys[next], shift)];
		prefetch(homes[next]);
	}
}

/* False if no group begins at the stream's next byte. */
static bool list_groups(struct loop *loop, size_t size)
{
	struct block_engine *engine = loop->engine;
	uint64_t taken = stream_taken(loop->stream);

	if (*loop->stream->next < ETM4_HEADER_FIRST_ATOM)
		return false;
	if (!find_listed_group(engine, taken, size)) {
		tcsi_list_groups(&engine->groups, loop->stream->next, MIN(size, MOST_GROUP_BYTES),
				 engine->parser);
		engine->groups_from = taken;
		engine->next_group = engine->next_address = 0;
		if (loop->binding->table->used > CACHED_PATHS)
			(engine->groups.has_cycles ? prefetch_chained_slots : prefetch_slots)(loop);
	}
	return engine->groups.count;
}

static ALWAYS_INLINE void write_cycles_event(struct tcs_event *event,
					     const struct tcs_context *context, uint32_t cycles,
					     uint64_t offset)
{
	memset(event, 0, sizeof(*event));
	event->type = TCS_EVENT_CYCLES;
	event->offset = offset;
	event->context = context;
	event->cycles = cycles;
}

static size_t bytes_before_address(const uint8_t *group, const struct etm4_parser *parser)
{
	size_t packets = atom_packets(group);
	uint32_t cycles;

	return packets +
	       (has_plain_cycles(parser) ? read_plain_cycles(group + packets, parser, &cycles) : 0);
}

/*
 * Takes up to `most` of the listed groups: into counts, into events for paths, or for EMIT_EVENTS
 * into steps. False if it stops early, at something that the list does not settle.
 *
 * Where a path ends is only checked here, and the next address says where to go on. So the
 * processor can run ahead of a look-up that misses the cache.
 */
static ALWAYS_INLINE bool take_known_groups(struct loop *loop, size_t most, enum emitter_mode mode,
					    bool gives_cycles)
{
	struct block_engine *engine = loop->engine;
	const struct group_list *list = &engine->groups;
	size_t i = engine->next_group, end = MIN(list->count, i + most);
	const uint8_t *bytes = loop->stream->next - list->starts[i];
	const uint64_t *address = list->addresses + 3 + engine->next_address;
	struct path_slot *slots = loop->slots;
	uint64_t base = loop->base, at = loop->at;
	uint32_t after_path = loop->at;
	struct step *step = loop->step;
	uint64_t *counts = loop->binding->counts.items, ranges = 0, instructions = 0;
	struct tcs_event *event =
		mode == EMIT_PATHS ? engine->emitter->events.items + engine->emitter->events.count
				   : NULL;
	const struct path_event_model model = path_event_model(loop->binding);
	const struct stream *stream = loop->stream;
	size_t in_window =
		(size_t)(stream->next - stream->data) - stream->carried - list->starts[i];
	uint64_t window_offset = loop->stream->window_offset;
	unsigned shift = loop->shift;
	bool is_before_address;

#pragma GCC unroll 2
	for (; i < end; i++) {
		uint64_t key = list->keys[i];
		const struct path_slot *slot = &slots[path_hash(at, key, shift)];

		if ((UNLIKELY(slot->atoms != key) || UNLIKELY(slot->start != at)) &&
		    !path_find(slots, shift, at, key))
			break;
		after_path = slot->next;
		if (mode == EMIT_COUNTS) {
			counts[slot->summary.number]++;
		} else if (mode == EMIT_EVENTS) {
			*step++ = step_of(slot, bytes + list->starts[i], 0);
		} else {
			write_path_event(event, &model, slot->path, slot->summary,
					 window_offset +
						 stream->positions[in_window + list->starts[i]]);
			ranges += event_path_ranges(event);
			instructions += event++->range.count;
		}
		if (gives_cycles && mode == EMIT_PATHS) {
			write_cycles_event(event, model.context, list->cycles[i],
					   window_offset +
						   stream->positions[in_window + list->starts[i] +
								     list->cycles_at[i]]);
			ranges += list->cycles_at[i] != 0;
			event += list->cycles_at[i] != 0;
		} else if (gives_cycles && list->cycles_at[i]) {
			loop->step = step;
			put_cycles(loop, bytes + list->starts[i] + list->cycles_at[i],
				   list->cycles[i]);
			step = loop->step;
		}
		if (UNLIKELY(list->forms[i] == NO_ADDRESS)) {
			at = after_path;
			continue;
		}
		at = *address++ - base;
		if (UNLIKELY(after_path < AFTER_INDIRECT) && at != after_path) {
			i++;
			at = UINT64_MAX;
			break;
		}
	}
	/* No path begins outside the span, so the loop has stopped at any address that leads there.
	 */
	is_before_address =
		i > engine->next_group && list->forms[i - 1] != NO_ADDRESS && at >= loop->size;
	i -= is_before_address;
	address -= is_before_address;
	for (int back = 0; back < 3; back++)
		loop->history->recent[back] = address[-1 - back];
	engine->next_group = i;
	engine->next_address = (size_t)(address - list->addresses) - 3;
	loop->stream->next = bytes + list->starts[i];
	if (is_before_address)
		loop->stream->next += bytes_before_address(loop->stream->next, engine->parser);
	loop->step = step;
	if (mode == EMIT_PATHS)
		add_path_events(engine->emitter, loop->binding,
				(size_t)(event - engine->emitter->events.items) -
					engine->emitter->events.count,
				ranges, instructions);
	loop->at = is_before_address ? after_path : (uint32_t)at;
	return i == end;
}

static ALWAYS_INLINE bool take_either_kind(struct loop *loop, size_t most, enum emitter_mode mode)
{
	return loop->engine->groups.has_cycles ? take_known_groups(loop, most, mode, true)
					       : take_known_groups(loop, most, mode, false);
}

static NEVER_INLINE bool count_known_groups(struct loop *loop)
{
	if (counters_cover(loop->engine->counters, loop->binding))
		return take_known_groups(loop, GROUP_ROOM, EMIT_COUNTS, false);
	loop->engine->emitter->out_of_memory = true;
	return false;
}

static NEVER_INLINE bool list_known_groups(struct loop *loop)
{
	bool took_all = take_either_kind(loop, GROUPS_FOR_RANGES, EMIT_EVENTS);

	if (took_all)
		put_steps(loop);
	return took_all;
}

static NEVER_INLINE bool report_known_groups(struct loop *loop)
{
	put_steps(loop);
	if (ARRAY_RESERVE(&loop->engine->emitter->events, 2 * (size_t)MOST_GROUPS))
		return take_either_kind(loop, MOST_GROUPS, EMIT_PATHS);
	loop->engine->emitter->out_of_memory = true;
	return false;
}

bool tcsi_take_listed_groups(struct loop *loop, size_t size)
{
	const struct stream *stream = loop->stream;
	enum emitter_mode mode = loop->engine->emitter->mode;

	if (!list_groups(loop, size))
		return false;
	if (mode == EMIT_COUNTS)
		return count_known_groups(loop);
	return mode == EMIT_PATHS && stream->next >= stream->data + stream->carried
		       ? report_known_groups(loop)
		       : list_known_groups(loop);
}
