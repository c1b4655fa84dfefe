// SPDX-License-Identifier: BSD-3-Clause
#include "option_values.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LONGEST_RANGE 4096

static bool has_hex_prefix(const char *text)
{
	return text[0] == '0' && tolower((unsigned char)text[1]) == 'x';
}

static bool is_bare_hex(const char *text)
{
	return *text && !text[strspn(text, "0123456789abcdefABCDEF")];
}

static bool parse_number(const char *text, uint64_t limit, uint64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, has_hex_prefix(text) ? 16 : 10);
	return isdigit((unsigned char)text[0]) && !*end && !errno && *value <= limit;
}

enum exit_code take_count(const char *option, const char *value, unsigned least, unsigned *count)
{
	uint64_t number;

	if (!parse_number(value, UINT32_MAX, &number) || number < least)
		return complain(EXIT_USAGE, "%s takes a whole number from %u, not '%s'", option,
				least, value);
	*count = (unsigned)number;
	return EXIT_DONE;
}

/* Only a final @0x... or @+0x... is special: file names may hold an @. */
static enum exit_code add_file(struct options *options, struct file_argument file, const char *text)
{
	const char *at = file.kind == FILE_TRACE ? NULL : strrchr(text, '@');
	bool slide = at && at[1] == '+';

	if (at && has_hex_prefix(at + 1 + slide)) {
		if (!parse_number(at + 1 + slide, UINT64_MAX, &file.address))
			return complain(EXIT_USAGE, "%s: '%s' is not a 64-bit address in hex", text,
					at + 1);
		file.placement = slide ? TCS_PLACE_SLIDE : TCS_PLACE_AT;
	}
	if (at && file.placement == TCS_PLACE_AUTO && is_bare_hex(at + 1 + slide) &&
	    access(text, F_OK) != 0)
		return complain(
			EXIT_USAGE,
			"%s: there is no such file, and an address begins with 0x: %.*s0x%s", text,
			(int)(at + 1 + slide - text), text, at + 1 + slide);
	if (file.kind == FILE_RAW_IMAGE && file.placement == TCS_PLACE_SLIDE)
		return complain(
			EXIT_USAGE,
			"--raw-image needs the address of the code, not a slide: %.*s@0xADDRESS",
			(int)(at - text), text);
	file.path =
		strndup(text, file.placement == TCS_PLACE_AUTO ? SIZE_MAX : (size_t)(at - text));
	if (!file.path)
		return complain(EXIT_FAILED, "out of memory");
	options->files[options->file_count++] = file;
	return EXIT_DONE;
}

static enum exit_code set_register(struct options *options, const char *text)
{
	const char *equals = strchr(text, '=');
	char name[32];
	uint64_t value;

	if (!equals || !parse_number(equals + 1, UINT32_MAX, &value))
		return complain(EXIT_USAGE,
				"--reg takes a name and a 32-bit value, such as TRCCONFIGR=0x1001, "
				"not '%s'",
				text);
	snprintf(name, sizeof(name), "%.*s", (int)(equals - text), text);
	return report(tcs_capture_set_register(options->capture, name, (uint32_t)value));
}

static enum exit_code set_clock(struct options *options, const char *text)
{
	uint64_t hz;

	if (!parse_number(text, UINT64_MAX, &hz))
		return complain(EXIT_USAGE,
				"--clock-hz takes a whole number, such as 19200000, not '%s'",
				text);
	return report(tcs_capture_set_clock(options->capture, hz));
}

static enum exit_code set_threads(struct options *options, const char *text)
{
	uint64_t count;

	if (!parse_number(text, UINT32_MAX, &count))
		return complain(EXIT_USAGE, "-j takes a number of threads, not '%s'", text);
	return report(tcs_decoder_set_threads(options->decoder, (unsigned)count));
}

static enum exit_code set_layout(struct options *options, int code, const char *text)
{
	static const char *const names[] = { "frame-offset", "write-pointer", "trace-size" };
	uint64_t bytes;

	if (!parse_number(text, UINT64_MAX, &bytes) || (code == OPTION_TRACE_SIZE && !bytes))
		return complain(EXIT_USAGE,
				"--%s takes a number of bytes, in decimal or after 0x, not '%s'",
				names[code - OPTION_FRAME_OFFSET], text);
	if (code == OPTION_FRAME_OFFSET)
		return report(tcs_capture_set_frame_offset(options->capture, bytes));
	if (code == OPTION_WRITE_POINTER)
		tcs_capture_set_write_pointer(options->capture, bytes);
	else
		tcs_capture_set_trace_size(options->capture, bytes);
	return EXIT_DONE;
}

/* One of a list's items: a number, or for CPUs and trace IDs a range such as 4-7. */
static bool parse_item(const char *item, size_t length, bool may_be_range, uint64_t *first,
		       uint64_t *last)
{
	char text[48], *dash;

	if (length >= sizeof(text))
		return false;
	snprintf(text, sizeof(text), "%.*s", (int)length, item);
	dash = may_be_range ? strchr(text, '-') : NULL;
	if (dash)
		*dash = '\0';
	return parse_number(text, UINT32_MAX, first) &&
	       parse_number(dash ? dash + 1 : text, UINT32_MAX, last) &&
	       *last - *first < LONGEST_RANGE;
}

static enum exit_code add_selection(struct options *options, enum tcs_selector selector,
				    const char *text)
{
	static const char *const names[] = { "id", "cpu", "pid", "tid" };
	bool ranges = selector <= TCS_SELECT_CPU;
	enum exit_code status = EXIT_DONE;
	const char *item = text;

	do {
		size_t length = strcspn(item, ",");
		uint64_t first, last;

		if (!parse_item(item, length, ranges, &first, &last))
			return complain(
				EXIT_USAGE,
				"--%s takes numbers, in decimal or after 0x, as in %s, not '%s'",
				names[selector], ranges ? "0,4-7" : "812,815", text);
		while (!status && first <= last)
			status = report(
				tcs_decoder_select(options->decoder, selector, (int64_t)first++));
		item += length;
	} while (!status && *item++);
	return status;
}

/* The length of --last may come bare, as that of tail does, and is then in instructions. */
static enum exit_code set_bound(struct options *options, enum tcs_bound bound, const char *text)
{
	struct tcs_amount amount = { .unit = TCS_UNIT_INSTRUCTIONS };
	struct tcs_error *error = NULL;

	if (bound != TCS_BOUND_LAST || !parse_number(text, UINT64_MAX, &amount.value))
		error = tcs_amount_parse(text, &amount);
	return report(error ? error : tcs_decoder_set_bound(options->decoder, bound, &amount));
}

/* At the last =, as GCC's -ffile-prefix-map does: the user can rename NEW, but not OLD. */
static enum exit_code add_source_map(struct options *options, const char *text)
{
	const char *equals = strrchr(text, '=');
	enum exit_code status;
	char *from;

	if (!equals)
		return complain(EXIT_USAGE,
				"--source-map takes two folders, such as /build/app=src, not '%s'",
				text);
	from = strndup(text, (size_t)(equals - text));
	if (!from)
		return complain(EXIT_FAILED, "out of memory");
	status = report(tcs_capture_add_source_map(options->capture, from, equals + 1));
	free(from);
	return status;
}

enum exit_code option_apply(struct options *options, int code, const char *value)
{
	static const char *const framings[] = { "auto", "frames", "tpiu", "dstream", "none", NULL };
	static const char *const engines[] = { "auto", "opencsd", "verify", NULL };
	int choice;

	switch (code) {
	case OPTION_INPUT:
	case 'i':
		return add_file(options, (struct file_argument){ .kind = FILE_TRACE }, value);
	case OPTION_ELF:
	case 'k':
		return add_file(options, (struct file_argument){ .kind = FILE_ELF }, value);
	case OPTION_RAW_IMAGE:
		return add_file(options, (struct file_argument){ .kind = FILE_RAW_IMAGE }, value);
	case OPTION_SYSROOT:
		return report(tcs_capture_add_sysroot(options->capture, value));
	case OPTION_SYMDIR:
		return report(tcs_capture_add_symdir(options->capture, value));
	case OPTION_SOURCE_MAP:
		return add_source_map(options, value);
	case OPTION_KALLSYMS:
		return report(tcs_capture_set_kallsyms(options->capture, value));
	case OPTION_MODULES:
		return report(tcs_capture_set_modules(options->capture, value));
	case OPTION_PATCHES:
		return report(tcs_capture_add_patches(options->capture, value));
	case OPTION_IGNORE_BUILD_ID:
		tcs_capture_ignore_build_id(options->capture, true);
		return EXIT_DONE;
	case OPTION_CLOCK:
		return set_clock(options, value);
	case OPTION_BUFFER:
		return report(tcs_decoder_select_buffer(options->decoder, value));
	case OPTION_ID:
	case OPTION_CPU:
	case OPTION_PID:
	case OPTION_TID:
		return add_selection(options, (enum tcs_selector)(code - OPTION_ID), value);
	case OPTION_FROM:
	case OPTION_TO:
	case OPTION_LAST:
		return set_bound(options, (enum tcs_bound)(code - OPTION_FROM), value);
	case OPTION_FRAMING:
		if (choose("--framing", value, framings, &choice))
			return EXIT_USAGE;
		return report(tcs_capture_set_framing(options->capture, (enum tcs_framing)choice));
	case OPTION_FRAME_OFFSET:
	case OPTION_WRITE_POINTER:
	case OPTION_TRACE_SIZE:
		return set_layout(options, code, value);
	case OPTION_CORE:
		return report(tcs_capture_set_core(options->capture, value));
	case OPTION_REGISTER:
		return set_register(options, value);
	case OPTION_ENGINE:
		if (choose("--engine", value, engines, &choice))
			return EXIT_USAGE;
		return report(tcs_decoder_set_engine(options->decoder, (enum tcs_engine)choice));
	case 'j':
		return set_threads(options, value);
	case OPTION_SAVE:
		options->save = value;
		return EXIT_DONE;
	case 'o':
		options->output = value;
		return EXIT_DONE;
	case OPTION_JSON:
		options->flags |= TCS_WRITE_JSON;
		return EXIT_DONE;
	case OPTION_FULL_NAMES:
		options->flags |= TCS_WRITE_FULL_NAMES;
		return EXIT_DONE;
	case OPTION_FOLLOW:
		options->follow = true;
		return EXIT_DONE;
	case OPTION_STRICT:
		options->strict = true;
		return EXIT_DONE;
	case 'q':
		options->quiet = true;
		return EXIT_DONE;
	default:
		return complain(EXIT_FAILED, "option %d is listed but not handled", code);
	}
}
