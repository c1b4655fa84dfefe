// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/stacks/compact_paths.h"

#include "analysis/stacks/machine.h"
#include "image/instructions/isa.h"

struct compact_paths *tcsi_compact_paths_new(void)
{
	struct compact_paths *paths = calloc(1, sizeof(*paths));

	if (!paths)
		return NULL;
	paths->items = allocate_pages((size_t)MOST_SEGMENTS * CACHE_LINE);
	if (paths->items && !pthread_rwlock_init(&paths->lock, NULL))
		return paths;
	free(paths->items);
	free(paths);
	return NULL;
}

void tcsi_compact_paths_free(struct compact_paths *paths)
{
	if (!paths)
		return;
	pthread_rwlock_destroy(&paths->lock);
	free(paths->items);
	free(paths);
}

void tcsi_compact_paths_empty(struct compact_paths *paths)
{
	for (size_t i = 0; i < COUNT_OF(paths->lists); i++)
		atomic_store_explicit(&paths->lists[i], 0, memory_order_relaxed);
	/* Waits for the readers that may have found a line before that. */
	pthread_rwlock_wrlock(&paths->lock);
	paths->lines = 0;
	pthread_rwlock_unlock(&paths->lock);
}

static enum tcs_branch taken_branch(const struct path_segment *segment)
{
	return segment->range.flags & TCS_RANGE_TAKEN ? segment->range.branch : TCS_BRANCH_NONE;
}

static enum departure departure_of(const struct path_segment *segment)
{
	enum tcs_branch branch = taken_branch(segment);

	if (!segment->is_last && segment[1].arrival == ARRIVAL_OTHER)
		return DEPARTS_OTHERWISE;
	if (branch_is_call(branch))
		return routine_holds(segment->routine, segment->range.end) ? DEPARTS_BY_CALL
									   : DEPARTS_OTHERWISE;
	if (!segment->is_last && segment[1].arrival == ARRIVAL_JUMP)
		return DEPARTS_BY_JUMP;
	if (branch == TCS_BRANCH_RETURN)
		return DEPARTS_BY_RETURN;
	if (branch == TCS_BRANCH_INDIRECT_JUMP && segment->ends_plainly)
		return DEPARTS_BY_ANY_JUMP;
	return range_may_leave(&segment->range) ? DEPARTS_OTHERWISE : DEPARTS_WITHIN;
}

static struct compact_segment compact(const struct path_segment *segment)
{
	const struct routine *routine = segment->routine;

	return (struct compact_segment){ routine->number,
					 (uint32_t)(segment->range.start - routine->start),
					 (uint32_t)(segment->range.end - routine->start) |
						 (segment->range.last_size == 2),
					 (uint16_t)segment->range.count,
					 segment->range_count,
					 (uint8_t)departure_of(segment) };
}

static bool is_passing_stub(const struct path_segment *segment)
{
	return segment->routine->role == ROLE_STUB && segment->is_last &&
	       (segment->arrival == ARRIVAL_CALL || segment->arrival == ARRIVAL_JUMP) &&
	       departure_of(segment) == DEPARTS_BY_ANY_JUMP;
}

/* Returns how many segments it has, or 0 if the matching cannot follow one of them. */
static unsigned count_segments(const struct path_segment *first)
{
	for (const struct path_segment *segment = first;; segment++) {
		if (segment->arrival == FIRST_UNCUT || !routine_is_ordinary(segment->routine) ||
		    segment->range.count > UINT16_MAX || segment->routine->start & 1)
			return 0;
		if (segment->routine->role != ROLE_PLAIN &&
		    (!is_passing_stub(segment) || departure_of(segment - 1) == DEPARTS_OTHERWISE))
			return 0;
		if (segment->is_last)
			return (unsigned)(segment - first) + 1;
	}
}

/*
 * What a stub jumps to takes its place. That is the same as if the stub were called and returned,
 * and the caller then branched once more, in a segment without instructions.
 */
static void return_from_stub(union compact_item *stub)
{
	struct compact_segment *caller = &stub[-1].segment;

	stub[1].segment = (struct compact_segment){ caller->routine, caller->end & ~1U, caller->end,
						    .departure = caller->departure };
	caller->departure = DEPARTS_BY_CALL;
	stub->segment.departure = DEPARTS_BY_RETURN;
}

void tcsi_compact_paths_add(struct compact_paths *paths, const struct tcs_event *event,
			    const struct path_segment *first)
{
	_Atomic uint32_t *list = &paths->lists[segment_list_of(event)];
	uint32_t line = paths->lines + 1, count = count_segments(first);
	union compact_item *item = paths->items + line * SEGMENTS_IN_LINE;

	if (!count)
		return;
	item->key.path = first->path;
	item->key.mapping = first->range.mapping;
	for (uint32_t i = 0; i < count; i++)
		item[1 + i].segment = compact(first + i);
	if (first[count - 1].routine->role == ROLE_STUB)
		return_from_stub(item + count++);
	paths->lines += (uint32_t)(count / SEGMENTS_IN_LINE + 1);
	paths->next[line] = atomic_load_explicit(list, memory_order_relaxed);
	atomic_store_explicit(list, line << 8 | count, memory_order_release);
}
