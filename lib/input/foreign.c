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

static bool is_text(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if ((bytes[i] < ' ' || bytes[i] > '~') && bytes[i] != '\n' && bytes[i] != '\r' &&
		    bytes[i] != '\t')
			return false;
	return size >= SHORTEST_TEXT;
}

static const char *advice(const uint8_t *bytes, size_t size)
{
	if (!size)
		return "is empty; check that the sink was enabled and that tracing ran";
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (size >= kinds[i].size && memcmp(bytes, kinds[i].magic, kinds[i].size) == 0)
			return kinds[i].advice;
	if (!is_text(bytes, size))
		return NULL;
	if (memmem(bytes, size, MAGIC("[snapshot]")))
		return "is part of a snapshot; give the directory that holds it";
	return "is text, not trace; give the binary contents of the trace buffer";
}

struct tcs_error *tcsi_refuse_foreign(const struct blob *blob)
{
	uint8_t bytes[SAMPLE_SIZE];
	size_t size = (size_t)MIN(blob->size, sizeof(bytes));
	struct tcs_error *error = size ? tcsi_blob_read(blob, 0, bytes, size) : NULL;
	const char *text = error ? NULL : advice(bytes, size);

	return text ? tcsi_error(TCS_ERROR_FORMAT, "%s: the file %s", blob->name, text) : error;
}
