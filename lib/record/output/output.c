// SPDX-License-Identifier: BSD-3-Clause
#include "record/output/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/output/uplink.h"
#include "util/files.h"

bool tcsi_output_is_stream(const char *path, const struct tcs_uplink *uplink)
{
	struct stat status;

	if (uplink || strcmp(path, "-") == 0 || stat(path, &status) != 0)
		return strcmp(path, "-") == 0;
	if (!S_ISREG(status.st_mode))
		return !S_ISDIR(status.st_mode);
	/* A link such as /dev/stdout may lead to a regular file, and must not be renamed. */
	return (strncmp(path, "/dev/", 5) == 0 || strncmp(path, "/proc/", 6) == 0) &&
	       lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

static struct tcs_error *open_stream(struct output *output)
{
	output->fd = strcmp(output->path, "-") == 0 ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
						    : open(output->path, O_WRONLY | O_CLOEXEC);
	if (output->fd < 0)
		return tcsi_error_errno(errno, output->path, "open it");
	if (isatty(output->fd))
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "the output is a terminal; redirect it, or give -o FILE");
	return NULL;
}

struct tcs_error *tcsi_output_open(struct output *output, struct tcs_uplink *uplink,
				   const char *path, const char *name)
{
	*output = (struct output){ .uplink = uplink,
				   .fd = -1,
				   .stream = !name && tcsi_output_is_stream(path, uplink) };
	if (asprintf(&output->path, "%s%s%s", path, name ? "/" : "", name ? name : "") < 0) {
		output->path = NULL;
		return tcsi_error_memory();
	}
	if (uplink)
		return NULL;
	if (output->stream)
		return open_stream(output);
	for (char *slash = output->path + strlen(path); (slash = strchr(slash, '/')); slash++) {
		*slash = '\0';
		mkdir(output->path, 0700);
		*slash = '/';
	}
	/* Trace shows the addresses and the doings of whatever was traced, so it is private. */
	output->fd =
		open(output->path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	return output->fd < 0 ? tcsi_error_errno(errno, output->path, "create it") : NULL;
}

struct tcs_error *tcsi_output_rewrite(struct output *output, uint64_t offset, const void *bytes,
				      size_t size)
{
	if (output->uplink)
		return tcsi_uplink_write(output->uplink, output->path, offset, bytes, size);
	for (size_t done = 0; done < size;) {
		const char *rest = (const char *)bytes + done;
		ssize_t written = output->stream ? write(output->fd, rest, size - done)
						 : pwrite(output->fd, rest, size - done,
							  (off_t)(offset + done));

		if (written < 0 && errno != EINTR)
			return tcsi_error_errno(errno, output->path, "write");
		done += written < 0 ? 0 : (size_t)written;
	}
	return NULL;
}

struct tcs_error *tcsi_output_append(struct output *output, const void *bytes, size_t size)
{
	output->size += size;
	return size ? tcsi_output_rewrite(output, output->size - size, bytes, size) : NULL;
}

bool tcsi_output_truncate(struct output *output, uint64_t size)
{
	if (output->uplink || output->stream || ftruncate(output->fd, (off_t)size) != 0)
		return false;
	output->size = size;
	return true;
}

struct tcs_error *tcsi_output_close(struct output *output, struct tcs_error *error)
{
	if (!output->path)
		return error;
	if (output->fd >= 0 && close(output->fd) != 0 && !error)
		error = tcsi_error_errno(errno, output->path, "write");
	free(output->path);
	output->path = NULL;
	return error;
}
