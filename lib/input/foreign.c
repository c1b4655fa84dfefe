// SPDX-License-Identifier: BSD-3-Clause
#include "input/foreign.h"

#include <string.h>

#include "image/hex_records.h"
#include "input/text_dump.h"
#include "util/array.h"
#include "util/error.h"
#include "util/text.h"
#include "util/text_sample.h"

#define LONGEST_MAGIC 8
/* An A-sync of ETMv3, and one packet. */
#define SHORTEST_TRACE 7
#define MAGIC(text) text, sizeof(text) - 1

static const struct kind {
	const char *magic;
	size_t size;
	const char *advice;
} kinds[] = {
	{ MAGIC("\177ELF"),
	  "is an ELF file, not trace; give it with --elf, and the trace as the input" },
	{ MAGIC("\x04\x22\x4d\x18"), "is compressed with lz4; unpack it first" },
	{ MAGIC("7z\xbc\xaf\x27\x1c"), "is a 7-Zip archive; unpack it first" },
	{ MAGIC("Rar!\x1a\x07"), "is a RAR archive; unpack it first" },
	{ MAGIC("PK\x05\x06"), "is an empty zip archive; put the trace in it" },
};

static bool is_sigrok_metadata(const struct text_sample *sample)
{
	return sample->is_text && strstr(sample->text, "\nsigrok version=");
}

static const char *advice(const uint8_t *bytes, size_t size, const struct text_sample *sample)
{
	if (!size)
		return "is empty; check that the sink was enabled and that tracing ran";
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (size >= kinds[i].size && memcmp(bytes, kinds[i].magic, kinds[i].size) == 0)
			return kinds[i].advice;
	if (sample->is_text && strcasestr(sample->text, "[snapshot]"))
		return "is part of a snapshot; give the directory that holds it";
	if (is_sigrok_metadata(sample))
		return "is part of a sigrok session, which holds samples, not trace bytes; "
		       "for SWO, run sigrok-cli -i FILE.sr -P uart:rx=CHANNEL:baudrate=RATE "
		       "-B uart=rx > swo.bin";
	if (tcsi_has_hex_records(sample))
		return "is Intel HEX or S-records; give code with --raw-image, or make trace "
		       "binary "
		       "with objcopy -O binary";
	return NULL;
}

struct tcs_error *tcsi_refuse_foreign(const struct blob *blob, bool *is_text)
{
	struct byte_source source = tcsi_blob_source(blob);
	uint8_t bytes[LONGEST_MAGIC] = { 0 };
	size_t size = (size_t)MIN(blob->size, sizeof(bytes));
	struct text_sample sample;
	struct tcs_error *error = tcsi_text_sample(&source, &sample);
	const char *text;

	*is_text = sample.is_text;
	if (!error && size)
		error = tcsi_blob_read(blob, 0, bytes, size);
	text = error ? NULL : advice(bytes, size, &sample);
	return text ? tcsi_error(TCS_ERROR_FORMAT, "%s: the file %s", blob->name, text) : error;
}

bool tcsi_is_bystander(const struct blob *blob)
{
	struct byte_source source = tcsi_blob_source(blob);
	struct text_sample sample;

	/* If this is an input, reading it will give the error again. */
	tcs_error_free(tcsi_text_sample(&source, &sample));
	return blob->size < SHORTEST_TRACE || starts_with(sample.text, "\177ELF") ||
	       (sample.is_text && !is_sigrok_metadata(&sample) && tcsi_text_is_no_dump(blob));
}
