// SPDX-License-Identifier: BSD-3-Clause
/* Reads the binaries that a recording has mapped. */
#include "record/output/bundle.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/output/link.h"
#include "record/system/mapped.h"
#include "record/system/system.h"

bool tcsi_is_binary(const char *path)
{
	return (path[0] == '/' && path[1] != '/') || strcmp(path, VDSO_NAME) == 0;
}

/* Whether every user can pass through the folders from `start` on in a path. */
static bool is_reachable_by_all(char *path, size_t start)
{
	bool reachable = true;

	for (char *end = path + start; reachable && (end = strchr(end + 1, '/')); *end = '/') {
		struct stat status;

		*end = '\0';
		reachable = stat(path, &status) == 0 && status.st_mode & S_IXOTH;
	}
	return reachable;
}

mode_t tcsi_mode_of_copy(const char *path)
{
	char full[PATH_MAX];
	struct stat status;
	mode_t others;

	if (strcmp(path, VDSO_NAME) == 0)
		return 0644;
	if (!tcsi_path_format(full, "%s%s", tcsi_sys_root(), path) || stat(full, &status) != 0)
		return PRIVATE_MODE;
	others = is_reachable_by_all(full, strlen(tcsi_sys_root())) ? status.st_mode & S_IRWXO : 0;
	/* The copy may belong to another group, so that gets no more than everybody has. */
	return (status.st_mode & (S_IRWXU | others << 3)) | others;
}

struct tcs_error *tcsi_copy_out(int fd, piece_taker take, void *context, int *number)
{
	uint8_t *bytes = malloc(FRAME_CHUNK);
	struct tcs_error *error = bytes ? NULL : tcsi_error_memory();

	*number = 0;
	for (ssize_t got = 1; got && !error && !*number;) {
		got = read(fd, bytes, FRAME_CHUNK);
		if (got > 0)
			error = take(context, bytes, (size_t)got);
		else if (got < 0 && errno != EINTR)
			*number = errno;
	}
	free(bytes);
	return error;
}

/* Every process of one architecture has the same. Its section headers come last. */
static struct tcs_error *copy_vdso_out(piece_taker take, void *context, int *number)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	size_t size = header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0;
	struct tcs_error *error = NULL;

	*number = size ? 0 : ENOENT;
	for (size_t at = 0; !error && at < size; at += FRAME_CHUNK)
		error = take(context, (const uint8_t *)header + at, MIN(size - at, FRAME_CHUNK));
	return error;
}

struct tcs_error *tcsi_copy_binary_out(const char *path, piece_taker take, void *context,
				       int *number)
{
	struct tcs_error *error = NULL;
	char full[PATH_MAX];
	int fd;

	if (strcmp(path, VDSO_NAME) == 0)
		return copy_vdso_out(take, context, number);
	snprintf(full, sizeof(full), "%s%s", tcsi_sys_root(), path);
	fd = tcsi_open_regular(full);
	if (fd < 0)
		*number = errno;
	else
		error = tcsi_copy_out(fd, take, context, number);
	tcsi_close_once(&fd);
	return error;
}

static struct tcs_error *keep_piece(void *depot, const void *bytes, size_t size)
{
	tcsi_depot_add(depot, bytes, size);
	return NULL;
}

struct tcs_error *tcs_bundle_binaries(const struct tcs_recorder *recorder, const char *folder,
				      tcs_notify_function notify, void *notify_data)
{
	const struct mapped_file *file;
	struct depot depot;

	tcsi_depot_init(&depot, folder, notify, notify_data);
	depot.error = tcsi_bundle_check(folder);
	for (size_t i = 0; recorder && (file = tcsi_recorder_file(recorder, i)); i++) {
		struct tcs_error *error;
		int number;

		if (!tcsi_is_binary(file->path) ||
		    !tcsi_depot_begin(&depot, file->path, &file->id, tcsi_mode_of_copy(file->path)))
			continue;
		error = tcsi_copy_binary_out(file->path, keep_piece, &depot, &number);
		if (error) {
			tcs_error_free(tcsi_depot_close(&depot));
			return error;
		}
		tcsi_depot_end(&depot, number ? strerror(number) : NULL);
	}
	return tcsi_depot_close(&depot);
}
