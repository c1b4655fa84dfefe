// SPDX-License-Identifier: BSD-3-Clause
#include "image/elf/file_map.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/array.h"
#include "util/files.h"
#include "util/pages.h"
#include "util/temporary.h"

#define PAGE 4096
/* Dumps of RAM can have gigabytes, of which the trace touches little. */
#define MEMORY_BUDGET ((size_t)256 << 20)
/* A multiple of any page size. */
#define SPILL_BLOCK ((size_t)1 << 20)

struct open_file {
	int descriptor;
	char *path;
	struct stat status;
	bool loaded[]; /* for each page */
};

/* Of all maps in the process. */
static atomic_size_t memory_copied;

static struct tcs_error *reserve(struct file_map *map, int descriptor, const char *path)
{
	struct open_file *file;
	struct stat status;

	if (fstat(descriptor, &status))
		return tcsi_error_errno(errno, path, "read");
	if (S_ISDIR(status.st_mode))
		return tcsi_error_errno(EISDIR, path, "read");
	if (!S_ISREG(status.st_mode))
		return tcsi_error(TCS_ERROR_IO, "%s: not a regular file; copy the code into one",
				  path);
	if (!status.st_size)
		return tcsi_error(TCS_ERROR_FORMAT, "%s: the file is empty; copy or build it again",
				  path);
	if ((uint64_t)status.st_size > SIZE_MAX / 2)
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "%s: too large to map on this host; use a 64-bit one", path);
	file = calloc(1, sizeof(*file) + (size_t)status.st_size / PAGE + 1);
	if (!file)
		return tcsi_error_memory();
	file->descriptor = descriptor;
	file->status = status;
	file->path = strdup(path);
	if (!file->path || !tcsi_file_map_new(map, (size_t)status.st_size)) {
		free(file->path);
		free(file);
		return tcsi_error_memory();
	}
	map->file = file;
	return NULL;
}

struct tcs_error *tcsi_file_map_open(struct file_map *map, const char *path)
{
	/* Without O_NONBLOCK, opening a FIFO waits for a writer. */
	int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct tcs_error *error;

	if (descriptor < 0)
		return tcsi_error_errno(errno, path, "open");
	error = reserve(map, descriptor, path);
	if (error)
		close(descriptor);
	return error;
}

static bool has_changed(const struct open_file *file)
{
	struct stat now;

	return fstat(file->descriptor, &now) || now.st_size != file->status.st_size ||
	       now.st_mtim.tv_sec != file->status.st_mtim.tv_sec ||
	       now.st_mtim.tv_nsec != file->status.st_mtim.tv_nsec;
}

static struct tcs_error *read_file(const void *data, uint64_t offset, void *bytes, size_t size)
{
	const struct open_file *file = data;
	size_t done = 0;

	for (ssize_t got = 1; got && done < size;) {
		got = pread(file->descriptor, (uint8_t *)bytes + done, size - done,
			    (off_t)(offset + done));
		if (got < 0 && errno != EINTR)
			return tcsi_error_errno(errno, file->path, "read");
		if (got > 0)
			done += (size_t)got;
	}
	if (done == size && !has_changed(file))
		return NULL;
	return tcsi_error(TCS_ERROR_IO,
			  "%s: the file changed while it was in use; let the build or the copy "
			  "finish, then try again",
			  file->path);
}

struct tcs_error *tcsi_file_map_load(struct file_map *map, uint64_t offset, uint64_t size)
{
	struct open_file *file = map->file;
	size_t end;

	if (!file || !size || offset >= map->size)
		return NULL;
	end = (size_t)(offset + MIN(size, map->size - offset) + PAGE - 1) / PAGE;
	for (size_t first = (size_t)offset / PAGE, next; first < end; first = next + 1) {
		struct tcs_error *error;

		for (next = first; next < end && !file->loaded[next];)
			next++;
		if (next == first)
			continue;
		/* Page faults are most of the cost of a large copy. */
		if ((next - first) * PAGE >= HUGE_PAGE)
			madvise(map->bytes, map->size, MADV_HUGEPAGE);
#ifdef MADV_POPULATE_WRITE
		madvise(map->bytes + first * PAGE, (next - first) * PAGE, MADV_POPULATE_WRITE);
#endif
		error = read_file(file, first * PAGE, map->bytes + first * PAGE,
				  MIN(next * PAGE, map->size) - first * PAGE);
		if (error)
			return error;
		memset(file->loaded + first, true, next - first);
	}
	return NULL;
}

void tcsi_file_map_finish(struct file_map *map)
{
	if (!map->file)
		return;
	close(map->file->descriptor);
	free(map->file->path);
	free(map->file);
	map->file = NULL;
}

/* Gives a block's memory back. If the temporary file fails, blocks just stay in memory. */
static bool spill(uint8_t *block, size_t size, int *temporary, off_t *spilled)
{
	off_t offset = *spilled;

	if (!block[0] && memcmp(block, block + 1, size - 1) == 0) {
		madvise(block, size, MADV_DONTNEED);
		return true;
	}
	if (*temporary >= 0 && tcsi_write_waiting(*temporary, block, size))
		tcsi_close_once(temporary);
	if (*temporary < 0)
		return true;
	*spilled += (off_t)size;
	return mmap(block, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE | MAP_FIXED,
		    *temporary, offset) != MAP_FAILED;
}

/* The pages come from a temporary file without a name, which nobody else can change or cut. */
static struct tcs_error *load_and_spill(struct file_map *map, size_t start, size_t end)
{
	int temporary = tcsi_temporary_file();
	struct tcs_error *error = NULL;
	off_t spilled = 0;

	for (size_t at = start - start % SPILL_BLOCK; !error && at < end; at += SPILL_BLOCK) {
		size_t size = MIN(SPILL_BLOCK, map->size - at);

		error = read_file(map->file, at, map->bytes + at, size);
		if (!error && !spill(map->bytes + at, size, &temporary, &spilled))
			error = tcsi_error_memory();
	}
	tcsi_close_once(&temporary);
	return error;
}

struct tcs_error *tcsi_file_map_load_memory(struct file_map *map, uint64_t offset, uint64_t size)
{
	struct tcs_error *error = NULL;

	if (!map->file)
		return NULL;
	if (size <= MEMORY_BUDGET && memory_copied <= MEMORY_BUDGET - size) {
		memory_copied += map->budgeted = (size_t)size;
		error = tcsi_file_map_load(map, offset, size);
	} else {
		error = load_and_spill(map, (size_t)offset, (size_t)(offset + size));
	}
	tcsi_file_map_finish(map);
	return error;
}

struct byte_source tcsi_file_map_source(const struct file_map *map, const char *path)
{
	return map->file ? (struct byte_source){ path, map->size, map->file, read_file }
			 : memory_source(path, map->bytes, map->size);
}

bool tcsi_file_map_new(struct file_map *map, size_t size)
{
	void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (bytes == MAP_FAILED)
		return false;
	*map = (struct file_map){ .bytes = bytes, .size = size };
	return true;
}

void tcsi_file_map_close(struct file_map *map)
{
	tcsi_file_map_finish(map);
	if (map->bytes)
		munmap(map->bytes, map->size);
	memory_copied -= map->budgeted;
	*map = (struct file_map){ 0 };
}
