// SPDX-License-Identifier: BSD-3-Clause
#include "util/text_reader.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/array.h"

#define BLOCK_SIZE 16384
#define LARGEST_FILE (UINT32_C(1) << 30)

struct text_reader {
	struct byte_source source;
	const char *encoding; /* NULL if the bytes need no conversion */
	iconv_t converter;
	uint64_t offset;
	bool after_return;
	char in[BLOCK_SIZE], out[2 * BLOCK_SIZE];
};

struct characters {
	char *items;
	size_t count;
	size_t capacity;
};

/* How a file begins in each encoding: with a byte order mark, or with ASCII, written 'a'. */
static const struct {
	char start[9];
	uint8_t size, mark_size;
	const char *encoding;
} encodings[] = {
	{ "\xef\xbb\xbf", 3, 3, NULL },       { "\xff\xfe\0\0a\0\0\0", 8, 4, "UTF-32LE" },
	{ "\0\0\xfe\xff", 4, 4, "UTF-32BE" }, { "\xff\xfe", 2, 2, "UTF-16LE" },
	{ "\xfe\xff", 2, 2, "UTF-16BE" },     { "a\0a\0a\0a\0", 8, 0, "UTF-16LE" },
	{ "\0a\0a\0a\0a", 8, 0, "UTF-16BE" },
};

static bool begins_with(const char *bytes, const char *start, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (start[i] == 'a' ? !bytes[i] || bytes[i] & 0x80 : bytes[i] != start[i])
			return false;
	return true;
}

static struct tcs_error *choose_encoding(struct text_reader *reader)
{
	const struct byte_source *source = &reader->source;
	size_t size = (size_t)MIN(source->size, sizeof(encodings[0].start)), i = 0;
	struct tcs_error *error = size ? source->read(source->data, 0, reader->in, size) : NULL;

	if (error)
		return error;
	while (encodings[i].size > size ||
	       !begins_with(reader->in, encodings[i].start, encodings[i].size))
		if (++i == COUNT_OF(encodings))
			return NULL;
	reader->offset = encodings[i].mark_size;
	if (!encodings[i].encoding)
		return NULL;
	reader->converter = iconv_open("UTF-8", encodings[i].encoding);
	if ((intptr_t)reader->converter == -1)
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "%s: this system cannot convert %s; save the file as UTF-8",
				  source->name, encodings[i].encoding);
	reader->encoding = encodings[i].encoding;
	return NULL;
}

struct tcs_error *tcsi_text_reader_new(const struct byte_source *source,
				       struct text_reader **result)
{
	struct text_reader *reader = calloc(1, sizeof(*reader));
	struct tcs_error *error;

	*result = NULL;
	if (!reader)
		return tcsi_error_memory();
	reader->source = *source;
	error = choose_encoding(reader);
	if (error)
		free(reader);
	else
		*result = reader;
	return error;
}

void tcsi_text_reader_free(struct text_reader *reader)
{
	if (reader && reader->encoding)
		iconv_close(reader->converter);
	free(reader);
}

/* A character that the block cuts in two is left for the next block. */
static struct tcs_error *convert_block(struct text_reader *reader, size_t *size)
{
	const struct byte_source *source = &reader->source;
	size_t taken = (size_t)MIN(source->size - reader->offset, BLOCK_SIZE), left = taken;
	size_t room = sizeof(reader->out);
	char *in = reader->in, *out = reader->out;
	struct tcs_error *error =
		source->read(source->data, reader->offset, reader->encoding ? in : out, taken);

	*size = 0;
	if (error)
		return error;
	if (!reader->encoding) {
		reader->offset += *size = taken;
		return NULL;
	}
	iconv(reader->converter, &in, &left, &out, &room);
	if (left == taken)
		return tcsi_error(TCS_ERROR_FORMAT,
				  "%s: the file begins as %s, but offset %" PRIu64
				  " is not; copy it again, or save it as UTF-8",
				  source->name, reader->encoding, reader->offset);
	reader->offset += taken - left;
	*size = sizeof(reader->out) - room;
	return NULL;
}

static size_t unify_line_ends(struct text_reader *reader, size_t size)
{
	size_t kept = 0;

	if (!reader->after_return && !memchr(reader->out, '\r', size))
		return size;
	for (size_t i = 0; i < size; i++) {
		char c = reader->out[i];

		if (c != '\n' || !reader->after_return)
			reader->out[kept++] = (char)(c == '\r' ? '\n' : c);
		reader->after_return = c == '\r';
	}
	return kept;
}

struct tcs_error *tcsi_text_reader_next(struct text_reader *reader, const char **text, size_t *size)
{
	struct tcs_error *error = NULL;

	*text = reader->out;
	for (*size = 0; !error && !*size && reader->offset < reader->source.size;) {
		error = convert_block(reader, size);
		*size = unify_line_ends(reader, *size);
	}
	/* DOS ends a file with this. */
	if (*size && reader->offset == reader->source.size && reader->out[*size - 1] == '\x1a')
		--*size;
	return error;
}

static struct tcs_error *collect(struct text_reader *reader, struct characters *all)
{
	const char *part;
	size_t size;

	do {
		struct tcs_error *error = tcsi_text_reader_next(reader, &part, &size);

		if (error)
			return error;
		if (!ARRAY_RESERVE(all, sizeof(reader->out) + 1))
			return tcsi_error_memory();
		memcpy(all->items + all->count, part, size);
		all->count += size;
		all->items[all->count] = '\0';
	} while (size);
	return NULL;
}

struct tcs_error *tcsi_text_decode(const struct byte_source *source, char **text, size_t *size)
{
	struct characters all = { 0 };
	struct text_reader *reader;
	struct tcs_error *error = tcsi_text_reader_new(source, &reader);

	if (reader)
		error = collect(reader, &all);
	tcsi_text_reader_free(reader);
	if (error)
		free(all.items);
	*text = error ? NULL : all.items;
	*size = error ? 0 : all.count;
	return error;
}

/* Read to its end, because a pipe or a file in /proc has no size. */
static struct tcs_error *read_file(FILE *file, const char *path, bool plain,
				   struct characters *bytes)
{
	static const char zeros[8];

	while (!feof(file)) {
		size_t size;

		if (bytes->count > LARGEST_FILE)
			return tcsi_error(TCS_ERROR_UNSUPPORTED,
					  "%s: a text file may have up to 1 GiB; check the path",
					  path);
		if (!ARRAY_RESERVE(bytes, BLOCK_SIZE))
			return tcsi_error_memory();
		size = fread(bytes->items + bytes->count, 1, BLOCK_SIZE, file);
		if (ferror(file))
			return tcsi_error_errno(errno, path, "read");
		bytes->count += size;
		/* That is a NUL in any encoding, so a large binary need not be read to be refused.
		 */
		if (plain && memmem(bytes->items + bytes->count - size, size, zeros, sizeof(zeros)))
			break;
	}
	return NULL;
}

/* Whether decoding would only copy it. No other encoding begins with two characters of ASCII. */
static bool is_decoded(const struct characters *bytes)
{
	return bytes->count >= 2 && begins_with(bytes->items, "aa", 2) &&
	       !memchr(bytes->items, '\r', bytes->count) &&
	       bytes->items[bytes->count - 1] != '\x1a';
}

struct tcs_error *tcsi_text_read(const char *path, char **text, size_t *size)
{
	FILE *file = fopen(path, "re");
	struct characters bytes = { 0 };
	struct byte_source source;
	struct tcs_error *error;
	size_t length = 0;

	*text = NULL;
	if (!file)
		return tcsi_error_errno(errno, path, "open");
	error = read_file(file, path, !size, &bytes);
	fclose(file);
	source = memory_source(path, bytes.items, bytes.count);
	if (!error && is_decoded(&bytes) && ARRAY_PUSH(&bytes, '\0')) {
		*text = bytes.items;
		length = bytes.count - 1;
	} else {
		if (!error)
			error = tcsi_text_decode(&source, text, &length);
		free(bytes.items);
	}
	if (size) {
		*size = length;
	} else if (*text && strlen(*text) < length) {
		error = tcsi_error(TCS_ERROR_FORMAT,
				   "%s: offset %zu is not plain text; save the file as UTF-8", path,
				   strlen(*text));
		free(*text);
		*text = NULL;
	}
	return error;
}
