// SPDX-License-Identifier: BSD-3-Clause
/* The quick part of the block engine's loop: groups that are parsed ahead, and have paths. */
#include "flow/path_loop.h"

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

/* With timing packets, many groups follow no address, and begin where the slot before leads. */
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
		engine->next_group = engine->next_address = engine->next_timing = 0;
		if (loop->binding->table->used > CACHED_PATHS)
			(engine->groups.is_with_timing ? prefetch_chained_slots
						       : prefetch_slots)(loop);
	}
	return engine->groups.count;
}

/*
 * Takes up to `most` of the listed groups: into counts, into events for paths, or for EMIT_EVENTS
 * into steps. False if it stops early, at something that the list does not settle.
 *
 * Where a path ends is only checked here, and the next address says where to go on. So the
 * processor can run ahead of a look-up that misses the cache.
 */
static ALWAYS_INLINE bool take_known_groups(struct loop *loop, size_t most, enum emitter_mode mode)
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
		loop->parser->history.recent[back] = address[-1 - back];
	engine->next_group = i;
	engine->next_address = (size_t)(address - list->addresses) - 3;
	loop->stream->next = bytes + list->starts[i];
	if (is_before_address)
		loop->stream->next =
			list->is_with_timing
				? bytes + list->address_starts[engine->next_address]
				: loop->stream->next + atom_packets(loop->stream->next);
	loop->step = step;
	if (mode == EMIT_PATHS)
		add_path_events(engine->emitter, loop->binding,
				(size_t)(event - engine->emitter->events.items) -
					engine->emitter->events.count,
				ranges, instructions);
	loop->at = is_before_address ? after_path : (uint32_t)at;
	return i == end;
}

static NEVER_INLINE bool count_known_groups(struct loop *loop, size_t most)
{
	if (counters_cover(loop->engine->counters, loop->binding))
		return take_known_groups(loop, most, EMIT_COUNTS);
	loop->engine->emitter->out_of_memory = true;
	return false;
}

static NEVER_INLINE bool list_known_groups(struct loop *loop, size_t most)
{
	bool took_all = take_known_groups(loop, most, EMIT_EVENTS);

	if (took_all)
		put_steps(loop);
	return took_all;
}

static NEVER_INLINE bool report_known_groups(struct loop *loop, size_t most)
{
	put_steps(loop);
	if (ARRAY_RESERVE(&loop->engine->emitter->events, MOST_GROUPS))
		return take_known_groups(loop, most, EMIT_PATHS);
	loop->engine->emitter->out_of_memory = true;
	return false;
}

/* The events for paths get their offsets only from the window. */
static bool needs_steps(const struct loop *loop)
{
	const struct stream *stream = loop->stream;

	return loop->engine->emitter->mode == EMIT_EVENTS ||
	       (loop->engine->emitter->mode == EMIT_PATHS &&
		stream->next < stream->data + stream->carried);
}

static size_t most_at_once(const struct loop *loop)
{
	return loop->engine->emitter->mode == EMIT_COUNTS ? GROUP_ROOM
	       : needs_steps(loop)                        ? GROUPS_FOR_RANGES
							  : MOST_GROUPS;
}

static bool take_groups(struct loop *loop, size_t most)
{
	if (loop->engine->emitter->mode == EMIT_COUNTS)
		return count_known_groups(loop, most);
	return needs_steps(loop) ? list_known_groups(loop, most) : report_known_groups(loop, most);
}

static NEVER_INLINE bool take_groups_with_timing(struct loop *loop)
{
	struct block_engine *engine = loop->engine;
	size_t first_group = engine->next_group, first_event, most;
	const uint8_t *bytes = loop->stream->next - engine->groups.starts[first_group];
	bool took_all;

	put_steps(loop);
	first_event = engine->emitter->events.count;
	most = tcsi_groups_before_change(loop, bytes, most_at_once(loop));
	took_all = most && take_groups(loop, most);
	put_steps(loop);
	tcsi_add_timing(loop, bytes, first_group, first_event);
	return took_all;
}

bool tcsi_take_listed_groups(struct loop *loop, size_t size)
{
	if (!list_groups(loop, size))
		return false;
	return loop->engine->groups.timing.count ? take_groups_with_timing(loop)
						 : take_groups(loop, most_at_once(loop));
}
