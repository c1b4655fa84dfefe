// SPDX-License-Identifier: BSD-3-Clause
#include "input/capture.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "util/text_sample.h"

#define LAST_FRAME_OFFSET 15

struct tcs_error *tcs_capture_new(struct tcs_capture **result)
{
	struct tcs_capture *capture = calloc(1, sizeof(*capture));
	struct tcs_error *error;

	*result = NULL;
	if (!capture)
		return tcsi_error_memory();
	capture->raw_unit.cpu = -1;
	capture->inputs = TABLE_OF(struct input_identity, struct input_identity);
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
	free(buffer->arrivals.items);
	free(buffer->name);
	free(buffer);
}

void tcsi_capture_truncate(struct tcs_capture *capture, size_t buffers, size_t blobs)
{
	while (capture->buffers.count > buffers)
		buffer_free(capture->buffers.items[--capture->buffers.count]);
	while (capture->blobs.count > blobs)
		tcsi_blob_free(capture->blobs.items[--capture->blobs.count]);
}

void tcs_capture_clear_trace(struct tcs_capture *capture)
{
	tcsi_capture_truncate(capture, 0, 0);
	if (capture->stream)
		capture->free_stream(capture->stream);
	capture->stream = NULL;
	capture->is_live = false;
	tcsi_blob_free(capture->store);
	capture->store = NULL;
	tcsi_table_clear(&capture->inputs);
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
	free(capture->changes.items);
	tcsi_code_supplier_free(capture->supplier);
	tcsi_finder_free(capture->finder);
	for (size_t i = 0; i < capture->recordings.count; i++)
		tcsi_recording_free(capture->recordings.items[i]);
	free(capture->recordings.items);
	for (size_t i = 0; i < capture->extracted.count; i++)
		tcsi_extracted_remove(&capture->extracted.items[i]);
	free(capture->extracted.items);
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
	if (capture->blobs.count >= MOST_OPEN_BLOBS)
		tcsi_blob_close(blob);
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

/* The files that a snapshot names may be compressed, or spoilt, as an input may. */
static struct tcs_error *own_trace(struct tcs_capture *capture, struct blob **blob)
{
	struct tcs_error *error = tcsi_capture_own_blob(capture, *blob);
	struct blob *contents = NULL;
	struct byte_source source;

	if (!error)
		error = tcsi_blob_decompress(*blob, tcsi_unpacked_limit((*blob)->size), &contents);
	if (contents) {
		*blob = contents;
		error = tcsi_capture_own_blob(capture, contents);
	}
	if (error)
		return error;
	source = tcsi_blob_source(*blob);
	return tcsi_refuse_mangled(&source);
}

struct tcs_error *tcsi_capture_add_buffer(struct tcs_capture *capture, const char *name,
					  struct blob *blob, struct buffer **buffer)
{
	struct tcs_error *error = own_trace(capture, &blob);
	struct fragment whole = { .to = TIME_LATEST, .tid = -1 };

	if (error)
		return error;
	whole.size = blob->size;
	error = tcsi_capture_new_buffer(capture, name, blob, buffer);
	if (!error && !ARRAY_PUSH(&(*buffer)->fragments, whole))
		error = tcsi_error_memory();
	return error;
}

struct tcs_error *tcsi_capture_remember(struct tcs_capture *capture, const char *path)
{
	return tcsi_strings_add(&capture->descriptions, path) ? NULL : tcsi_error_memory();
}

static bool is_at(const struct stat *wanted, const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && status.st_dev == wanted->st_dev &&
	       status.st_ino == wanted->st_ino;
}

bool tcs_capture_reads(const struct tcs_capture *capture, const char *path)
{
	struct stat wanted;
	bool found = false;

	if (stat(path, &wanted) != 0)
		return false;
	for (size_t i = 0; i < capture->inputs.count; i++) {
		const struct input_identity *input = table_entry(&capture->inputs, i);

		found |= input->device == wanted.st_dev && input->inode == wanted.st_ino;
	}
	for (size_t i = 0; i < capture->blobs.count; i++) {
		const struct blob *blob = capture->blobs.items[i];

		if (blob->bytes)
			found |= is_at(&wanted, blob->name);
		else
			found |= blob->device == wanted.st_dev && blob->inode == wanted.st_ino;
	}
	for (size_t i = 0; i < capture->images.count; i++)
		found |= is_at(&wanted, tcs_image_path(capture->images.items[i]));
	for (size_t i = 0; i < capture->descriptions.count; i++)
		found |= is_at(&wanted, capture->descriptions.items[i]);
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
