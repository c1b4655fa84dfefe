// SPDX-License-Identifier: BSD-3-Clause
#include "sink.h"

#include "formatter.h"

#include <stdlib.h>

#define PADDING_ODDS 64 /* bursts */

typedef LIST(struct tagged_byte) tagged_list;

static tagged_list funnel(const struct stream *streams, size_t count, uint64_t random)
{
	size_t next_burst[MAX_CPUS] = { 0 };
	size_t sent[MAX_CPUS] = { 0 };
	tagged_list merged = { 0 };

	for (;;) {
		const struct burst *earliest = NULL;
		size_t source = 0;

		for (size_t i = 0; i < count; i++) {
			const struct burst *burst = streams[i].bursts.items + next_burst[i];

			if (next_burst[i] < streams[i].bursts.count &&
			    (!earliest || burst->time < earliest->time)) {
				earliest = burst;
				source = i;
			}
		}
		if (!earliest)
			return merged;
		next_burst[source]++;
		while (sent[source] < earliest->end)
			APPEND(&merged,
			       (struct tagged_byte){ streams[source].id,
						     streams[source].bytes.items[sent[source]++] });
		/* As a flush of the formatter leaves. */
		if (random_below(&random, PADDING_ODDS) == 0)
			for (uint64_t n = random_around(&random, FRAME_SIZE / 2); n > 0; n--)
				APPEND(&merged, (struct tagged_byte){ PADDING_ID, 0 });
	}
}

/* How many input bytes have no known source for a reader who starts at frame `offset`. */
static size_t unattributed(const struct frames *frames, size_t offset)
{
	for (size_t i = 0; i < frames->id_changes.count; i++)
		if (frames->id_changes.items[i].offset >= offset)
			return frames->id_changes.items[i].first;
	return SIZE_MAX;
}

static size_t excess(const byte_list *bytes, const struct options *options)
{
	return options->wrap && bytes->count > options->wrap ? bytes->count - (size_t)options->wrap
							     : 0;
}

static byte_list copy_from(const byte_list *bytes, size_t start)
{
	byte_list copy = { 0 };

	if (start < bytes->count)
		put_bytes(&copy, bytes->items + start, bytes->count - start);
	return copy;
}

byte_list sink_formatted(struct stream *streams, size_t count, const struct options *options)
{
	tagged_list merged = funnel(streams, count, options->seed);
	struct frames frames = format_frames(merged.items, merged.count);
	byte_list buffer;
	size_t start;

	/* A debugger reads the buffer of a halted core as it is, and a recording has its sizes. */
	if (!options->bare_metal && !options->perf)
		format_flush(&frames);
	start = excess(&frames.bytes, options);
	if (start) {
		size_t lost = unattributed(&frames, start + FRAME_SIZE);

		format_barrier(frames.bytes.items + start);
		for (size_t i = 0; i < lost && i < merged.count; i++)
			for (size_t source = 0; source < count; source++)
				streams[source].overwritten +=
					streams[source].id == merged.items[i].id;
	}
	buffer = copy_from(&frames.bytes, start);
	free(frames.bytes.items);
	free(frames.id_changes.items);
	free(merged.items);
	return buffer;
}

byte_list sink_unformatted(struct stream *stream, const struct options *options)
{
	stream->overwritten = excess(&stream->bytes, options);
	return copy_from(&stream->bytes, stream->overwritten);
}
