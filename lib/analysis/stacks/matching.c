// SPDX-License-Identifier: BSD-3-Clause
/*
 * Whether a call or a return comes next cannot be predicted, so these loops have no branch on that.
 * The first lists the segments of many paths. The second does for each segment what a call would
 * need, and then counts that or not.
 */
#include "analysis/stacks/matching.h"

#include "protocol/quick.h"

#define MOST_EVENTS 2048
#define MOST_LISTED 256
#define LIST_SIZE (MOST_LISTED + GROUP_ATOMS + 1 + SEGMENTS_IN_LINE)
#define DEEPEST 128
/* Longer chains of tail calls may go round, and the stack has rules for that. */
#define LONGEST_CHAIN 3
/* It takes the stack no longer to follow a shorter run itself. */
#define FEWEST_SEGMENTS 4

/* What going from one segment to the next does. Each is a mask. */
struct effect {
	int8_t enters, jumps, returns, is_other;
};

/* clang-format off */
#define STAYS { 0, 0, 0, 0 }
#define CALLS { -1, 0, 0, 0 }
#define JUMPS { -1, -1, 0, 0 }
#define RETURNS { 0, 0, -1, 0 }
#define OTHER { 0, 0, 0, -1 }

/* To the middle of another routine or of the same, and to the start of another or of the same. */
static const struct effect effects[DEPARTURE_COUNT][4] = {
	[DEPARTS_WITHIN] =      { OTHER,   STAYS,   OTHER,   STAYS },
	[DEPARTS_BY_CALL] =     { OTHER,   OTHER,   CALLS,   CALLS },
	[DEPARTS_BY_RETURN] =   { RETURNS, RETURNS, RETURNS, RETURNS },
	[DEPARTS_BY_JUMP] =     { OTHER,   OTHER,   JUMPS,   OTHER },
	[DEPARTS_BY_ANY_JUMP] = { OTHER,   STAYS,   JUMPS,   OTHER },
	[DEPARTS_OTHERWISE] =   { OTHER,   OTHER,   OTHER,   OTHER },
};
/* clang-format on */

/* Counts of segments and of calls, in one number so that one addition advances both. */
#define ONE_SEGMENT 0x10000U
#define MOST_COUNTED (UINT16_MAX - LIST_SIZE)

/* A call that has not returned yet. */
struct open_call {
	uint64_t return_place;
	uint32_t chain; /* its chain's first call times 0x10000, plus the number of calls in it */
	uint32_t counts; /* at its entry */
};

struct matcher {
	struct matches *matches;
	const struct tcs_event *events;
	size_t event_count, origin;
	uint16_t first_segments[MOST_EVENTS + 1]; /* by event */

	uint32_t counts, run_counts; /* now, and where the present run began */
	struct run_length now, run_from;
	struct open_call *top, open[DEEPEST + LIST_SIZE + 2];
	struct compact_segment list[1 + LIST_SIZE]; /* after the last of those listed before */
};

static ALWAYS_INLINE uint64_t place_in(uint32_t routine, uint32_t offset)
{
	return (uint64_t)offset << 32 | routine;
}

static struct segment_place find_segment(const struct matcher *matcher, uint32_t counts)
{
	const uint16_t *found = matcher->first_segments;
	uint32_t number = counts / ONE_SEGMENT;

	for (size_t left = matcher->event_count + 1; left > 1; left -= left / 2)
		found += found[left / 2] <= number ? left / 2 : 0;
	return (struct segment_place){ matcher->events + (found - matcher->first_segments),
				       number - *found };
}

/* Ends the present run before a segment, and begins the next with that. */
static void end_run(struct matcher *matcher, uint32_t counts, struct run_length at, bool is_call)
{
	struct matches *matches = matcher->matches;

	if (counts / ONE_SEGMENT >= matcher->run_counts / ONE_SEGMENT + FEWEST_SEGMENTS &&
	    ARRAY_RESERVE(&matches->runs, 1))
		matches->runs.items[matches->runs.count++] =
			(struct balanced_run){ find_segment(matcher, matcher->run_counts),
					       find_segment(matcher, counts),
					       matcher->run_from,
					       at,
					       matcher->origin,
					       (uint16_t)matcher->run_counts,
					       (uint16_t)counts };
	matcher->run_counts = counts + is_call;
	matcher->run_from = at;
}

/* Leaves the open calls to the stack, and the way to the next segment too. */
static NEVER_INLINE void give_up_open_calls(struct matcher *matcher)
{
	const struct matched_call *calls = matcher->matches->calls.items + matcher->origin;

	for (const struct open_call *open = matcher->open + 1; open <= matcher->top; open++)
		end_run(matcher, open->counts, calls[(uint16_t)open->counts].from, true);
	end_run(matcher, matcher->counts, matcher->now, false);
	matcher->top = matcher->open;
}

static NEVER_INLINE void match_listed(struct matcher *matcher, size_t count)
{
	struct matched_call *calls = matcher->matches->calls.items + matcher->origin;
	const struct compact_segment *before = matcher->list, *last = before + count;
	struct open_call *top = matcher->top;
	uint32_t counts = matcher->counts;
	struct run_length now = matcher->now;

	for (; before < last; before++) {
		const struct compact_segment *segment = before + 1;
		const struct effect *effect =
			&effects[before->departure]
				[2 * !segment->start + (segment->routine == before->routine)];
		uint64_t jumps = (uint64_t)effect->jumps, returns = (uint64_t)effect->returns;
		uint64_t expected = top->return_place,
			 own = place_in(before->routine, before->end & ~1U);
		uint32_t chain = top->chain, length = (uint16_t)chain;
		struct matched_call *call = &calls[(uint16_t)counts];

		/* The last time is that of its return. */
		calls[chain >> 16].to = now;
		if (UNLIKELY((uint64_t)effect->is_other | (jumps & (length >= LONGEST_CHAIN)) |
			     (returns & (expected ^ place_in(segment->routine, segment->start))))) {
			matcher->top = top;
			matcher->counts = counts;
			matcher->now = now;
			give_up_open_calls(matcher);
			top = matcher->open;
		} else {
			chain = (counts << 16 ^ ((counts << 16 ^ chain) & (uint32_t)jumps)) + 1;
			call->from = now;
			call->caller = before->routine;
			call->callee = segment->routine;
			call->site_end = before->end;
			call->below = (uint16_t)top->counts;
			call->chain = (uint16_t)(chain >> 16);
			top[1] = (struct open_call){ own ^ ((own ^ expected) & jumps), chain,
						     counts };
			top -= effect->enters + (ptrdiff_t)(length & returns);
			counts += (uint32_t)-effect->enters;
		}
		counts += ONE_SEGMENT;
		now.instructions += segment->instructions;
		now.ranges += segment->ranges;
	}
	matcher->list[0] = *last;
	matcher->top = top;
	matcher->counts = counts;
	matcher->now = now;
}

/* Returns how many. It sets `end` to the first event that it cannot take. */
static NEVER_INLINE size_t list_segments(struct matcher *matcher, struct compact_paths *paths,
					 const struct tcs_event **end)
{
	const struct tcs_event *event = matcher->events + matcher->event_count, *stop = *end;
	uint16_t *first_segment = matcher->first_segments + matcher->event_count;
	const struct tcs_context *context = matcher->events->context;
	size_t listed = 0, before = matcher->counts / ONE_SEGMENT;
	struct compact_segment *list = matcher->list + 1;

	for (; event < stop && listed < MOST_LISTED; event++) {
		size_t count;
		const union compact_item *items =
			event->type == EVENT_PATH && event->context == context
				? compact_path_of(paths, event, &count)
				: NULL;

		if (UNLIKELY(!items)) {
			*end = event;
			break;
		}
		memcpy(list + listed, items, CACHE_LINE - sizeof(*items));
		for (size_t i = SEGMENTS_IN_LINE - 1; UNLIKELY(i < count); i += SEGMENTS_IN_LINE)
			memcpy(list + listed + i, items + i, CACHE_LINE);
		*first_segment++ = (uint16_t)(before + listed);
		listed += count;
	}
	*first_segment = (uint16_t)(before + listed);
	matcher->event_count = (size_t)(event - matcher->events);
	return listed;
}

const struct tcs_event *tcsi_match_calls(struct matches *matches, struct compact_paths *paths,
					 const struct tcs_event *event, const struct tcs_event *end)
{
	struct matcher matcher;

	end = event + MIN(end - event, MOST_EVENTS);
	matcher.matches = matches;
	matcher.events = event;
	matcher.event_count = 0;
	matcher.origin = matches->calls.count;
	/* Call 0 stands for the frame that the runs are in. No return or jump can match it. */
	matcher.counts = matcher.run_counts = 1;
	matcher.now = matcher.run_from = (struct run_length){ 0 };
	matcher.top = matcher.open;
	matcher.open[0] = (struct open_call){ UINT64_MAX, LONGEST_CHAIN, 0 };
	matcher.list[0] = (struct compact_segment){ .departure = DEPARTS_OTHERWISE };
	while (event + matcher.event_count < end && matcher.counts / ONE_SEGMENT < MOST_COUNTED &&
	       matcher.top < matcher.open + DEEPEST &&
	       ARRAY_RESERVE(&matches->calls, LIST_SIZE + 2)) {
		match_listed(&matcher, list_segments(&matcher, paths, &end));
		matches->calls.count = matcher.origin + (uint16_t)matcher.counts;
	}
	if (matcher.event_count)
		give_up_open_calls(&matcher);
	return event + matcher.event_count;
}

static void *preview(void *data, void *result, const struct tcs_event *event, size_t count)
{
	struct matches *matches = result ? result : calloc(1, sizeof(*matches));
	const struct tcs_event *end = event + count;
	struct compact_paths *paths = data;

	if (!matches)
		return NULL;
	matches_empty(matches);
	pthread_rwlock_rdlock(&paths->lock);
	while (event < end) {
		const struct tcs_event *next = tcsi_match_calls(matches, paths, event, end);

		event = next + (next == event);
	}
	pthread_rwlock_unlock(&paths->lock);
	return matches;
}

static void free_preview(void *result)
{
	matches_clear(result);
	free(result);
}

struct previewer tcsi_matching_previewer(struct compact_paths *paths)
{
	return (struct previewer){ paths, preview, free_preview };
}
