// SPDX-License-Identifier: BSD-3-Clause
/* perf-PID.map: a line of "START SIZE NAME" for each function that a JIT compiler made. */
#include "image/find/finder_private.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "util/text_reader.h"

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

		if (last && saturating_end(last->start, last->size) > symbol.start)
			continue;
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
	const struct image_segment *last = copy + image->segments.count - 1;
	char *name;
	uint64_t start = strtoull(line, &name, 16);
	uint64_t size = strtoull(name, &name, 16);

	if (!size || !isblank((unsigned char)*name) || start >= last->address + last->size ||
	    saturating_end(start, size) <= copy->address)
		return true;
	name += strspn(name, " \t");
	for (size_t end = strlen(name); end && isblank((unsigned char)name[end - 1]);)
		name[--end] = '\0';
	return !*name || tcsi_image_list_symbol(image, start, size, name, true);
}

/* A JIT that writes the file through a mapping leaves NULs in it. */
static struct tcs_error *read_map(const char *path, struct tcs_image *image)
{
	size_t size = 0;
	char *text;
	struct tcs_error *error = tcsi_text_read(path, &text, &size);

	for (size_t at = 0, length; !error && at < size; at += length + 1) {
		length = strcspn(text + at, "\n");
		text[at + length] = '\0';
		if (length && !add_line(image, text + at))
			error = tcsi_error_memory();
	}
	free(text);
	if (image->listed.count)
		drop_replaced(image);
	return error;
}

/* A map has no build ID, and on another machine the same process ID is another program's. */
static bool recorded_here(const struct finder *finder, const struct code_hints *hints)
{
	struct utsname host;

	return !finder->sysroots.count && hints && hints->kernel_release && !uname(&host) &&
	       !strcmp(host.release, hints->kernel_release);
}

struct tcs_error *tcsi_finder_name_jit(struct finder *finder, int64_t pid,
				       const struct code_hints *hints, struct tcs_image *image)
{
	size_t roots = recorded_here(finder, hints) ? 1 : finder->sysroots.count;
	char name[PATH_MAX];
	char path[PATH_MAX];

	tcsi_path_format(name, "/tmp/perf-%" PRId64 ".map", pid);
	for (size_t i = 0; !image->code && !image->listed.count && i < roots; i++) {
		const char *root = finder->sysroots.count ? finder->sysroots.items[i] : "";
		struct stat status;

		if (!tcsi_path_in_root(root, name, path) || stat(path, &status) ||
		    !S_ISREG(status.st_mode) || access(path, R_OK))
			continue;
		tcsi_finder_mark(finder, path);
		return read_map(path, image);
	}
	return NULL;
}
