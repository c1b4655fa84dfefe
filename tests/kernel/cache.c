// SPDX-License-Identifier: BSD-3-Clause
/* Keeps a workload in the file FAKE_CACHE, because QEMU takes longer than all the rest. */
#include <stdlib.h>
#include <string.h>

#include "kernel.h"

struct cache {
	FILE *file;
	bool reading;
};

/* Writes them, or returns a copy of what was written. */
static void *move_items(const struct cache *cache, void *items, size_t *count, size_t size)
{
	bool ok;

	if (cache->reading) {
		ok = fread(count, sizeof(*count), 1, cache->file) == 1;
		items = ok ? calloc(*count + 1, size) : NULL;
		ok = items && fread(items, size, *count, cache->file) == *count;
	} else {
		ok = fwrite(count, sizeof(*count), 1, cache->file) == 1 &&
		     (!*count || fwrite(items, size, *count, cache->file) == *count);
	}
	if (!ok)
		fail("cannot use FAKE_CACHE");
	return items;
}

#define MOVE_LIST(cache, list) \
	((list)->items = move_items(cache, (list)->items, &(list)->count, sizeof(*(list)->items)))

static char *move_text(const struct cache *cache, char *text)
{
	size_t length = cache->reading ? 0 : strlen(text);

	return move_items(cache, text, &length, 1);
}

static void move_workload(const struct cache *cache, struct workload *workload)
{
	struct mappings *mappings = &workload->mappings;

	for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
		MOVE_LIST(cache, &workload->cpus[cpu]);
	MOVE_LIST(cache, &workload->threads);
	MOVE_LIST(cache, &mappings->all);
	MOVE_LIST(cache, &mappings->programs);
	MOVE_LIST(cache, &mappings->images);
	for (size_t i = 0; i < mappings->images.count; i++) {
		struct image *image = &mappings->images.items[i];

		image->host_path = move_text(cache, image->host_path);
		image->recorded_path = move_text(cache, image->recorded_path);
		if (cache->reading)
			program_load(&image->program, image->host_path);
	}
	/* Only the CPUs' steps are played. */
	for (size_t i = 0; cache->reading && i < workload->threads.count; i++)
		workload->threads.items[i].steps = (step_list){ 0 };
}

bool cached_workload_run(struct workload *workload, const struct options *options)
{
	const char *path = getenv("FAKE_CACHE");
	struct cache cache = { path ? fopen(path, "re") : NULL, true };

	if (cache.file) {
		program_load(&workload->program, options->command[0]);
	} else {
		workload_run(workload, options);
		if (workload->failed)
			fail("%s failed", workload->failed);
		cache = (struct cache){ path ? fopen(path, "we") : NULL, false };
	}
	if (cache.file) {
		move_workload(&cache, workload);
		finish_file(cache.file);
	}
	return !cache.reading;
}
