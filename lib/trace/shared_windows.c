// SPDX-License-Identifier: BSD-3-Clause
#include "trace/shared_windows.h"

#include <stdlib.h>

#define NO_BURST UINT16_MAX

/* Bytes of one trace ID that follow each other in one frame. */
struct burst {
	uint16_t position;
	uint16_t size;
	uint16_t next; /* of the same ID */
};

struct shared_window {
	uint16_t first[TRACE_ID_COUNT];
	struct burst bursts[WINDOW_SIZE / FRAME_SIZE * FRAME_DATA + 1];
	uint8_t bytes[WINDOW_SIZE + FRAME_SIZE]; /* the frames, with their data's bit 0 put back */
};

struct shared_windows {
	const struct window *held[SHARED_WINDOWS]; /* NULL where none is */
	struct shared_window windows[SHARED_WINDOWS];
};

struct shared_windows *tcsi_shared_windows_new(void)
{
	return calloc(1, sizeof(struct shared_windows));
}

void tcsi_shared_windows_empty(struct shared_windows *shared)
{
	for (size_t i = 0; i < SHARED_WINDOWS; i++)
		shared->held[i] = NULL;
}

/* The bursts of a window while they are listed. */
struct burst_list {
	struct burst *bursts;
	uint16_t count;
	uint16_t *last[TRACE_ID_COUNT]; /* where each ID's next is to be linked */
};

static inline void add_burst(struct burst_list *list, unsigned id, unsigned position, unsigned size)
{
	struct burst *burst = &list->bursts[list->count];

	*burst = (struct burst){ (uint16_t)position, (uint16_t)size, NO_BURST };
	/* An empty one is written over, since a branch would be mispredicted. */
	*list->last[id] = size ? list->count : NO_BURST;
	list->last[id] = size ? &burst->next : list->last[id];
	list->count = (uint16_t)(list->count + (size != 0));
}

static void list_bursts(struct shared_window *shared, const struct window *window)
{
	struct burst_list list = { .bursts = shared->bursts };
	unsigned id = window->first_id;

	for (unsigned i = 0; i < TRACE_ID_COUNT; i++) {
		shared->first[i] = NO_BURST;
		list.last[i] = &shared->first[i];
	}
	for (unsigned at = 0; at < window->size; at += FRAME_SIZE) {
		uint8_t *frame = shared->bytes + at;
		byte_vector restored = restore_bits(frame);
		unsigned start = 0;

		for (unsigned places = frame_id_places(frame); places; places &= places - 1) {
			unsigned place = (unsigned)__builtin_ctz(places);
			unsigned delay = frame_delays_id(frame, place);

			add_burst(&list, id, at + start, place - start);
			add_burst(&list, id, at + place + 1, delay);
			id = frame[place] >> 1;
			start = place + 1 + delay;
		}
		add_burst(&list, id, at + start, FRAME_DATA - start);
		memcpy(frame, &restored, FRAME_SIZE);
	}
}

struct tcs_error *tcsi_shared_windows_take(struct shared_windows *shared,
					   struct deformatted *result,
					   const struct frame_index *index,
					   const struct window *window, unsigned id)
{
	size_t place = (size_t)(window - index->windows.items) % SHARED_WINDOWS;
	struct shared_window *kept = &shared->windows[place];
	struct deformatted output = *result;

	if (shared->held[place] != window) {
		struct tcs_error *error =
			tcsi_layout_read(&index->layout, index->buffer->blob, window->offset,
					 kept->bytes, window->size);

		shared->held[place] = error ? NULL : window;
		if (error)
			return error;
		list_bursts(kept, window);
	}
	for (unsigned i = kept->first[id]; i != NO_BURST; i = kept->bursts[i].next)
		put_run(&output, kept->bytes + kept->bursts[i].position, kept->bursts[i].position,
			kept->bursts[i].size);
	*result = output;
	return NULL;
}
