// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/stacks/compact_paths.h"

#include "analysis/stacks/machine.h"
#include "image/instructions/isa.h"
#include "protocol/quick.h"

#define TABLE_SIZE ((size_t)16 << 20)
#define TABLE_END (TABLE_SIZE - USUAL_CALLS * sizeof(struct matched_call))
/* In instructions. The points in a run of longer ones could overflow. */
#define LONGEST_PATH (1U << 20)

struct compact_paths *tcsi_compact_paths_new(void)
{
	struct compact_paths *paths = calloc(1, sizeof(*paths));

	if (!paths)
		return NULL;
	paths->bytes = allocate_pages(TABLE_SIZE);
	paths->first = TABLE_END;
	if (paths->bytes && !pthread_rwlock_init(&paths->lock, NULL))
		return paths;
	free(paths->bytes);
	free(paths);
	return NULL;
}

void tcsi_compact_paths_free(struct compact_paths *paths)
{
	if (!paths)
		return;
	pthread_rwlock_destroy(&paths->lock);
	free(paths->bytes);
	free(paths);
}

bool tcsi_compact_paths_empty_if_full(struct compact_paths *paths)
{
	if (paths->first > sizeof(struct compact_path) + GROUP_ATOMS * sizeof(struct matched_call))
		return false;
	for (size_t i = 0; i < COUNT_OF(paths->lists); i++)
		atomic_store_explicit(&paths->lists[i], 0, memory_order_relaxed);
	/* Waits for the readers that may have found a line before that. */
	pthread_rwlock_wrlock(&paths->lock);
	paths->first = TABLE_END;
	pthread_rwlock_unlock(&paths->lock);
	return true;
}

static bool is_stub(const struct path_segment *segment)
{
	return segment->routine->role == ROLE_STUB;
}

static enum departure departure_of(const struct path_segment *last)
{
	enum tcs_branch branch =
		range_may_leave(&last->range) ? last->range.branch : TCS_BRANCH_NONE;

	if (branch == TCS_BRANCH_INDIRECT_JUMP && last->ends_plainly && is_stub(last))
		return last->arrival == ARRIVAL_CALL ? DEPARTS_BY_CALLED_STUB
						     : DEPARTS_BY_JUMPED_STUB;
	if (branch == TCS_BRANCH_INDIRECT_JUMP && last->ends_plainly)
		return DEPARTS_BY_JUMP;
	if (is_stub(last))
		return DEPARTS_OTHERWISE;
	if (branch_is_call(branch) && routine_holds(last->routine, last->range.end))
		return DEPARTS_BY_CALL;
	if (branch == TCS_BRANCH_RETURN)
		return DEPARTS_BY_RETURN;
	return branch == TCS_BRANCH_NONE ? DEPARTS_WITHIN : DEPARTS_OTHERWISE;
}

static bool is_entered(const struct path_segment *segment)
{
	return segment->arrival == ARRIVAL_CALL || segment->arrival == ARRIVAL_JUMP;
}

/* Whether the stack does nothing special for the segment, and no observer needs its ranges. */
static bool is_ordinary(const struct path_segment *segment)
{
	const struct routine *routine = segment->routine;

	if (segment->arrival == FIRST_UNCUT || segment->arrival == ARRIVAL_OTHER ||
	    (segment->arrival == ARRIVAL_CALL && departure_of(segment - 1) != DEPARTS_BY_CALL))
		return false;
	for (const struct path_segment *earlier = segment;
	     segment->arrival == ARRIVAL_JUMP &&
	     (earlier->arrival == ARRIVAL_JUMP || earlier->arrival == ARRIVAL_WITHIN);)
		if ((--earlier)->routine == routine)
			return false;
	return routine->has_places && !routine->marks && !routine->has_inlines &&
	       !routine->may_switch &&
	       (routine->role == ROLE_PLAIN ||
		(is_stub(segment) && segment->is_last && is_entered(segment)));
}

static uint32_t place_of(const struct path_segment *segment, uint64_t address)
{
	return segment->routine->place + (uint32_t)(address - segment->routine->start);
}

static uint32_t site_of(const struct path_segment *segment)
{
	return place_of(segment, segment->range.end) + (segment->range.last_size == 2);
}

static void add_call(struct compact_path *path, unsigned index, const struct path_segment *segment)
{
	bool opens = segment->arrival == ARRIVAL_CALL || is_stub(segment);
	size_t shift;

	path->length += opens ? ONE_CALL : 0;
	path->calls[index] = (struct matched_call){ site_of(segment - 1), segment->routine->number,
						    path->length | (opens ? 0 : BY_TAIL_CALL) };
	shift = 16 * point_depth(path->length);
	if (shift < 64 && opens)
		path->opens |= (uint64_t)OPEN_CALL(index, 1) << shift;
	else if (shift < 64 && (path->opens >> shift & 7) < LONGEST_CHAIN)
		path->opens += UINT64_C(1) << shift;
}

void tcsi_compact_paths_add(struct compact_paths *paths, const struct tcs_event *event,
			    const struct path_segment *first)
{
	_Atomic uint32_t *list = &paths->lists[segment_list_of(event)];
	const struct path_segment *last = first, *caller;
	struct compact_path *path;
	unsigned calls = 0;

	for (; is_ordinary(last) && !last->is_last; last++)
		calls += is_entered(last + 1);
	if (!is_ordinary(last) || event->range.count > LONGEST_PATH ||
	    compact_path_of(paths, event))
		return;
	caller = last - is_stub(last);
	paths->first -= sizeof(*path) + calls * sizeof(struct matched_call);
	path = (void *)(paths->bytes + paths->first);
	*path = (struct compact_path){ .path = first->path,
				       .mapping = first->range.mapping,
				       .first_place = place_of(first, first->range.start),
				       .first_routine = first->routine->number,
				       .last_site = site_of(caller),
				       .last_routine = caller->routine->number,
				       .next = atomic_load_explicit(list, memory_order_relaxed),
				       .departure = (uint8_t)departure_of(last),
				       .at_entry = first->arrival == FIRST_AT_ENTRY,
				       .call_count = (uint8_t)calls };
	calls = 0;
	for (const struct path_segment *segment = first; segment <= last; segment++) {
		if (is_entered(segment))
			add_call(path, calls++, segment);
		path->length += segment->range.count + segment->range_count * ONE_RANGE;
	}
	atomic_store_explicit(list, (uint32_t)paths->first, memory_order_release);
}
