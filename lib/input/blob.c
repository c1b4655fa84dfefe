// SPDX-License-Identifier: BSD-3-Clause
#include "input/blob.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/array.h"
#include "util/error.h"
#include "util/files.h"
#include "util/temporary.h"

#define COPY_SIZE 65536

/* Takes over fd, even when it fails. */
static struct tcs_error *blob_new(const char *name, int fd, uint64_t size, struct blob **result)
{
	struct blob *blob = calloc(1, sizeof(*blob));
	char *copy = strdup(name);

	if (!blob || !copy) {
		free(blob);
		free(copy);
		if (fd >= 0)
			close(fd);
		return tcsi_error_memory();
	}
	*blob = (struct blob){ .name = copy, .fd = fd, .size = size };
	*result = blob;
	return NULL;
}

struct tcs_error *tcsi_blob_from_memory(const char *name, const void *bytes, size_t size,
					struct blob **blob)
{
	struct tcs_error *error = blob_new(name, -1, size, blob);

	if (!error)
		(*blob)->bytes = bytes;
	return error;
}

struct tcs_error *tcsi_blob_temporary(const char *name, struct blob **blob)
{
	int fd = tcsi_temporary_file();

	return fd < 0 ? tcsi_temporary_error(name) : blob_new(name, fd, 0, blob);
}

struct tcs_error *tcsi_blob_append(struct blob *blob, const void *bytes, size_t size)
{
	errno = tcsi_write_waiting(blob->fd, bytes, size);
	if (errno)
		return tcsi_temporary_error(blob->name);
	blob->size += size;
	return NULL;
}

static struct tcs_error *append_fd(struct blob *blob, int fd, const char *path)
{
	uint8_t *bytes = malloc(COPY_SIZE);
	struct tcs_error *error = bytes ? NULL : tcsi_error_memory();

	while (!error) {
		ssize_t size = read(fd, bytes, COPY_SIZE);

		if (size == 0)
			break;
		if (size > 0)
			error = tcsi_blob_append(blob, bytes, (size_t)size);
		else if (errno != EINTR)
			error = tcsi_error_errno(errno, path, "read");
	}
	free(bytes);
	return error;
}

struct tcs_error *tcsi_blob_append_file(struct blob *blob, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct tcs_error *error;

	if (fd < 0)
		return tcsi_error_errno(errno, path, "open");
	error = append_fd(blob, fd, path);
	close(fd);
	return error;
}

static struct tcs_error *spool(const char *name, int fd, struct blob **result)
{
	struct blob *blob = NULL;
	struct tcs_error *error = tcsi_blob_temporary(name, &blob);

	if (!blob)
		return error;
	error = append_fd(blob, fd, name);
	if (error)
		tcsi_blob_free(blob);
	else
		*result = blob;
	return error;
}

/* Takes over fd, even when it fails. */
static struct tcs_error *file_blob(const char *name, const char *path, int fd,
				   const struct stat *status, struct blob **blob)
{
	struct tcs_error *error = blob_new(name, fd, (uint64_t)status->st_size, blob);

	if (error)
		return error;
	(*blob)->path = path ? realpath(path, NULL) : NULL;
	(*blob)->device = status->st_dev;
	(*blob)->inode = status->st_ino;
	return NULL;
}

struct tcs_error *tcsi_blob_open(const char *path, struct blob **blob)
{
	bool standard = strcmp(path, "-") == 0;
	const char *name = standard ? "stdin" : path;
	int fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
			  : open(path, O_RDONLY | O_CLOEXEC);
	struct tcs_error *error;
	struct stat status;

	if (fd < 0)
		return tcsi_error_errno(errno, name, "open");
	if (fstat(fd, &status) != 0)
		error = tcsi_error_errno(errno, name, "read");
	else if (isatty(fd))
		error = tcsi_error(TCS_ERROR_IO,
				   "%s: this is a terminal; name a file or use a pipe", name);
	/* Files in /proc and /sys say that their size is 0. */
	else if (S_ISREG(status.st_mode) && status.st_size && lseek(fd, 0, SEEK_CUR) == 0)
		return file_blob(name, standard ? NULL : path, fd, &status, blob);
	else
		error = spool(name, fd, blob);
	close(fd);
	return error;
}

void tcsi_blob_close(struct blob *blob)
{
	if (blob->path)
		tcsi_close_once(&blob->fd);
}

struct tcs_error *tcsi_blob_move(struct blob *blob, struct blob *store)
{
	uint64_t offset = store->size;
	/* An earlier move may have failed within a write. */
	struct tcs_error *error = lseek(store->fd, (off_t)offset, SEEK_SET) < 0
					  ? tcsi_temporary_error(blob->name)
					  : tcsi_blob_append_part(store, blob, 0, blob->size);

	if (error)
		return error;
	tcsi_close_once(&blob->fd);
	free(blob->path);
	blob->path = NULL;
	blob->store = store;
	blob->store_offset = offset;
	return NULL;
}

void tcsi_blob_free(struct blob *blob)
{
	if (!blob)
		return;
	if (blob->fd >= 0)
		close(blob->fd);
	free(blob->path);
	free(blob->name);
	free(blob);
}

static struct tcs_error *ends_early(const struct blob *blob, uint64_t offset)
{
	return tcsi_error(TCS_ERROR_IO,
			  "%s: the file ends at offset %" PRIu64
			  ", earlier than it should; let it be written in full, then try again",
			  blob->name, offset);
}

static struct tcs_error *read_fd(const struct blob *blob, int fd, uint64_t offset, void *bytes,
				 size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got =
			pread(fd, (uint8_t *)bytes + done, size - done, (off_t)(offset + done));

		if (got == 0)
			return ends_early(blob, offset + done);
		if (got < 0 && errno != EINTR)
			return tcsi_error_errno(errno, blob->name, "read");
		if (got > 0)
			done += (size_t)got;
	}
	return NULL;
}

static struct tcs_error *read_closed(const struct blob *blob, uint64_t offset, void *bytes,
				     size_t size)
{
	int fd = tcsi_open_regular(blob->path);
	struct tcs_error *error;
	struct stat status;

	if (fd < 0)
		return tcsi_error_errno(errno, blob->name, "open");
	if (fstat(fd, &status) || status.st_dev != blob->device || status.st_ino != blob->inode)
		error = tcsi_error(TCS_ERROR_IO,
				   "%s: the file was replaced while it was in use; try again",
				   blob->name);
	else
		error = read_fd(blob, fd, offset, bytes, size);
	close(fd);
	return error;
}

struct tcs_error *tcsi_blob_read(const struct blob *blob, uint64_t offset, void *bytes, size_t size)
{
	/* A piece that marks a loss has no bytes, and its offset may be one that a stream has
	 * dropped. */
	if (!size)
		return NULL;
	if (offset < blob->dropped || offset > blob->size || size > blob->size - offset)
		return ends_early(blob, blob->size);
	if (blob->fd >= 0)
		return read_fd(blob, blob->fd, offset, bytes, size);
	if (blob->store)
		return read_fd(blob, blob->store->fd, blob->store_offset + offset, bytes, size);
	if (blob->path)
		return read_closed(blob, offset, bytes, size);
	memcpy(bytes, blob->bytes + (offset - blob->dropped), size);
	return NULL;
}

static struct tcs_error *read_source(const void *blob, uint64_t offset, void *bytes, size_t size)
{
	return tcsi_blob_read(blob, offset, bytes, size);
}

struct byte_source tcsi_blob_source(const struct blob *blob)
{
	return (struct byte_source){ blob->name, blob->size, blob, read_source };
}

struct tcs_error *tcsi_blob_append_part(struct blob *blob, const struct blob *from, uint64_t offset,
					uint64_t size)
{
	uint8_t *bytes = malloc(COPY_SIZE);
	struct tcs_error *error = bytes ? NULL : tcsi_error_memory();

	for (uint64_t done = 0; !error && done < size; done += COPY_SIZE) {
		size_t part = (size_t)MIN(size - done, COPY_SIZE);

		error = tcsi_blob_read(from, offset + done, bytes, part);
		if (!error)
			error = tcsi_blob_append(blob, bytes, part);
	}
	free(bytes);
	return error;
}
