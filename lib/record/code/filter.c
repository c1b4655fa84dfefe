// SPDX-License-Identifier: BSD-3-Clause
#include "record/code/filter.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/code/kernel_code.h"
#include "record/code/overlay.h"
#include "record/system/binary.h"

/*
 * Linux matches a filter's file with the one in an overlay's layer. Later versions, and the updates
 * of some from this one on, match it with the one on the overlay instead.
 */
#define LINUX_MAY_MATCH_OVERLAY LINUX(6, 6)

/* One filter, on its way to ranges. */
struct search {
	struct filters *filters;
	const struct tcs_record_settings *settings;
	const struct board *board;
	bool both_names; /* a file on an overlay gets a range under each, if either may match */
	const char *whole;
	char what[PATH_MAX]; /* a symbol or a range; empty for all of the file */
	char path[PATH_MAX]; /* empty for the kernel */
	char alias[32]; /* of a path that the kernel could not parse, or would not match */
	struct board_binary binary;
	bool found, clipped;
};

static struct tcs_error *refuse(const struct search *search, const char *reason)
{
	return tcsi_error(TCS_ERROR_ARGUMENT, "--filter %s: %s%s%s", search->whole, search->path,
			  *search->path ? " " : "", reason);
}

static bool add_range(struct search *search, uint64_t start, uint64_t size)
{
	struct filters *filters = search->filters;
	const char *old = filters->text ? filters->text : "";
	char range[PATH_MAX + 64], *text;

	snprintf(range, sizeof(range), "filter 0x%" PRIx64 "/0x%" PRIx64 "%s%s,", start,
		 MAX(size - 1, 1), *search->path ? "@" : "",
		 *search->alias ? search->alias : search->path);
	search->found = true;
	/* A function can be in both of a file's symbol tables. */
	if (strstr(old, range))
		return true;
	if (asprintf(&text, "%s%s", old, range) < 0)
		return false;
	free(filters->text);
	filters->text = text;
	if (filters->count < MOST_RANGES)
		filters->ranges[filters->count] = (struct address_range){ start, size };
	filters->count++;
	return true;
}

/*
 * The kernel wants offsets in the file. In a running process it applies a range to the first map
 * that includes its start or ends there, even if that one holds no code.
 */
static bool add_linked_range(void *data, uint64_t address, uint64_t size)
{
	struct search *search = data;
	uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE), least = 0;
	Elf64_Phdr segment;

	for (size_t i = 0; tcsi_binary_segment(&search->binary, i, &segment); i++) {
		uint64_t start = MAX(address, segment.p_vaddr);
		uint64_t end = MIN(address + size, segment.p_vaddr + segment.p_filesz);
		uint64_t offset = start - segment.p_vaddr + segment.p_offset;
		uint64_t skip = least - MIN(offset, least);

		if (segment.p_type != PT_LOAD)
			continue;
		if (!(segment.p_flags & PF_X) && search->settings->pid_count)
			least = ((segment.p_offset + segment.p_filesz + page - 1) & -page) + 1;
		if (!(segment.p_flags & PF_X) || start >= end)
			continue;
		/* A whole file's first instruction is its initialiser's, which has run by now. */
		search->clipped |= skip > (*search->what ? 0U : 1U);
		if (skip < end - start && !add_range(search, offset + skip, end - start - skip))
			return false;
	}
	return true;
}

static bool parse_range(const char *text, uint64_t *start, uint64_t *end)
{
	char *rest;

	*start = strtoull(text, &rest, 16);
	if (rest == text || *rest != '-')
		return false;
	text = rest + 1;
	*end = strtoull(text, &rest, 16);
	return rest != text && !*rest;
}

static void name_by_descriptor(struct search *search, int fd)
{
	snprintf(search->alias, sizeof(search->alias), "/proc/self/fd/%d", fd);
}

static bool add_file_ranges(struct search *search)
{
	uint64_t start = 0, end = UINT64_MAX;

	if (*search->what && !parse_range(search->what, &start, &end))
		return tcsi_binary_functions(&search->binary, search->what, add_linked_range,
					     search);
	return add_linked_range(search, start, end - start);
}

static struct tcs_error *add_under_its_names(struct search *search)
{
	const struct tcs_record_settings *settings = search->settings;
	int beneath;
	bool overlay = tcsi_overlay_look_beneath(
		search->binary.fd, settings->pid_count ? settings->pids[0] : 0, &beneath);
	bool only_beneath = overlay && search->board->version < LINUX_MAY_MATCH_OVERLAY;

	if (only_beneath && beneath < 0)
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "--filter %s: %s is on overlayfs, where this kernel can filter "
				  "only by the file in the layer beneath, which is out of reach; "
				  "record from outside the container with -p, or run a copy from "
				  "another file system",
				  search->whole, search->path);
	if (beneath >= 0 && !ARRAY_PUSH(&search->filters->files, beneath)) {
		close(beneath);
		return tcsi_error_memory();
	}
	if (strpbrk(search->path, " ,\n"))
		name_by_descriptor(search, search->binary.fd);
	if (!only_beneath && !add_file_ranges(search))
		return tcsi_error_memory();
	if (beneath < 0 || !(only_beneath || search->both_names))
		return NULL;
	name_by_descriptor(search, beneath);
	return add_file_ranges(search) ? NULL : tcsi_error_memory();
}

static struct tcs_error *search_file(struct search *search)
{
	uint64_t start, end;
	bool symbol = *search->what && !parse_range(search->what, &start, &end);
	struct tcs_error *error;

	if (search->settings->flags & TCS_RECORD_SYSTEM_WIDE)
		return refuse(search,
			      "is a file, and Linux cannot filter all CPUs by file; trace a "
			      "command or -p PID");
	if (!(search->settings->flags & TCS_RECORD_USER))
		return refuse(search, "is user code, which is not traced; add --user");
	if (!tcsi_binary_open(&search->binary, search->path))
		return errno == ENOEXEC
			       ? refuse(search, "is no ELF file; name a program or library")
			       : tcsi_error_errno(errno, search->path, "filter by it");
	if (!ARRAY_PUSH(&search->filters->files, search->binary.fd)) {
		tcsi_binary_close(&search->binary);
		return tcsi_error_memory();
	}
	error = add_under_its_names(search);
	search->filters->clipped |= search->clipped;
	if (error || search->found)
		return error;
	if (search->clipped)
		return refuse(search, "has that code where it " SHARED_PAGE);
	return refuse(search, symbol ? "has no such function; write SYMBOL@FILE, with the name "
				       "as nm shows it, START-END@FILE if it is stripped, or ./FILE"
				     : "has no code there; give addresses as nm shows them");
}

static struct tcs_error *search_kernel(struct search *search)
{
	struct tcs_error *error = NULL;
	uint64_t start, end, size = 0;

	if (!parse_range(search->what, &start, &end))
		error = tcsi_kernel_function(search->what, &start, &size);
	else if (!(search->settings->flags & TCS_RECORD_USER) || start >> 63)
		size = end - start;
	return error || !size || add_range(search, start, size) ? error : tcsi_error_memory();
}

/* The file that the command or the first process runs. */
static bool find_program(struct search *search)
{
	const struct tcs_record_settings *settings = search->settings;
	const char *folders = getenv("PATH"), *name;

	if (settings->pid_count)
		return snprintf(search->path, PATH_MAX, "/proc/%d/exe", settings->pids[0]);
	if (settings->flags & TCS_RECORD_SYSTEM_WIDE)
		return false;
	name = settings->command[0];
	while (!strchr(name, '/') && folders && *folders) {
		int length = (int)strcspn(folders, ":");

		if (snprintf(search->path, PATH_MAX, "%.*s/%s", length, folders, name) < PATH_MAX &&
		    access(search->path, X_OK) == 0)
			return true;
		folders += length + (folders[length] == ':');
	}
	return snprintf(search->path, PATH_MAX, "%s", name);
}

static struct tcs_error *resolve(struct search *search)
{
	const char *whole = search->whole, *at = strchr(whole, '@');
	unsigned flags = search->settings->flags;
	struct tcs_error *error = NULL;
	uint64_t start, end;

	/* No symbol has a slash, but a path may have an at sign. */
	if (memchr(whole, '/', at ? (size_t)(at - whole) : strlen(whole))) {
		snprintf(search->path, PATH_MAX, "%s", whole);
		return search_file(search);
	}
	snprintf(search->what, PATH_MAX, "%.*s", (int)strcspn(whole, "@"), whole);
	if (!*search->what || (at && !at[1]))
		return refuse(search, "write FILE, SYMBOL@FILE or START-END@FILE");
	if (parse_range(search->what, &start, &end) && start >= end)
		return refuse(search, "the range is empty; END must be above START");
	if (at) {
		snprintf(search->path, PATH_MAX, "%s", at + 1);
		return search_file(search);
	}
	if (flags & TCS_RECORD_KERNEL)
		error = search_kernel(search);
	if (error || search->found)
		return error;
	if (flags & TCS_RECORD_USER && find_program(search))
		return search_file(search);
	return refuse(search, flags & TCS_RECORD_KERNEL
				      ? "the kernel has no such function; see /proc/kallsyms"
				      : "with -a, only the kernel can be filtered; add --kernel");
}

static struct tcs_error *resolve_all(struct filters *filters,
				     const struct tcs_record_settings *settings,
				     const struct board *board, bool both_names)
{
	struct tcs_error *error = NULL;

	for (size_t i = 0; !error && i < settings->filter_count; i++)
		error = resolve(&(struct search){ .filters = filters,
						  .settings = settings,
						  .board = board,
						  .both_names = both_names,
						  .whole = settings->filters[i] });
	if (filters->text)
		filters->text[strlen(filters->text) - 1] = '\0';
	return error;
}

struct tcs_error *tcsi_filters_resolve(struct filters *filters,
				       const struct tcs_record_settings *settings,
				       const struct board *board)
{
	struct tcs_error *error = resolve_all(filters, settings, board, true);
	unsigned room = MOST_RANGES;

	for (size_t i = 0; i < board->cpus.count; i++)
		if (tcsi_cpu_traces(&board->cpus.items[i]))
			room = MIN(room, tcsi_unit_ranges(&board->cpus.items[i]));
	if (error || filters->count <= room)
		return error;
	tcsi_filters_release(filters);
	*filters = (struct filters){ 0 };
	return resolve_all(filters, settings, board, false);
}

void tcsi_filters_release(struct filters *filters)
{
	for (size_t i = 0; i < filters->files.count; i++)
		close(filters->files.items[i]);
	free(filters->files.items);
	free(filters->text);
}
