/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_WRITER_H
#define TCS_UTIL_WRITER_H

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "util/array.h"
#include "util/error.h"

/* Buffered output that remembers its first failure. Without a stream it only collects. */
struct writer {
	FILE *stream;
	bool json;
	bool has_value, line_break; /* for util/json.h */
	struct short_names *short_names; /* for export/names.h; NULL keeps names in full */
	struct namesake_labels *namesake_labels; /* for export/namesake_labels.h; NULL for none */
	ARRAY(char) text;
	int failure; /* an errno value */
};

void tcsi_writer_make_room(struct writer *writer, size_t size);

/* Passes on all that has been written, through the stream's own buffer too. */
void tcsi_writer_flush(struct writer *writer);

/* Flushes and frees. `error`, which may be NULL, goes before a failure of the writer's own. */
struct tcs_error *tcsi_writer_close(struct writer *writer, struct tcs_error *error);

/* Adds bytes for the caller to fill in. NULL after a failure. */
static inline char *put_room(struct writer *writer, size_t size)
{
	if (writer->text.capacity - writer->text.count <= size)
		tcsi_writer_make_room(writer, size);
	if (writer->failure || !writer->text.items)
		return NULL;
	writer->text.count += size;
	return writer->text.items + writer->text.count - size;
}

static inline void put_bytes(struct writer *writer, const char *bytes, size_t size)
{
	char *room = put_room(writer, size);

	if (room)
		memcpy(room, bytes, size);
}

static inline void put(struct writer *writer, const char *text)
{
	put_bytes(writer, text, strlen(text));
}

void tcsi_put_format(struct writer *writer, const char *format, ...) PRINTF_LIKE(2, 3);
void tcsi_put_decimal(struct writer *writer, uint64_t value);

/* With spaces in front, as "%*s" has. For the rows of long tables, where printf() is too slow. */
void tcsi_put_padded(struct writer *writer, const char *text, size_t size, size_t width);
void tcsi_put_padded_decimal(struct writer *writer, uint64_t value, size_t width);

#define DECIMAL_DIGITS 20

/* Writes up to DECIMAL_DIGITS digits that end at `end`, and returns where they begin. */
char *tcsi_decimal_before(char *end, uint64_t value);

/* In binary: unsigned LEB128. */
void tcsi_put_varint(struct writer *writer, uint64_t value);

/* With 0x, in lower case, without padding. */
void tcsi_put_hex(struct writer *writer, uint64_t value);
void tcsi_put_spaces(struct writer *writer, size_t count);

/* Text from a file, made harmless for JSON or a terminal. Adds no quotes. */
void tcsi_put_name(struct writer *writer, const char *name);
void tcsi_put_name_start(struct writer *writer, const char *name, size_t longest);

#endif
