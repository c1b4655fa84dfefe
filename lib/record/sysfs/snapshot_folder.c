// SPDX-License-Identifier: BSD-3-Clause
#include "record/sysfs/snapshot_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/board/names.h"
#include "record/output/uplink.h"
#include "util/coresight.h"
#include "util/files.h"

#define DEFAULT_PATH "trace.snapshot"
#define PARTIAL_TRACE SNAPSHOT_TRACE ".part"
#define CHUNK_SIZE 65536

static const char *member(const struct snapshot_folder *folder, const char *name,
			  char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/%s", folder->path, name);
	return path;
}

static struct tcs_error *name_folder(struct snapshot_folder *folder,
				     const struct tcs_record_settings *settings)
{
	const char *path = settings->output ? settings->output : DEFAULT_PATH;

	*folder = (struct snapshot_folder){ .path = path, .uplink = settings->uplink };
	if (strlen(path) > PATH_MAX - BOARD_NAME_SIZE)
		return tcsi_error_errno(ENAMETOOLONG, path, "create it");
	if (tcsi_output_is_stream(path, folder->uplink))
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "%s: a snapshot is a folder, not a stream; name one with -o",
				  path);
	return NULL;
}

struct tcs_error *tcsi_snapshot_plan(struct snapshot_folder *folder,
				     const struct tcs_record_settings *settings)
{
	struct tcs_error *error = name_folder(folder, settings);

	return error || folder->uplink ? error : tcsi_output_may_replace(folder->path);
}

struct tcs_error *tcsi_snapshot_create(struct snapshot_folder *folder)
{
	struct tcs_error *error;

	if (folder->uplink)
		return NULL;
	error = tcsi_backup_make(&folder->backup, folder->path);
	if (error)
		return error;
	folder->created = mkdir(folder->path, 0700) == 0;
	return folder->created ? NULL : tcsi_error_errno(errno, folder->path, "create it");
}

struct tcs_error *tcsi_snapshot_reopen(struct snapshot_folder *folder,
				       const struct tcs_record_settings *settings)
{
	struct tcs_error *error = name_folder(folder, settings);
	char trace[PATH_MAX];

	if (error || folder->uplink)
		return error;
	if (access(member(folder, SNAPSHOT_TRACE, trace), F_OK) == 0)
		return tcsi_error(TCS_ERROR_IO,
				  "%s: exists already; name the folder that the panic cut short, "
				  "or a new one, with -o",
				  trace);
	folder->created = mkdir(folder->path, 0700) == 0;
	if (!folder->created && errno != EEXIST)
		return tcsi_error_errno(errno, folder->path, "create it");
	return NULL;
}

void tcsi_snapshot_abandon(struct snapshot_folder *folder, const struct tcs_recorder *recorder)
{
	char path[PATH_MAX];
	int length = folder->path ? trimmed_length(folder->path) : 0;

	/* The workstation removes only what this run has made. */
	if (folder->uplink) {
		member(folder, SNAPSHOT_TRACE, path);
		tcs_error_free(tcsi_uplink_remove(folder->uplink, path));
		snprintf(path, sizeof(path), "%.*s", length, folder->path);
		tcs_error_free(tcsi_uplink_remove(folder->uplink, path));
	}
	if (folder->created)
		tcsi_output_remove(folder->path);
	tcsi_notify_error(recorder, tcsi_backup_restore(&folder->backup, folder->path));
}

struct tcs_error *tcsi_snapshot_write(struct snapshot_folder *folder, const char *name,
				      const void *bytes, size_t size)
{
	struct output output;
	struct tcs_error *error = tcsi_output_open(&output, folder->uplink, folder->path, name);

	folder->file_bytes += size;
	return tcsi_output_close(&output, error ? error : tcsi_output_append(&output, bytes, size));
}

static void sync_entry(int folder, const char *name)
{
	int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);

	if (fd >= 0) {
		fsync(fd);
		close(fd);
	}
}

/* With the entries . and .., this makes the names last too. */
static void sync_entries(const char *path)
{
	DIR *entries = opendir(path);

	if (!entries)
		return;
	for (const struct dirent *entry; (entry = readdir(entries));)
		sync_entry(dirfd(entries), entry->d_name);
	closedir(entries);
}

void tcsi_snapshot_sync(const struct snapshot_folder *folder)
{
	char path[PATH_MAX];

	if (folder->uplink)
		return;
	sync_entries(member(folder, "kcore_dir", path));
	sync_entries(folder->path);
}

/* A sink's reads are short at any offset. Returns -1 on failure. */
static ssize_t read_chunk(int fd, char *chunk)
{
	size_t filled = 0;

	while (filled < CHUNK_SIZE) {
		ssize_t length = read(fd, chunk + filled, CHUNK_SIZE - filled);

		if (length == 0)
			break;
		if (length < 0 && errno != EINTR)
			return -1;
		filled += (size_t)MAX(length, 0);
	}
	return (ssize_t)filled;
}

/* An ETBv1.0 gives all its memory, with zeros where no trace came. No frame is all zeros. */
static size_t without_empty_frames(const char *chunk, size_t size)
{
	size_t used = size;

	while (used && !chunk[used - 1])
		used--;
	return MIN(size, (used + FRAME_SIZE - 1) / FRAME_SIZE * FRAME_SIZE);
}

/* A file is opened only for its first bytes, so nothing is left of an empty source. */
static struct tcs_error *copy(struct snapshot_folder *folder, const char *name, int fd,
			      const char *source, bool frames, uint64_t *size)
{
	char *chunk = malloc(CHUNK_SIZE);
	struct tcs_error *error = chunk ? NULL : tcsi_error_memory();
	struct output output = { 0 };
	ssize_t length = 0;

	*size = 0;
	for (uint64_t offset = 0; !error && (length = read_chunk(fd, chunk)) > 0;
	     offset += (uint64_t)length) {
		size_t used = frames ? without_empty_frames(chunk, (size_t)length) : (size_t)length;

		if (!used)
			continue;
		if (frames && !offset && used >= FRAME_SIZE)
			folder->wrapped = memcmp(chunk, BARRIER_FRAME, FRAME_SIZE) == 0;
		if (frames)
			tcsi_watch_trace(&folder->watch, (const uint8_t *)chunk, used, true);
		if (!output.path)
			error = tcsi_output_open(&output, folder->uplink, folder->path, name);
		if (!error)
			error = tcsi_output_rewrite(&output, offset, chunk, used);
		*size = offset + used;
	}
	if (length < 0)
		error = tcsi_error_errno(errno, source, "read it");
	close(fd);
	free(chunk);
	folder->file_bytes += *size;
	return tcsi_output_close(&output, error);
}

struct tcs_error *tcsi_snapshot_copy(struct snapshot_folder *folder, const char *name, int fd,
				     const char *source)
{
	uint64_t size;

	return copy(folder, name, fd, source, false, &size);
}

struct tcs_error *tcsi_snapshot_copy_trace(struct snapshot_folder *folder, int fd, const char *sink)
{
	char partial[PATH_MAX], whole[PATH_MAX];
	uint64_t size;
	struct tcs_error *error = copy(folder, folder->uplink ? SNAPSHOT_TRACE : PARTIAL_TRACE, fd,
				       sink, true, &size);

	member(folder, PARTIAL_TRACE, partial);
	if (!error && size && !folder->uplink &&
	    rename(partial, member(folder, SNAPSHOT_TRACE, whole)) != 0)
		error = tcsi_error_errno(errno, whole, "write");
	if (error && !folder->uplink)
		unlink(partial);
	folder->trace_bytes = error ? 0 : size;
	return error;
}

void tcsi_snapshot_report(const struct snapshot_folder *folder, struct tcs_recorder *recorder)
{
	char path[PATH_MAX];
	bool raw = !folder->uplink && access(member(folder, "snapshot.ini", path), F_OK) != 0;
	bool kernel = recorder_has(recorder, TCS_RECORD_KERNEL | TCS_RECORD_CRASH_DUMP);
	bool symbols = kernel && !raw;

	recorder->result.trace_bytes = folder->trace_bytes;
	recorder->result.file_bytes = folder->file_bytes;
	recorder->result.truncated_runs = folder->wrapped;
	recorder->result.runs = recorder->result.files = 1;
	tcsi_notify(recorder, false, "wrote %s of trace; see it with: csreport %s%s --elf %s%s%s%s",
		    SIZE_TEXT(folder->trace_bytes), folder->path, raw ? "/" SNAPSHOT_TRACE : "",
		    kernel ? "vmlinux" : "PROGRAM", symbols ? " --kallsyms " : "",
		    symbols ? folder->path : "", symbols ? "/kallsyms" : "");
}
