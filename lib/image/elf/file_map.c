// SPDX-License-Identifier: BSD-3-Clause
#include "image/elf/file_map.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/error.h"

static struct tcs_error *map_descriptor(struct file_map *map, int descriptor, const char *path)
{
	struct stat status;
	void *bytes;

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
	bytes = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_NORESERVE, descriptor, 0);
	if (bytes == MAP_FAILED)
		return tcsi_error_errno(errno, path, "map");
	*map = (struct file_map){ bytes, (size_t)status.st_size };
	return NULL;
}

struct tcs_error *tcsi_file_map_open(struct file_map *map, const char *path)
{
	/* Without O_NONBLOCK, opening a FIFO waits for a writer. */
	int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct tcs_error *error;

	if (descriptor < 0)
		return tcsi_error_errno(errno, path, "open");
	error = map_descriptor(map, descriptor, path);
	close(descriptor);
	return error;
}

bool tcsi_file_map_new(struct file_map *map, size_t size)
{
	void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (bytes == MAP_FAILED)
		return false;
	*map = (struct file_map){ bytes, size };
	return true;
}

void tcsi_file_map_close(struct file_map *map)
{
	if (map->bytes)
		munmap(map->bytes, map->size);
	*map = (struct file_map){ 0 };
}
