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

/* What a file that the user named may still unpack to, at each depth of archives. */
struct allowance {
	uint64_t decompressed[MOST_NESTED_ARCHIVES + 1], extracted[MOST_NESTED_ARCHIVES + 1];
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

static struct capture_mark mark_of(const struct tcs_capture *capture)
{
	return (struct capture_mark){
		.buffers = capture->buffers.count,
		.blobs = capture->blobs.count,
		.saved = capture->saved.count,
		.images = capture->images.count,
		.recordings = capture->recordings.count,
		.notes = capture->notes.list.count,
	};
}

/* Makes new blobs last without their files if those are unpacked, and bounds the descriptors. */
static struct tcs_error *store_blobs(struct tcs_capture *capture, size_t first, bool unpacked)
{
	struct tcs_error *error = NULL;

	for (size_t i = first; !error && i < capture->blobs.count; i++) {
		struct blob *blob = capture->blobs.items[i];

		if (i >= MOST_OPEN_BLOBS && !blob->bytes && (!blob->path || unpacked)) {
			if (!capture->store)
				error = tcsi_blob_temporary(blob->name, &capture->store);
			if (!error)
				error = tcsi_blob_move(blob, capture->store);
		}
		/* The inode of a deleted file goes to the next that is made. */
		if (unpacked)
			blob->device = blob->inode = 0;
	}
	return error;
}

/* Takes over the blob, which is NULL for a directory. */
static struct tcs_error *add_one(struct tcs_capture *capture, struct blob *blob,
				 const char *directory, bool unpacked)
{
	struct capture_mark before = mark_of(capture);
	struct tcs_error *error =
		blob ? add_blob(capture, blob) : add_directory(capture, directory);

	for (size_t i = before.buffers; i < capture->buffers.count; i++)
		capture->buffers.items[i]->input = before.buffers;
	return error ? error : store_blobs(capture, before.blobs, unpacked);
}

/* Its files go at once if they can, since a process that is killed could not remove them. */
static struct tcs_error *leave_archive(struct tcs_capture *capture, struct extracted *archive,
				       size_t first_recording, struct tcs_error *error)
{
	bool has_kcore = false;

	for (size_t i = first_recording; !error && i < capture->recordings.count; i++)
		has_kcore |=
			tcsi_recording_hints(capture->recordings.items[i])->kcore_directory != NULL;
	if (has_kcore && ARRAY_PUSH(&capture->extracted, *archive))
		return NULL;
	tcsi_extracted_remove(archive);
	return has_kcore ? tcsi_error_memory() : error;
}

/* `blob` gets NULL for a directory. */
static struct tcs_error *open_input(const char *path, struct blob **blob)
{
	struct stat status;

	*blob = NULL;
	if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
		return tcsi_blob_open(path, blob);
	return NULL;
}

static struct tcs_error *add_packed(struct tcs_capture *capture, struct blob *blob,
				    struct allowance *allowance, size_t depth);

/* NOLINTNEXTLINE(misc-no-recursion): only as deep as MOST_NESTED_ARCHIVES. */
static struct tcs_error *add_members(struct tcs_capture *capture, const char *name,
				     struct extracted *archive, struct allowance *allowance,
				     size_t depth)
{
	struct capture_mark before = mark_of(capture);
	struct tcs_error *error = NULL;

	if (depth > MOST_NESTED_ARCHIVES)
		error = tcsi_error(TCS_ERROR_UNSUPPORTED,
				   "%s: archives are nested more than %d deep; unpack them first",
				   name, MOST_NESTED_ARCHIVES);
	for (size_t i = 0; !error && i < archive->inputs.count; i++) {
		const char *path = archive->inputs.items[i];
		struct blob *blob;

		error = open_input(path, &blob);
		if (!error)
			error = blob ? add_packed(capture, blob, allowance, depth)
				     : add_one(capture, NULL, path, true);
	}
	if (archive->folder)
		error = tcsi_name_members(capture, &before, archive->folder, name, error);
	if (!error && depth == 1 && capture->blobs.count == before.blobs)
		error = tcsi_error(TCS_ERROR_FORMAT,
				   "%s: the archive holds no recording, snapshot or dump; put the "
				   "trace itself in it, not a link",
				   name);
	return leave_archive(capture, archive, before.recordings, error);
}

/* Takes over the blob, which lies in `depth` archives, and may be compressed or one itself. */
/* NOLINTNEXTLINE(misc-no-recursion): likewise. */
static struct tcs_error *add_packed(struct tcs_capture *capture, struct blob *blob,
				    struct allowance *allowance, size_t depth)
{
	struct extracted archive;
	struct blob *contents;
	struct tcs_error *error =
		tcsi_blob_decompress(blob, allowance->decompressed[depth], &contents);
	bool is_archive = false;

	if (contents) {
		allowance->decompressed[depth] -= contents->size;
		tcsi_blob_free(blob);
		blob = contents;
	}
	if (!error)
		error = tcsi_archive_extract(blob, allowance->extracted[depth], &archive,
					     &is_archive);
	if (!error && is_archive) {
		allowance->extracted[depth] -= archive.size;
		error = add_members(capture, blob->name, &archive, allowance, depth + 1);
	} else if (!error && (!depth || !tcsi_is_bystander(blob))) {
		return add_one(capture, blob, NULL, depth > 0);
	}
	tcsi_blob_free(blob);
	return error;
}

/* Takes over the blob, which is NULL for a directory. An input that fails is taken back whole. */
static struct tcs_error *add_input(struct tcs_capture *capture, struct blob *blob,
				   const char *directory)
{
	struct capture_mark before = mark_of(capture);
	struct allowance allowance;
	struct tcs_error *error;

	for (size_t depth = 0; blob && depth <= MOST_NESTED_ARCHIVES; depth++)
		allowance.decompressed[depth] = allowance.extracted[depth] =
			tcsi_unpacked_limit(blob->size);
	error = blob ? add_packed(capture, blob, &allowance, 0)
		     : add_one(capture, NULL, directory, false);
	while (error && capture->saved.count > before.saved)
		tcsi_saved_clear(&capture->saved.items[--capture->saved.count]);
	while (error && capture->recordings.count > before.recordings)
		tcsi_recording_free(capture->recordings.items[--capture->recordings.count]);
	if (error)
		tcsi_capture_truncate(capture, before.buffers, before.blobs);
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
	struct input_identity identity;
	bool identified = identify(path, &identity);
	struct tcs_error *error;
	struct blob *blob;

	if (identified && tcsi_table_find(&capture->inputs, &identity)) {
		tcsi_note(&capture->notes, "%s was given more than once, and counts once",
			  strcmp(path, "-") == 0 ? "stdin" : path);
		return NULL;
	}
	error = open_input(path, &blob);
	if (!error)
		error = add_input(capture, blob, path);
	if (!error && identified && !tcsi_table_get(&capture->inputs, &identity))
		error = tcsi_error_memory();
	return error;
}

struct tcs_error *tcs_capture_add_bytes(struct tcs_capture *capture, const char *name,
					const void *bytes, size_t size)
{
	struct blob *blob;
	struct tcs_error *error = tcsi_blob_from_memory(name, bytes, size, &blob);

	return error ? error : add_input(capture, blob, NULL);
}
