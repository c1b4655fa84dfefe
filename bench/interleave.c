// SPDX-License-Identifier: BSD-3-Clause
/*
 * interleave N <DUMP >DUMP: cuts the one source of a formatted dump at its syncs into N sources,
 * and gives them as one sink would have taken them from N busy CPUs, a few bytes from each in turn.
 */
#include <err.h>
#include <stdlib.h>

#include "../tests/sim/formatter.h"
#include "util/sources.h"

#define SOURCE_ID 0x10
#define SHORTEST_BURST 8
#define LONGEST_BURST 64

struct share {
	const uint8_t *next, *end;
};

int main(int argc, char **argv)
{
	unsigned long count = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
	struct share shares[TRACE_ID_LAST];
	LIST(struct tagged_byte) mixed = { 0 };
	struct sources sources = { 0 };
	const byte_array *trace = &sources.bytes[SOURCE_ID];
	uint8_t frame[FRAME_SIZE];
	uint64_t random = 1;
	struct frames frames;

	if (!count || count > TRACE_ID_LAST)
		errx(2, "give the number of sources, up to %d", TRACE_ID_LAST);
	while (fread(frame, sizeof(frame), 1, stdin))
		if (!tcsi_sources_add_frames(&sources, frame, sizeof(frame)))
			errx(1, "out of memory");
	for (size_t i = 0; i < count; i++) {
		shares[i].next = i ? shares[i - 1].end : trace->items;
		shares[i].end = tcsi_etm4_find_sync(trace->items + trace->count / count * (i + 1),
						    trace->items + trace->count);
	}
	while (mixed.count < (size_t)(shares[count - 1].end - trace->items)) {
		size_t i = (size_t)random_below(&random, count);
		uint64_t burst =
			SHORTEST_BURST + random_below(&random, LONGEST_BURST - SHORTEST_BURST);

		for (; burst && shares[i].next < shares[i].end; burst--)
			APPEND(&mixed, (struct tagged_byte){ (uint8_t)(i + 1), *shares[i].next++ });
	}
	frames = format_frames(mixed.items, mixed.count);
	format_flush(&frames);
	if (fwrite(frames.bytes.items, 1, frames.bytes.count, stdout) != frames.bytes.count ||
	    fflush(stdout))
		err(1, "cannot write");
	free(frames.bytes.items);
	free(frames.id_changes.items);
	free(mixed.items);
	tcsi_sources_release(&sources);
	return 0;
}
