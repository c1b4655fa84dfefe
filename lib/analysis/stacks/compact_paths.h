/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_STACKS_COMPACT_PATHS_H
#define TCS_ANALYSIS_STACKS_COMPACT_PATHS_H

/*
 * What it takes to match calls with returns, for each path that runs only in ordinary functions.
 * The stacks' thread adds to this table, and any thread may read it meanwhile.
 */

#include <pthread.h>
#include <stdatomic.h>

#include "analysis/stacks/segments.h"

/* How a segment ends, and so what may come next. */
enum departure {
	DEPARTS_WITHIN, /* its own function */
	DEPARTS_BY_CALL,
	DEPARTS_BY_RETURN,
	DEPARTS_BY_JUMP, /* the start of another function */
	DEPARTS_BY_ANY_JUMP, /* that, or the middle of its own */
	DEPARTS_OTHERWISE,
	DEPARTURE_COUNT
};

/* Offsets count from the start of the routine. */
struct compact_segment {
	uint32_t routine;
	uint32_t start;
	uint32_t end; /* with bit 0 set if the last instruction has two bytes */
	uint16_t instructions;
	uint8_t ranges;
	uint8_t departure;
};

#define SEGMENTS_IN_LINE (CACHE_LINE / sizeof(struct compact_segment))

/* A path has whole cache lines: its key, then its segments. */
union compact_item {
	struct {
		const struct path *path;
		const struct tcs_mapping *mapping;
	} key;
	struct compact_segment segment;
};

struct compact_paths {
	pthread_rwlock_t lock; /* readers hold it, so that the table can start over */
	union compact_item *items;
	uint32_t lines;
	/* A link is the number of a path's first line times 256, plus how many segments it has. */
	_Atomic uint32_t lists[1 << SEGMENT_LIST_BITS];
	uint32_t next[MOST_SEGMENTS]; /* links, by line */
};

/* NULL when memory runs out. */
struct compact_paths *tcsi_compact_paths_new(void);
void tcsi_compact_paths_free(struct compact_paths *paths);
void tcsi_compact_paths_empty(struct compact_paths *paths);

/* It takes no more lines than the path has segments. */
void tcsi_compact_paths_add(struct compact_paths *paths, const struct tcs_event *event,
			    const struct path_segment *first);

/* What the matching can follow, if its frame has no marks. */
static inline bool routine_is_ordinary(const struct routine *routine)
{
	return !routine->marks && !routine->has_inlines && !routine->may_switch &&
	       routine->size < UINT32_MAX;
}

/* NULL if the path is not there. All of its last line may be read. */
static ALWAYS_INLINE const union compact_item *
compact_path_of(struct compact_paths *paths, const struct tcs_event *event, size_t *count)
{
	uint32_t link =
		atomic_load_explicit(&paths->lists[segment_list_of(event)], memory_order_acquire);

	for (; link; link = paths->next[link >> 8]) {
		const union compact_item *item = paths->items + (link >> 8) * SEGMENTS_IN_LINE;

		*count = link & 255;
		if (!UNLIKELY(item->key.path != event_path(event) ||
			      item->key.mapping != event->range.mapping))
			return item + 1;
	}
	return NULL;
}

#endif
