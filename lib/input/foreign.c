// SPDX-License-Identifier: BSD-3-Clause
#include "input/foreign.h"

#include <string.h>

#include "util/array.h"
#include "util/error.h"

#define SAMPLE_SIZE 512
/* Trace is mostly bytes above 0x7f, but a few could pass for text. */
#define SHORTEST_TEXT 4

#define MAGIC(text) text, sizeof(text) - 1

static const struct kind {
	const char *magic;
	size_t size;
	const char *advice;
} kinds[] = {
	{ MAGIC("\177ELF"),
	  "is an ELF file, not trace; give it with --elf, and the trace as the input" },
	{ MAGIC("\x1f\x8b\x08"), "is compressed with gzip; unpack it first" },
	{ MAGIC("\x28\xb5\x2f\xfd"), "is compressed with zstd; unpack it first" },
	{ MAGIC("\3757zXZ"), "is compressed with xz; unpack it first" },
	{ MAGIC("PK\x03\x04"), "is a zip archive; unpack it first" },
};

static bool has_magic(const uint8_t *bytes, size_t size, const char *magic, size_t magic_size)
{
	return size >= magic_size && memcmp(bytes, magic, magic_size) == 0;
}

/* A header line may hold a few characters that are not ASCII, or a terminal's escapes. */
static bool looks_like_text(const uint8_t *bytes, size_t size)
{
	bool wide = has_magic(bytes, size, MAGIC("\xff\xfe"));
	size_t start = wide ? 2 : has_magic(bytes, size, MAGIC("\xef\xbb\xbf")) ? 3 : 0, odd = 0;

	for (size_t i = start; i < size; i++) {
		if (wide && i % 2)
			odd += bytes[i] != 0;
		else if (!bytes[i])
			return false;
		else if (bytes[i] < ' ' || bytes[i] > '~')
			odd += !strchr("\n\r\t", bytes[i]);
	}
	return size >= start + SHORTEST_TEXT && odd <= size / 16;
}

static const char *advice(const uint8_t *bytes, size_t size)
{
	if (!size)
		return "is empty; check that the sink was enabled and that tracing ran";
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (has_magic(bytes, size, kinds[i].magic, kinds[i].size))
			return kinds[i].advice;
	if (looks_like_text(bytes, size) && memmem(bytes, size, MAGIC("[snapshot]")))
		return "is part of a snapshot; give the directory that holds it";
	return NULL;
}

struct tcs_error *tcsi_refuse_foreign(const struct blob *blob, bool *is_text)
{
	uint8_t bytes[SAMPLE_SIZE] = { 0 };
	size_t size = (size_t)MIN(blob->size, sizeof(bytes));
	struct tcs_error *error = size ? tcsi_blob_read(blob, 0, bytes, size) : NULL;
	const char *text = error ? NULL : advice(bytes, size);

	*is_text = !error && looks_like_text(bytes, size);
	return text ? tcsi_error(TCS_ERROR_FORMAT, "%s: the file %s", blob->name, text) : error;
}
