// SPDX-License-Identifier: BSD-3-Clause
#include "util/writer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>

#define BUFFER_SIZE 65536

static void flush(struct writer *writer)
{
	errno = 0;
	if (!writer->failure && writer->text.count &&
	    fwrite(writer->text.items, 1, writer->text.count, writer->stream) != writer->text.count)
		writer->failure = errno ? errno : EIO;
	writer->text.count = 0;
}

void tcsi_writer_make_room(struct writer *writer, size_t size)
{
	if (writer->stream) {
		flush(writer);
		size = MAX(size, BUFFER_SIZE - 1);
	}
	if (!writer->failure && !ARRAY_RESERVE(&writer->text, size + 1))
		writer->failure = ENOMEM;
}

void tcsi_writer_flush(struct writer *writer)
{
	flush(writer);
	if (fflush(writer->stream) != 0 && !writer->failure)
		writer->failure = errno;
}

struct tcs_error *tcsi_writer_close(struct writer *writer, struct tcs_error *error)
{
	if (writer->stream)
		tcsi_writer_flush(writer);
	free(writer->text.items);
	return error || !writer->failure ? error
					 : tcsi_error_errno(writer->failure, "output", "write");
}

void tcsi_put_format(struct writer *writer, const char *format, ...)
{
	va_list arguments;
	char *text;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0) {
		writer->failure = ENOMEM;
		return;
	}
	put_bytes(writer, text, (size_t)length);
	free(text);
}

char *tcsi_decimal_before(char *end, uint64_t value)
{
	do
		*--end = (char)('0' + value % 10);
	while (value /= 10);
	return end;
}

void tcsi_put_decimal(struct writer *writer, uint64_t value)
{
	tcsi_put_padded_decimal(writer, value, 0);
}

void tcsi_put_padded_decimal(struct writer *writer, uint64_t value, size_t width)
{
	char digits[DECIMAL_DIGITS], *end = digits + sizeof(digits);
	const char *start = tcsi_decimal_before(end, value);

	tcsi_put_padded(writer, start, (size_t)(end - start), width);
}

void tcsi_put_padded(struct writer *writer, const char *text, size_t size, size_t width)
{
	if (width > size)
		tcsi_put_spaces(writer, width - size);
	put_bytes(writer, text, size);
}

void tcsi_put_hex(struct writer *writer, uint64_t value)
{
	char digits[18];
	size_t at = sizeof(digits);

	do
		digits[--at] = "0123456789abcdef"[value & 15];
	while (value >>= 4);
	digits[--at] = 'x';
	digits[--at] = '0';
	put_bytes(writer, digits + at, sizeof(digits) - at);
}

void tcsi_put_varint(struct writer *writer, uint64_t value)
{
	char bytes[10];
	size_t size = 0;

	for (; value >= 0x80; value >>= 7)
		bytes[size++] = (char)(value | 0x80);
	bytes[size++] = (char)value;
	put_bytes(writer, bytes, size);
}

void tcsi_put_spaces(struct writer *writer, size_t count)
{
	char *room = put_room(writer, count);

	if (room)
		memset(room, ' ', count);
}

/* The length of a well-formed UTF-8 sequence that is not a control character, or 0. */
static size_t printable_length(const uint8_t *text)
{
	size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
	static const uint32_t lowest[] = { [2] = 0xa0, 0x800, 0x10000 };
	uint32_t code = text[0] & 0x7fU >> length;

	if (text[0] < 0x80)
		return text[0] >= ' ' && text[0] != 0x7f;
	if (text[0] < 0xc0 || text[0] > 0xf4)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	return code >= lowest[length] && code <= 0x10ffff && (code & ~0x7ffU) != 0xd800 ? length
											: 0;
}

void tcsi_put_name(struct writer *writer, const char *name)
{
	const char *plain = name;

	while (*name) {
		uint8_t byte = (uint8_t)*name;
		size_t length;

		if (byte > '"' && byte < 0x7f && byte != '\\') {
			name++;
			continue;
		}
		length = printable_length((const uint8_t *)name);
		if (writer->json ? length && byte != '"' && byte != '\\' : length || byte == '\t') {
			name += MAX(length, 1);
			continue;
		}
		put_bytes(writer, plain, (size_t)(name - plain));
		if (!writer->json)
			put(writer, "?");
		else if (length)
			tcsi_put_format(writer, "\\%c", byte);
		else
			tcsi_put_format(writer, "\\u%04x", byte < 0x80 ? byte : 0xfffdU);
		plain = ++name;
	}
	put_bytes(writer, plain, (size_t)(name - plain));
}

void tcsi_put_name_start(struct writer *writer, const char *name, size_t longest)
{
	char *start = strndup(name, longest);

	if (start)
		tcsi_put_name(writer, start);
	else
		writer->failure = ENOMEM;
	free(start);
}
