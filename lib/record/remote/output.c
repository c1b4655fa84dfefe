// SPDX-License-Identifier: BSD-3-Clause
#include "record/remote/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/output/beneath.h"
#include "record/output/link.h"

/* Room for the suffixes that this file adds. */
#define LONGEST_PATH (PATH_MAX - 32)

struct tcs_error *tcsi_remote_output_init(struct remote_output *output, const char *name,
					  bool adding)
{
	size_t length = name ? strlen(name) : 0;
	char copy[PATH_MAX];

	*output = (struct remote_output){ .adding = adding, .fd = -1 };
	if (!name)
		return NULL;
	if (!length || length > LONGEST_PATH)
		return tcsi_error(TCS_ERROR_ARGUMENT, "the output's name is empty or too long");
	output->name = strndup(name, (size_t)trimmed_length(name));
	if (!output->name)
		return tcsi_error_memory();
	output->is_stream = strcmp(name, "-") == 0;
	if (output->is_stream)
		return isatty(STDOUT_FILENO)
			       ? tcsi_error(TCS_ERROR_ARGUMENT,
					    "trace is not for a terminal; redirect it, "
					    "or name a file with -o")
			       : NULL;
	if (tcsi_output_is_stream(name, NULL) || (adding && access(name, W_OK | X_OK) == 0))
		return NULL;
	snprintf(copy, sizeof(copy), "%s", output->name);
	return access(dirname(copy), W_OK | X_OK) ? tcsi_error_errno(errno, name, "create")
						  : tcsi_output_may_replace(output->name);
}

static struct tcs_error *close_file(struct remote_output *output)
{
	const char *path = output->open_path;
	int fd = output->fd;

	output->fd = -1;
	output->open_path = NULL;
	return fd >= 0 && close(fd) ? tcsi_error_errno(errno, path, "write") : NULL;
}

struct tcs_error *tcsi_remote_output_close(struct remote_output *output)
{
	struct tcs_error *error = close_file(output);

	for (size_t i = 0; i < output->made.count; i++)
		free(output->made.items[i].path);
	free(output->made.items);
	free(output->name);
	return error;
}

void tcsi_remote_output_commit(struct remote_output *output, tcs_notify_function notify,
			       void *notify_data)
{
	for (size_t i = 0; i < output->made.count; i++)
		tcsi_backup_commit(&output->made.items[i].backup, output->made.items[i].path,
				   notify, notify_data);
}

/* What follows the output's name and its number: nothing, or a path in that folder. */
static const char *inner_part(const struct remote_output *output, const char *path)
{
	path += strlen(output->name);
	if (*path == '.' && strspn(path + 1, "0123456789"))
		path += 1 + strspn(path + 1, "0123456789");
	while (path[0] == '/' && path[1] == '/')
		path++;
	return path;
}

bool tcsi_remote_output_allows(const struct remote_output *output, const char *path)
{
	if (!output->name || strncmp(path, output->name, strlen(output->name)) != 0 ||
	    strlen(path) > LONGEST_PATH)
		return false;
	if (output->is_stream)
		return !path[1];
	path = inner_part(output, path);
	return !*path || tcsi_path_descends(path);
}

static struct made *find_made(const struct remote_output *output, const char *path)
{
	for (size_t i = output->made.count; i--;)
		if (strcmp(output->made.items[i].path, path) == 0)
			return &output->made.items[i];
	return NULL;
}

static struct made *add_made(struct remote_output *output, const char *path)
{
	char *copy = strdup(path);

	if (copy && ARRAY_PUSH(&output->made, (struct made){ .path = copy }))
		return &output->made.items[output->made.count - 1];
	free(copy);
	return NULL;
}

/* The output itself, or one of its numbered ones. */
static struct tcs_error *prepare_top(struct remote_output *output, const char *top, bool is_folder)
{
	struct tcs_error *error = NULL;
	struct backup backup = { 0 };
	struct made *made;

	if (find_made(output, top) || tcsi_output_is_stream(top, NULL))
		return NULL;
	if (!output->adding || !is_folder)
		error = tcsi_backup_make(&backup, top);
	if (error)
		return error;
	if (is_folder && mkdir(top, 0700))
		return errno == EEXIST ? NULL : tcsi_error_errno(errno, top, "create");
	made = add_made(output, top);
	if (!made)
		return tcsi_error_memory();
	made->backup = backup;
	return NULL;
}

static struct tcs_error *open_file(struct remote_output *output, const char *path)
{
	const char *inner = inner_part(output, path);
	struct tcs_error *error = close_file(output);
	int flags = O_WRONLY | O_CREAT | O_CLOEXEC, folder = -1;
	const struct made *made;
	char top[PATH_MAX];

	snprintf(top, sizeof(top), "%.*s", (int)(inner - path), path);
	if (!error)
		error = prepare_top(output, top, *inner);
	if (error)
		return error;
	made = find_made(output, path);
	if (!*inner)
		output->fd = open(path, flags, 0600);
	else if ((folder = tcsi_folder_beneath(top, inner, 0700)) >= 0)
		output->fd = openat(folder, strrchr(inner, '/') + 1,
				    flags | (made ? O_NOFOLLOW : O_EXCL), 0600);
	if (output->fd < 0)
		error = tcsi_error_errno(errno, path, "create");
	else if (made || (made = add_made(output, path)))
		output->open_path = made->path;
	else
		error = tcsi_error_memory();
	tcsi_close_once(&folder);
	if (error)
		tcsi_close_once(&output->fd);
	return error;
}

struct tcs_error *tcsi_remote_output_write(struct remote_output *output, const char *path,
					   uint64_t offset, const void *bytes, size_t size)
{
	int number;

	if (output->is_stream) {
		path = "standard output";
	} else {
		struct tcs_error *error = NULL;

		if (output->fd < 0 || strcmp(path, output->open_path) != 0)
			error = open_file(output, path);
		if (error)
			return error;
		if (lseek(output->fd, (off_t)offset, SEEK_SET) < 0)
			return tcsi_error(TCS_ERROR_IO,
					  "%s: cannot seek: %s; for a pipe, give -o -", path,
					  strerror(errno));
	}
	output->used = true;
	number = tcsi_write_waiting(output->is_stream ? STDOUT_FILENO : output->fd, bytes, size);
	return number ? tcsi_error_errno(number, path, "write") : NULL;
}

/* Only the files that the board sent. */
static void remove_contents(struct remote_output *output, const char *folder)
{
	size_t length = strlen(folder);

	for (size_t i = output->made.count; i--;) {
		char *path = output->made.items[i].path;

		if (strncmp(path, folder, length) != 0 || path[length] != '/')
			continue;
		/* With the folders on its way, once they are empty. */
		while (path[length] && remove(path) == 0)
			*strrchr(path, '/') = '\0';
		free(path);
		output->made.items[i] = output->made.items[--output->made.count];
	}
}

struct tcs_error *tcsi_remote_output_remove(struct remote_output *output, const char *path)
{
	struct tcs_error *error;
	struct made *made;

	if (!find_made(output, path) || tcsi_output_is_stream(path, NULL))
		return NULL;
	error = close_file(output);
	remove_contents(output, path);
	remove(path);
	made = find_made(output, path);
	error = tcsi_first_error(error, tcsi_backup_restore(&made->backup, path));
	free(made->path);
	*made = output->made.items[--output->made.count];
	return error;
}
