// SPDX-License-Identifier: BSD-3-Clause
#include "input/capture.h"

#include <inttypes.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "input/foreign.h"
#include "input/perf/perf.h"
#include "input/snapshot.h"
#include "input/text_dump.h"

#define LAST_FRAME_OFFSET 15

struct tcs_error *tcs_capture_new(struct tcs_capture **result)
{
	struct tcs_capture *capture = calloc(1, sizeof(*capture));
	struct tcs_error *error;

	*result = NULL;
	if (!capture)
		return tcsi_error_memory();
	capture->raw_unit.cpu = -1;
	error = tcsi_config_of_core("cortex-a53", &capture->raw_unit.config);
	if (!error)
		error = tcsi_finder_new(&capture->finder);
	if (error)
		free(capture);
	else
		*result = capture;
	return error;
}

static void buffer_free(struct buffer *buffer)
{
	if (!buffer)
		return;
	for (size_t i = 0; i < buffer->units.count; i++)
		free(buffer->units.items[i].memory.list.items);
	free(buffer->units.items);
	free(buffer->fragments.items);
	free(buffer->name);
	free(buffer);
}

/* Drops all but the first few of each. */
static void truncate_trace(struct tcs_capture *capture, size_t buffers, size_t blobs)
{
	while (capture->buffers.count > buffers)
		buffer_free(capture->buffers.items[--capture->buffers.count]);
	while (capture->blobs.count > blobs)
		tcsi_blob_free(capture->blobs.items[--capture->blobs.count]);
}

void tcs_capture_clear_trace(struct tcs_capture *capture)
{
	truncate_trace(capture, 0, 0);
	while (capture->saved.count)
		tcsi_saved_clear(&capture->saved.items[--capture->saved.count]);
	tcsi_strings_clear(&capture->descriptions);
	tcsi_notes_clear(&capture->notes);
}

void tcs_capture_free(struct tcs_capture *capture)
{
	if (!capture)
		return;
	tcs_capture_clear_trace(capture);
	for (size_t i = 0; i < capture->images.count; i++)
		tcsi_image_free(capture->images.items[i]);
	free(capture->images.items);
	for (size_t i = 0; i < capture->given.count; i++)
		free(capture->given.items[i].path);
	free(capture->given.items);
	tcsi_finder_free(capture->finder);
	for (size_t i = 0; i < capture->recordings.count; i++)
		tcsi_recording_free(capture->recordings.items[i]);
	free(capture->recordings.items);
	tcsi_strings_clear(&capture->pins);
	tcsi_string_set_clear(&capture->labels);
	tcsi_string_set_clear(&capture->saved_texts);
	free(capture->saved.items);
	free(capture->buffers.items);
	free(capture->blobs.items);
	free(capture);
}

struct tcs_error *tcsi_capture_own_blob(struct tcs_capture *capture, struct blob *blob)
{
	if (ARRAY_PUSH(&capture->blobs, blob))
		return NULL;
	tcsi_blob_free(blob);
	return tcsi_error_memory();
}

struct tcs_error *tcsi_capture_new_buffer(struct tcs_capture *capture, const char *name,
					  const struct blob *blob, struct buffer **result)
{
	struct buffer *buffer = calloc(1, sizeof(*buffer));

	if (!buffer)
		return tcsi_error_memory();
	buffer->name = strdup(name);
	buffer->blob = blob;
	if (!buffer->name || !ARRAY_PUSH(&capture->buffers, buffer)) {
		buffer_free(buffer);
		return tcsi_error_memory();
	}
	*result = buffer;
	return NULL;
}

struct tcs_error *tcsi_capture_add_buffer(struct tcs_capture *capture, const char *name,
					  struct blob *blob, struct buffer **buffer)
{
	struct fragment whole = { .size = blob->size, .to = TIME_LATEST, .tid = -1 };
	struct tcs_error *error = tcsi_capture_own_blob(capture, blob);

	if (!error)
		error = tcsi_capture_new_buffer(capture, name, blob, buffer);
	if (!error && !ARRAY_PUSH(&(*buffer)->fragments, whole))
		error = tcsi_error_memory();
	return error;
}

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
	if (tcsi_saved_has_magic(blob))
		return add_saved(capture, blob);
	return tcsi_perf_has_magic(blob) ? add_recording(capture, blob, NULL)
					 : add_dump(capture, blob);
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

/* Takes back an input that failed, or marks its buffers as one input's. */
static struct tcs_error *end_input(struct tcs_capture *capture, size_t buffers, size_t blobs,
				   struct tcs_error *error)
{
	if (error)
		truncate_trace(capture, buffers, blobs);
	for (size_t i = buffers; i < capture->buffers.count; i++)
		capture->buffers.items[i]->input = buffers;
	return error;
}

struct tcs_error *tcs_capture_add_path(struct tcs_capture *capture, const char *path)
{
	size_t buffers = capture->buffers.count, blobs = capture->blobs.count;
	struct tcs_error *error;
	struct stat status;
	struct blob *blob;

	if (strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
		error = add_directory(capture, path);
	} else {
		error = tcsi_blob_open(path, &blob);
		if (!error)
			error = add_blob(capture, blob);
	}
	return end_input(capture, buffers, blobs, error);
}

struct tcs_error *tcs_capture_add_bytes(struct tcs_capture *capture, const char *name,
					const void *bytes, size_t size)
{
	size_t buffers = capture->buffers.count, blobs = capture->blobs.count;
	struct blob *blob;
	struct tcs_error *error = tcsi_blob_from_memory(name, bytes, size, &blob);

	if (!error)
		error = add_blob(capture, blob);
	return end_input(capture, buffers, blobs, error);
}

struct tcs_error *tcsi_capture_remember(struct tcs_capture *capture, const char *path)
{
	return tcsi_strings_add(&capture->descriptions, path) ? NULL : tcsi_error_memory();
}

/* By descriptor where there is one, which also covers standard input. */
static bool is_same_file(const struct stat *wanted, int fd, const char *path)
{
	struct stat status;

	return (fd >= 0 ? fstat(fd, &status) : stat(path, &status)) == 0 &&
	       status.st_dev == wanted->st_dev && status.st_ino == wanted->st_ino;
}

bool tcs_capture_reads(const struct tcs_capture *capture, const char *path)
{
	struct stat wanted;
	bool found = false;

	if (stat(path, &wanted) != 0)
		return false;
	for (size_t i = 0; i < capture->blobs.count; i++)
		found |= is_same_file(&wanted, capture->blobs.items[i]->fd,
				      capture->blobs.items[i]->name);
	for (size_t i = 0; i < capture->images.count; i++)
		found |= is_same_file(&wanted, -1, tcs_image_path(capture->images.items[i]));
	for (size_t i = 0; i < capture->descriptions.count; i++)
		found |= is_same_file(&wanted, -1, capture->descriptions.items[i]);
	return found || tcsi_finder_reads(capture->finder, path);
}

struct tcs_error *tcs_capture_set_framing(struct tcs_capture *capture, enum tcs_framing framing)
{
	if ((unsigned)framing > TCS_FRAMING_NONE)
		return tcsi_error(TCS_ERROR_ARGUMENT, "unknown framing %d", framing);
	capture->framing = framing;
	return NULL;
}

struct tcs_error *tcs_capture_set_frame_offset(struct tcs_capture *capture, uint64_t offset)
{
	if (offset > LAST_FRAME_OFFSET)
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "a frame has 16 bytes, so give a frame offset from 0 to 15");
	capture->dump.has_frame_offset = true;
	capture->dump.frame_offset = (unsigned)offset;
	return NULL;
}

void tcs_capture_set_write_pointer(struct tcs_capture *capture, uint64_t offset)
{
	capture->dump.has_write_pointer = true;
	capture->dump.write_pointer = offset;
}

void tcs_capture_set_trace_size(struct tcs_capture *capture, uint64_t size)
{
	capture->dump.trace_size = size;
}

struct tcs_error *tcs_capture_set_clock(struct tcs_capture *capture, uint64_t hz)
{
	if (!hz || hz > FASTEST_CLOCK)
		return tcsi_error(
			TCS_ERROR_ARGUMENT,
			"a clock of %" PRIu64
			" Hz is not possible; give the timestamp counter's rate, up to 10 GHz",
			hz);
	capture->clock_hz = hz;
	return NULL;
}

struct tcs_error *tcs_capture_set_core(struct tcs_capture *capture, const char *name)
{
	struct tcs_error *error = tcsi_config_of_core(name, &capture->raw_unit.config);

	if (error)
		return error;
	capture->core_given = true;
	capture->raw_unit.core = capture->raw_unit.config.core;
	return NULL;
}

struct tcs_error *tcs_capture_set_register(struct tcs_capture *capture, const char *name,
					   uint32_t value)
{
	return tcsi_register_set_named(&capture->overrides, name, value);
}
