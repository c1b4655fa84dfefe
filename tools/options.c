// SPDX-License-Identifier: BSD-3-Clause
#include "options.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define MOST_OPTIONS 64

enum {
	OPTION_INPUT = 1, /* what getopt calls an argument that is no option */
	OPTION_ELF = 256,
	OPTION_RAW_IMAGE,
	OPTION_SYSROOT,
	OPTION_SYMDIR,
	OPTION_SOURCE_MAP,
	OPTION_KALLSYMS,
	OPTION_IGNORE_BUILD_ID,
	OPTION_CLOCK,
	OPTION_BUFFER,
	OPTION_ID, /* these four are in the order of enum tcs_selector */
	OPTION_CPU,
	OPTION_PID,
	OPTION_TID,
	OPTION_FROM, /* and these three in that of enum tcs_bound */
	OPTION_TO,
	OPTION_LAST,
	OPTION_FRAMING,
	OPTION_FRAME_OFFSET,
	OPTION_WRITE_POINTER,
	OPTION_TRACE_SIZE,
	OPTION_CORE,
	OPTION_REGISTER,
	OPTION_ENGINE,
	OPTION_JSON,
	OPTION_STRICT,
};

static const struct option shared_options[] = {
	{ "input", required_argument, NULL, 'i' },
	{ "elf", required_argument, NULL, OPTION_ELF },
	{ "vmlinux", required_argument, NULL, 'k' },
	{ "raw-image", required_argument, NULL, OPTION_RAW_IMAGE },
	{ "sysroot", required_argument, NULL, OPTION_SYSROOT },
	{ "symfs", required_argument, NULL, OPTION_SYSROOT },
	{ "symdir", required_argument, NULL, OPTION_SYMDIR },
	{ "source-map", required_argument, NULL, OPTION_SOURCE_MAP },
	{ "kallsyms", required_argument, NULL, OPTION_KALLSYMS },
	{ "ignore-build-id", no_argument, NULL, OPTION_IGNORE_BUILD_ID },
	{ "clock-hz", required_argument, NULL, OPTION_CLOCK },
	{ "buffer", required_argument, NULL, OPTION_BUFFER },
	{ "id", required_argument, NULL, OPTION_ID },
	{ "cpu", required_argument, NULL, OPTION_CPU },
	{ "pid", required_argument, NULL, OPTION_PID },
	{ "tid", required_argument, NULL, OPTION_TID },
	{ "from", required_argument, NULL, OPTION_FROM },
	{ "to", required_argument, NULL, OPTION_TO },
	{ "last", required_argument, NULL, OPTION_LAST },
	{ "framing", required_argument, NULL, OPTION_FRAMING },
	{ "frame-offset", required_argument, NULL, OPTION_FRAME_OFFSET },
	{ "write-pointer", required_argument, NULL, OPTION_WRITE_POINTER },
	{ "trace-size", required_argument, NULL, OPTION_TRACE_SIZE },
	{ "core", required_argument, NULL, OPTION_CORE },
	{ "reg", required_argument, NULL, OPTION_REGISTER },
	{ "engine", required_argument, NULL, OPTION_ENGINE },
	{ "output", required_argument, NULL, 'o' },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "strict", no_argument, NULL, OPTION_STRICT },
	{ "quiet", no_argument, NULL, 'q' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
};

static const char shared_help[] =
	"\n"
	"INPUT is a perf.data file or directory (the default), a snapshot directory,\n"
	"a raw dump, or - for standard input. Several are summed.\n"
	"\n"
	"Code:\n"
	"  --elf FILE[@ADDRESS]      code and symbols; ADDRESS is 0x..., where its first\n"
	"                            segment was loaded, or +0x..., a slide (also -k)\n"
	"  --raw-image FILE@ADDRESS  code that is a plain copy of memory\n"
	"  --sysroot DIR             find recorded files by their paths under DIR\n"
	"  --symdir DIR              find them by build ID or name anywhere under DIR\n"
	"  --source-map OLD=NEW      sources built under OLD are under NEW here\n"
	"  --kallsyms FILE           a copy of the board's /proc/kallsyms\n"
	"  --ignore-build-id         accept an --elf file of another build\n"
	"\n"
	"Selection (repeatable; the default is everything):\n"
	"  --buffer NAME, --id N, --cpu N, --pid N, --tid N\n"
	"\n"
	"A part of the trace (X is instructions, as in 12000i, or a time, as in 1.5ms):\n"
	"  --from X, --to X          from X, counted from 0; up to but not including X\n"
	"  --last X                  the last X, or the last before --to\n"
	"\n"
	"Raw dumps:\n"
	"  --framing=HOW             frames, tpiu, dstream or none (default: detect)\n"
	"  --frame-offset N          the first whole frame is at byte N\n"
	"  --write-pointer N         a circular buffer whose next write was due at byte N\n"
	"  --trace-size N            only the oldest N bytes are trace\n"
	"  --core NAME               whose registers to use (default: inferred)\n"
	"  --reg NAME=VALUE          one register, such as TRCCONFIGR=0x1001\n"
	"\n"
	"Other:\n"
	"  --engine=ENGINE           auto, opencsd, or verify (both, compared)\n"
	"  --clock-hz N              the timestamp rate, where the input lacks it\n"
	"  -o, --output FILE         write there, not to standard output\n"
	"  --json                    JSON in place of text\n"
	"  --strict                  exit with 3 if the decode is incomplete\n"
	"  -q, --quiet               no progress or notes; warnings stay\n"
	"  -h, --help, -V, --version\n";

static bool has_hex_prefix(const char *text)
{
	return text[0] == '0' && tolower((unsigned char)text[1]) == 'x';
}

static bool parse_number(const char *text, uint64_t limit, uint64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, has_hex_prefix(text) ? 16 : 10);
	return isdigit((unsigned char)text[0]) && !*end && !errno && *value <= limit;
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
	if (file.kind == FILE_RAW_IMAGE && file.placement != TCS_PLACE_AT)
		return complain(EXIT_USAGE,
				"--raw-image needs the address of the code: %s@0xADDRESS", text);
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

static enum exit_code add_selection(struct options *options, enum tcs_selector selector,
				    const char *text)
{
	static const char *const names[] = { "id", "cpu", "pid", "tid" };
	uint64_t value;

	if (!parse_number(text, UINT32_MAX, &value))
		return complain(EXIT_USAGE,
				"--%s takes one number, in decimal or after 0x, not '%s'",
				names[selector], text);
	return report(tcs_decoder_select(options->decoder, selector, (int64_t)value));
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

static enum exit_code take_option(struct options *options, const struct tool *tool, int code,
				  const char *value)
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
	case 'o':
		options->output = value;
		return EXIT_DONE;
	case OPTION_JSON:
		options->flags |= TCS_WRITE_JSON;
		return EXIT_DONE;
	case OPTION_STRICT:
		options->strict = true;
		return EXIT_DONE;
	case 'q':
		options->quiet = true;
		return EXIT_DONE;
	case 'h':
		printf("Usage: %s [OPTION]... [INPUT]...\n%s%s", tool->name, tool->help,
		       shared_help);
		options->done = true;
		return EXIT_DONE;
	default:
		printf("%s (libtracecs) %s, with OpenCSD %s\n", tool->name, tcs_version(),
		       tcs_opencsd_version());
		options->done = true;
		return EXIT_DONE;
	}
}

static enum exit_code refuse(const struct tool *tool, int code, const char *word)
{
	char letter[] = { '-', (char)optopt, '\0' };

	if (word[0] != '-' || word[1] != '-')
		word = letter;
	if (code == ':')
		return complain(EXIT_USAGE, "%s needs a value; see %s --help", word, tool->name);
	return complain(EXIT_USAGE, "'%s' is not an option; see %s --help", word, tool->name);
}

static bool is_shared(int code)
{
	for (size_t i = 0; i < sizeof(shared_options) / sizeof(shared_options[0]); i++)
		if (shared_options[i].val == code)
			return true;
	return code == OPTION_INPUT;
}

enum exit_code options_parse(struct options *options, const struct tool *tool, void *data, int argc,
			     char **argv)
{
	struct option all[MOST_OPTIONS] = { 0 };
	size_t count = sizeof(shared_options) / sizeof(shared_options[0]);
	enum exit_code status = EXIT_DONE;
	char letters[MOST_OPTIONS];
	int code;

	options->files = calloc((size_t)argc + 1, sizeof(*options->files));
	if (!options->files)
		return complain(EXIT_FAILED, "out of memory");
	memcpy(all, shared_options, sizeof(shared_options));
	for (const struct option *own = tool->options; own->name; own++)
		all[count++] = *own;
	/* The '-' keeps inputs in their place among the options, even under POSIXLY_CORRECT. */
	snprintf(letters, sizeof(letters), "-:i:k:o:qhV%s", tool->short_options);
	while (!status && !options->done &&
	       (code = getopt_long(argc, argv, letters, all, NULL)) != -1) {
		if (code == '?' || code == ':')
			status = refuse(tool, code, argv[optind - 1]);
		else if (is_shared(code))
			status = take_option(options, tool, code, optarg);
		else
			status = tool->take_option(data, code, optarg);
	}
	for (; !status && !options->done && optind < argc; optind++)
		status = take_option(options, tool, OPTION_INPUT, argv[optind]);
	return status;
}
