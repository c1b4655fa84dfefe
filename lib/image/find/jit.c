// SPDX-License-Identifier: BSD-3-Clause
/* perf-PID.map: a line of "START SIZE NAME" for each function that a JIT compiler made. */
#include "image/find/finder_private.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Memory is reused and the copy is of its last state, so later lines win. */
static void drop_replaced(struct tcs_image *image)
{
	struct listed_symbol *symbols = image->listed.items;
	struct {
		struct listed_symbol *items;
		size_t count;
	} kept = { symbols + image->listed.count, 0 };

	for (size_t i = image->listed.count; i--;) {
		struct listed_symbol symbol = symbols[i];
		size_t below = COUNT_UP_TO(&kept, saturating_end(symbol.start, symbol.size) - 1);
		const struct listed_symbol *last = below ? &kept.items[below - 1] : NULL;

		if (last && saturating_end(last->start, last->size) > symbol.start) {
			free(symbol.name);
			continue;
		}
		memmove(kept.items - 1, kept.items, below * sizeof(symbol));
		kept.items--;
		kept.items[below] = symbol;
		kept.count++;
	}
	memmove(symbols, kept.items, kept.count * sizeof(*symbols));
	image->listed.count = kept.count;
}

static bool add_line(struct tcs_image *image, char *line)
{
	const struct image_segment *copy = image->segments.items;
	char *name;
	uint64_t start = strtoull(line, &name, 16);
	uint64_t size = strtoull(name, &name, 16);

	if (!size || *name != ' ' || start >= copy->address + copy->size ||
	    saturating_end(start, size) <= copy->address)
		return true;
	name += strspn(name, " ");
	name[strcspn(name, "\r\n")] = '\0';
	return !*name || tcsi_image_list_symbol(image, start, size, name, true);
}

static struct tcs_error *read_map(FILE *file, struct tcs_image *image)
{
	size_t capacity = 0;
	char *line = NULL;
	bool ok = true;

	while (ok && getline(&line, &capacity, file) > 0)
		ok = add_line(image, line);
	free(line);
	if (image->listed.count)
		drop_replaced(image);
	return ok ? NULL : tcsi_error_memory();
}

struct tcs_error *tcsi_finder_name_jit(struct finder *finder, int64_t pid, struct tcs_image *image)
{
	char name[PATH_MAX];
	char path[PATH_MAX];

	tcsi_path_format(name, "/tmp/perf-%" PRId64 ".map", pid);
	for (size_t i = 0; !image->code && !image->listed.count && i <= finder->sysroots.count;
	     i++) {
		const char *root = i < finder->sysroots.count ? finder->sysroots.items[i] : "";
		struct tcs_error *error;
		struct stat status;
		FILE *file;

		if (!tcsi_path_in_root(root, name, path) || stat(path, &status) ||
		    !S_ISREG(status.st_mode))
			continue;
		file = fopen(path, "re");
		if (!file)
			continue;
		tcsi_finder_mark(finder, path);
		error = read_map(file, image);
		fclose(file);
		return error;
	}
	return NULL;
}
