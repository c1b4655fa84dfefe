// SPDX-License-Identifier: BSD-3-Clause
/* The timestamps and cycle counts among listed groups, which the loop over groups passes by. */
#include "flow/path_loop.h"

#include "flow/clock.h"

#define MOST_EVENTS (GROUPS_FOR_RANGES * GROUP_ATOMS)

_Static_assert(MOST_GROUPS <= MOST_EVENTS, "a path has one event");

/* The first of the list's timing packets that lies at or after one of its bytes. */
static size_t timing_from(const struct block_engine *engine, size_t byte)
{
	const struct group_list *list = &engine->groups;
	size_t low = engine->next_timing, count = list->timing.count - low;

	for (; count > 1; count -= count / 2)
		low += count / 2 & -(size_t)(list->timing.starts[low + count / 2 - 1] < byte);
	return low + (count && list->timing.starts[low] < byte);
}

/* Of the packets from the engine's next up to `end`; NULL if none is a timestamp. */
static const uint64_t *last_ticks(const struct block_engine *engine, const uint8_t *bytes,
				  size_t end)
{
	const struct timing_list *timing = &engine->groups.timing;

	while (timing->has_timestamps && end > engine->next_timing)
		if (is_timestamp(bytes[timing->starts[--end]]))
			return &timing->ticks[end];
	return NULL;
}

size_t tcsi_groups_before_change(struct loop *loop, const uint8_t *bytes, size_t most)
{
	struct block_engine *engine = loop->engine;
	const struct group_list *list = &engine->groups;
	size_t first = engine->next_group;

	engine->next_timing = timing_from(engine, list->starts[first]);
	for (most = MIN(most, list->count - first); most; most /= 2) {
		const uint64_t *last =
			last_ticks(engine, bytes, timing_from(engine, list->starts[first + most]));

		if (!last || tcsi_time_changes_nothing(engine->emitter, *last))
			break;
	}
	return most;
}

/* Gives each packet its place among the events, before any has moved. */
static void find_places(const struct loop *loop, size_t count, size_t first_group, uint16_t *places)
{
	const uint16_t *groups = loop->engine->groups.timing.groups + loop->engine->next_timing;
	uint16_t ranges[GROUPS_FOR_RANGES + 1];

	for (size_t i = 0; i < count; i++)
		places[i] = (uint16_t)(groups[i] - first_group);
	if (loop->engine->emitter->mode == EMIT_PATHS)
		return;
	/* The steps have been put, but are still there. */
	ranges[0] = 0;
	for (size_t i = 0; i < places[count - 1]; i++)
		ranges[i + 1] = (uint16_t)(ranges[i] + loop->steps[i].summary.range_count);
	for (size_t i = 0; i < count; i++)
		places[i] = ranges[places[i]];
}

/* Moves each event on by the number of places at or before it, without a branch on that. */
static void make_room(struct tcs_event *events, size_t event_count, const uint16_t *places,
		      size_t count)
{
	uint16_t inserted[MOST_EVENTS + 1];

	memset(inserted, 0, (event_count + 1) * sizeof(*inserted));
	for (size_t i = 0; i < count; i++)
		inserted[places[i]]++;
	for (size_t i = event_count, distance = count, first = places[0]; i > first; i--) {
		distance -= inserted[i];
		events[i - 1 + distance] = events[i - 1];
	}
}

static void write_event(struct tcs_event *event, const struct loop *loop, const uint8_t *bytes,
			size_t index)
{
	const struct timing_list *timing = &loop->engine->groups.timing;
	const struct emitter *emitter = loop->engine->emitter;
	const uint8_t *packet = bytes + timing->starts[index];
	uint32_t cycles = timing->cycles[index];

	memset(event, 0, sizeof(*event));
	event->offset = stream_offset(loop->stream, packet);
	event->context = &emitter->state.context->public;
	if (is_timestamp(*packet)) {
		event->type = TCS_EVENT_TIMESTAMP;
		fill_timestamp(&event->timestamp, emitter->source, timing->ticks[index],
			       cycles != NO_CYCLES, cycles);
	} else {
		event->type = TCS_EVENT_CYCLES;
		event->cycles = cycles;
	}
}

static bool add_events(const struct loop *loop, const uint8_t *bytes, size_t count,
		       size_t first_group, size_t first_event)
{
	struct emitter *emitter = loop->engine->emitter;
	uint16_t places[GROUP_ROOM];
	struct tcs_event *events;

	if (!count)
		return true;
	if (emitter->out_of_memory || !ARRAY_RESERVE(&emitter->events, count))
		return false;
	events = emitter->events.items + first_event;
	find_places(loop, count, first_group, places);
	make_room(events, emitter->events.count - first_event, places, count);
	for (size_t i = 0; i < count; i++)
		write_event(&events[places[i] + i], loop, bytes, loop->engine->next_timing + i);
	emitter->events.count += count;
	emitter->last_ranges = 0;
	return true;
}

void tcsi_add_timing(struct loop *loop, const uint8_t *bytes, size_t first_group,
		     size_t first_event)
{
	struct block_engine *engine = loop->engine;
	size_t end = timing_from(engine, (size_t)(loop->stream->next - bytes));
	const uint64_t *last = last_ticks(engine, bytes, end);

	if (engine->emitter->mode != EMIT_COUNTS &&
	    !add_events(loop, bytes, end - engine->next_timing, first_group, first_event))
		engine->emitter->out_of_memory = true;
	engine->next_timing = end;
	if (!last)
		return;
	loop->parser->timestamp = *last;
	tcsi_emit_time_reached(engine->emitter, *last);
}
