// SPDX-License-Identifier: BSD-3-Clause
/* Tells the kinds of input apart, and adds each to a capture. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "input/capture.h"
#include "input/foreign.h"
#include "input/member_names.h"
#include "input/perf/perf.h"
#include "input/snapshot.h"
#include "input/text_dump.h"
#include "util/files.h"
#include "util/text_sample.h"

/* As for a tar file in the zip file that a CI service makes of its artefacts. */
#define MOST_NESTED_ARCHIVES 2

/* One input on its way in, and what was unpacked to reach it. */
struct arrival {
	struct capture_mark before;
	struct blob *blob; /* or NULL for a directory */
	const char *directory;
	struct extracted archives[MOST_NESTED_ARCHIVES];
	char *names[MOST_NESTED_ARCHIVES];
	size_t depth;
};

/* These four take over the blob. */
static struct tcs_error *add_saved(struct tcs_capture *capture, struct blob *blob)
{
	struct tcs_error *error = tcsi_capture_own_blob(capture, blob);

	return error ? error : tcsi_saved_read(capture, blob);
}

static struct tcs_error *add_recording(struct tcs_capture *capture, struct blob *blob,
				       const char *directory)
{
	struct tcs_error *error = tcsi_capture_own_blob(capture, blob);
	struct recording *recording = NULL;

	if (!error && !ARRAY_RESERVE(&capture->recordings, 1))
		error = tcsi_error_memory();
	if (!error)
		error = tcsi_perf_read(capture, blob, directory, &recording);
	if (!error)
		capture->recordings.items[capture->recordings.count++] = recording;
	return error;
}

static struct tcs_error *add_dump(struct tcs_capture *capture, struct blob *blob)
{
	bool is_text;
	struct tcs_error *error = tcsi_refuse_foreign(blob, &is_text);
	const char *form = NULL;
	struct buffer *buffer;

	if (error) {
		tcsi_blob_free(blob);
		return error;
	}
	if (is_text) {
		error = tcsi_capture_own_blob(capture, blob);
		if (!error)
			error = tcsi_text_dump_read(blob, &blob, &form);
	}
	if (!error)
		error = tcsi_capture_add_buffer(capture, blob->name, blob, &buffer);
	if (!error) {
		buffer->raw = true;
		buffer->text_form = form;
	}
	return error;
}

static struct tcs_error *add_blob(struct tcs_capture *capture, struct blob *blob)
{
	struct byte_source source = tcsi_blob_source(blob);
	size_t blobs = capture->blobs.count;
	struct tcs_error *error;

	if (tcsi_saved_has_magic(blob))
		error = add_saved(capture, blob);
	else if (tcsi_perf_has_magic(blob))
		error = add_recording(capture, blob, NULL);
	else
		return add_dump(capture, blob);
	/* A conversion to UTF-8 leaves the magic as it was. */
	if (error && capture->blobs.count > blobs)
		error = tcsi_first_error(tcsi_refuse_mangled(&source), error);
	return error;
}

static struct tcs_error *add_directory(struct tcs_capture *capture, const char *directory)
{
	struct tcs_error *error;
	struct blob *blob;
	char *path;

	if (!tcsi_perf_is_directory(directory))
		return tcsi_snapshot_read(capture, directory);
	if (asprintf(&path, "%s/data", directory) < 0)
		return tcsi_error_memory();
	error = tcsi_blob_open(path, &blob);
	free(path);
	return error ? error : add_recording(capture, blob, directory);
}

static struct tcs_error *open_input(struct arrival *arrival, const char *path)
{
	struct stat status;

	tcsi_blob_free(arrival->blob);
	arrival->blob = NULL;
	if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
		return tcsi_blob_open(path, &arrival->blob);
	arrival->directory = path;
	return NULL;
}

static struct tcs_error *enter_archive(struct arrival *arrival, struct extracted *archive)
{
	if (arrival->depth == MOST_NESTED_ARCHIVES) {
		tcsi_extracted_remove(archive);
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "%s: archives are nested more than %d deep; unpack them first",
				  arrival->blob->name, MOST_NESTED_ARCHIVES);
	}
	arrival->archives[arrival->depth] = *archive;
	arrival->names[arrival->depth] = strdup(arrival->blob->name);
	return arrival->names[arrival->depth++] ? open_input(arrival, archive->input)
						: tcsi_error_memory();
}

static struct tcs_error *unwrap(struct arrival *arrival)
{
	uint64_t limit = arrival->blob ? tcsi_unpacked_limit(arrival->blob->size) : 0;
	struct tcs_error *error = NULL;

	while (!error && arrival->blob) {
		struct extracted archive;
		struct blob *contents;

		error = tcsi_blob_decompress(arrival->blob, limit, &contents);
		if (error)
			break;
		if (contents) {
			tcsi_blob_free(arrival->blob);
			arrival->blob = contents;
		}
		error = tcsi_archive_extract(arrival->blob, limit, &archive);
		if (error || !archive.folder)
			break;
		error = enter_archive(arrival, &archive);
	}
	return error;
}

/* Makes the new blobs last without their files if those are unpacked, and bounds the descriptors.
 */
static struct tcs_error *store_blobs(struct tcs_capture *capture, const struct arrival *arrival)
{
	struct tcs_error *error = NULL;

	for (size_t i = arrival->before.blobs; !error && i < capture->blobs.count; i++) {
		struct blob *blob = capture->blobs.items[i];

		if (i >= MOST_OPEN_BLOBS && !blob->bytes && (!blob->path || arrival->depth)) {
			if (!capture->store)
				error = tcsi_blob_temporary(blob->name, &capture->store);
			if (!error)
				error = tcsi_blob_move(blob, capture->store);
		}
		/* The inode of a deleted file goes to the next that is made. */
		if (arrival->depth)
			blob->device = blob->inode = 0;
	}
	return error;
}

static bool has_kcore(const struct tcs_capture *capture, const struct capture_mark *since)
{
	return capture->recordings.count > since->recordings &&
	       tcsi_recording_hints(capture->recordings.items[since->recordings])->kcore_directory;
}

/* Their files go at once if they can, since a process that is killed could not remove them. */
static struct tcs_error *leave_archives(struct tcs_capture *capture, struct arrival *arrival,
					struct tcs_error *error)
{
	if (!error && arrival->depth && has_kcore(capture, &arrival->before) &&
	    !ARRAY_RESERVE(&capture->extracted, arrival->depth))
		error = tcsi_error_memory();
	while (arrival->depth) {
		struct extracted *archive = &arrival->archives[--arrival->depth];
		char *name = arrival->names[arrival->depth];

		if (name)
			error = tcsi_name_members(capture, &arrival->before, archive->folder, name,
						  error);
		if (!error && has_kcore(capture, &arrival->before))
			capture->extracted.items[capture->extracted.count++] = *archive;
		else
			tcsi_extracted_remove(archive);
		free(name);
	}
	return error;
}

/* Takes over the arrival's blob. An input that fails is taken back. */
static struct tcs_error *add_input(struct tcs_capture *capture, struct arrival *arrival)
{
	const struct capture_mark *before = &arrival->before;
	struct tcs_error *error = unwrap(arrival);

	arrival->before = (struct capture_mark){
		.buffers = capture->buffers.count,
		.blobs = capture->blobs.count,
		.saved = capture->saved.count,
		.images = capture->images.count,
		.recordings = capture->recordings.count,
		.notes = capture->notes.list.count,
	};
	if (error)
		tcsi_blob_free(arrival->blob);
	else
		error = arrival->blob ? add_blob(capture, arrival->blob)
				      : add_directory(capture, arrival->directory);
	if (!error)
		error = store_blobs(capture, arrival);
	error = leave_archives(capture, arrival, error);
	while (error && capture->saved.count > before->saved)
		tcsi_saved_clear(&capture->saved.items[--capture->saved.count]);
	if (error)
		tcsi_capture_truncate(capture, before->buffers, before->blobs);
	for (size_t i = before->buffers; i < capture->buffers.count; i++)
		capture->buffers.items[i]->input = before->buffers;
	return error;
}

/* False for a pipe or a device, which gives other trace each time. */
static bool identify(const char *path, struct input_identity *identity)
{
	char data[PATH_MAX];
	struct stat status;

	if (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status))
		return false;
	if (S_ISDIR(status.st_mode) && tcsi_perf_is_directory(path) &&
	    (!tcsi_path_format(data, "%s/data", path) || stat(data, &status)))
		return false;
	*identity = (struct input_identity){ status.st_dev, status.st_ino, (uint64_t)status.st_size,
					     (uint64_t)status.st_mtim.tv_sec,
					     (uint64_t)status.st_mtim.tv_nsec };
	return S_ISDIR(status.st_mode) || (S_ISREG(status.st_mode) && status.st_size);
}

struct tcs_error *tcs_capture_add_path(struct tcs_capture *capture, const char *path)
{
	struct arrival arrival = { 0 };
	struct input_identity identity;
	bool identified = identify(path, &identity);
	struct tcs_error *error;

	if (identified && tcsi_table_find(&capture->inputs, &identity)) {
		tcsi_note(&capture->notes, "%s was given more than once, and counts once",
			  strcmp(path, "-") == 0 ? "stdin" : path);
		return NULL;
	}
	error = open_input(&arrival, path);
	if (!error)
		error = add_input(capture, &arrival);
	if (!error && identified && !tcsi_table_get(&capture->inputs, &identity))
		error = tcsi_error_memory();
	return error;
}

struct tcs_error *tcs_capture_add_bytes(struct tcs_capture *capture, const char *name,
					const void *bytes, size_t size)
{
	struct arrival arrival = { 0 };
	struct tcs_error *error = tcsi_blob_from_memory(name, bytes, size, &arrival.blob);

	return error ? error : add_input(capture, &arrival);
}
