// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/timing/waiting_slices.h"

#include "util/hints.h"

/* Thousands of threads must not each keep the room that they once needed. */
#define KEPT_ROOM 256
/* After a thinning out, the unused ones lie all over memory. */
#define AHEAD 4

struct waiting *tcsi_waiting_add(struct waiting_slices *slices, waiting_list *list,
				 uint64_t elapsed)
{
	size_t index;

	if (!ARRAY_RESERVE(list, 1) ||
	    (!slices->unused.count && !(ARRAY_RESERVE(&slices->all, 1) &&
					ARRAY_RESERVE(&slices->unused, slices->all.count + 1))))
		return NULL;
	index = slices->unused.count ? slices->unused.items[--slices->unused.count]
				     : slices->all.count++;
	if (slices->unused.count >= AHEAD) {
		const struct waiting *later =
			&slices->all.items[slices->unused.items[slices->unused.count - AHEAD]];

		prefetch(later);
		prefetch(&later->slice.opened);
		prefetch(&later->end.placed);
	}
	list->items[list->count++] = (struct waiting_entry){ elapsed, index };
	return &slices->all.items[index];
}

size_t tcsi_waiting_thin_out(struct waiting_slices *slices, waiting_list *list, uint64_t fewest)
{
	size_t before = list->count;

	list->count = 0;
	for (size_t i = 0; i < before; i++) {
		if (list->items[i].elapsed >= fewest)
			list->items[list->count++] = list->items[i];
		else
			slices->unused.items[slices->unused.count++] = list->items[i].index;
	}
	return before - list->count;
}

void tcsi_waiting_empty(struct waiting_slices *slices, waiting_list *list)
{
	while (list->count)
		slices->unused.items[slices->unused.count++] = list->items[--list->count].index;
	if (list->capacity <= KEPT_ROOM)
		return;
	free(list->items);
	*list = (waiting_list){ 0 };
}

void tcsi_waiting_clear(struct waiting_slices *slices)
{
	free(slices->all.items);
	free(slices->unused.items);
	*slices = (struct waiting_slices){ 0 };
}
