// SPDX-License-Identifier: BSD-3-Clause
#include "util/text_sample.h"

#include "util/array.h"
#include "util/text.h"
#include "util/text_reader.h"

/* Trace is mostly bytes above 0x7f, but a few could pass for text. */
#define SHORTEST_TEXT 4
/* A log may hold anything after its first lines. */
#define JUDGED_SIZE 512
/* Chance does not make this many characters without one invalid byte between them. */
#define FEWEST_CONVERTED 8

/* Other than those that a terminal's log has. */
static bool is_control(uint8_t byte)
{
	return byte < ' ' && byte != '\n' && byte != '\t' && byte != '\033';
}

/*
 * The length of a UTF-8 character that a code page gives for a byte above 0x7f: a European letter,
 * a symbol, or the replacement character. 0 for all else.
 */
static size_t converted_length(const uint8_t *bytes)
{
	if (bytes[0] < 0xc2 || (bytes[1] & 0xc0) != 0x80)
		return 0;
	if (bytes[0] <= 0xd3)
		return 2;
	if (bytes[0] == 0xe2)
		return (bytes[2] & 0xc0) == 0x80 ? 3 : 0;
	return bytes[0] == 0xef && bytes[1] == 0xbf && bytes[2] == 0xbd ? 3 : 0;
}

static bool looks_mangled(const struct text_sample *sample)
{
	const uint8_t *bytes = (const uint8_t *)sample->text;
	size_t converted = 0, controls = 0;

	/* The sample may end within a character. */
	for (size_t i = 0, length; i + 2 < sample->size; i += length) {
		length = bytes[i] < 0x80 ? 1 : converted_length(bytes + i);
		if (!length)
			return false;
		converted += length > 1;
		controls += is_control(bytes[i]);
	}
	return converted >= FEWEST_CONVERTED && controls >= FEWEST_CONVERTED;
}

/* A header line may hold a few characters that are not ASCII. */
static bool looks_like_text(const struct text_sample *sample)
{
	const uint8_t *bytes = (const uint8_t *)sample->text;
	size_t size = MIN(sample->size, JUDGED_SIZE), odd = 0;

	for (size_t i = 0; i < size; i++) {
		if (!bytes[i])
			return false;
		if (starts_with(sample->text + i, NO_BREAK_SPACE))
			i++;
		else
			odd += is_control(bytes[i]) || bytes[i] > '~';
	}
	return size >= SHORTEST_TEXT && odd <= size / 16;
}

struct tcs_error *tcsi_text_sample(const struct byte_source *source, struct text_sample *sample)
{
	struct text_reader *reader;
	struct tcs_error *error = tcsi_text_reader_new(source, &reader);
	const char *text = "";
	size_t size = 0;

	if (reader)
		error = tcsi_text_reader_next(reader, &text, &size);
	/* Binary data can begin with the bytes of a byte order mark. */
	if (error && tcs_error_code(error) == TCS_ERROR_FORMAT) {
		tcs_error_free(error);
		error = NULL;
	}
	sample->size = MIN(size, TEXT_SAMPLE_SIZE);
	memcpy(sample->text, text, sample->size);
	sample->text[sample->size] = '\0';
	sample->is_text = looks_like_text(sample);
	tcsi_text_reader_free(reader);
	if (error || sample->is_text || !looks_mangled(sample))
		return error;
	return tcsi_error(TCS_ERROR_FORMAT,
			  "%s: this binary file was converted to Unicode text, as PowerShell's > "
			  "does, which loses bytes; copy it again with scp, or redirect in cmd.exe",
			  source->name);
}

struct tcs_error *tcsi_refuse_mangled(const struct byte_source *source)
{
	struct text_sample sample;

	return tcsi_text_sample(source, &sample);
}
