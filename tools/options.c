// SPDX-License-Identifier: BSD-3-Clause
#include "options.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "option_values.h"

#define MOST_OPTIONS 96
/* With this bit, an option's code means the same for the baseline alone. */
#define BASELINE 0x1000

/* Lists of these end with a code of 0. */
struct given_option {
	int code;
	const char *value;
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
	{ "modules", required_argument, NULL, OPTION_MODULES },
	{ "patches", required_argument, NULL, OPTION_PATCHES },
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
	{ "jobs", required_argument, NULL, 'j' },
	{ "output", required_argument, NULL, 'o' },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "full-names", no_argument, NULL, OPTION_FULL_NAMES },
	{ "follow", no_argument, NULL, OPTION_FOLLOW },
	{ "strict", no_argument, NULL, OPTION_STRICT },
	{ "quiet", no_argument, NULL, 'q' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

static const struct option report_options[] = {
	{ "save", required_argument, NULL, OPTION_SAVE },
	{ 0 },
};

static const struct option baseline_options[] = {
	{ "diff", required_argument, NULL, BASELINE | OPTION_INPUT },
	{ "baseline-elf", required_argument, NULL, BASELINE | OPTION_ELF },
	{ "baseline-raw-image", required_argument, NULL, BASELINE | OPTION_RAW_IMAGE },
	{ "baseline-sysroot", required_argument, NULL, BASELINE | OPTION_SYSROOT },
	{ "baseline-symdir", required_argument, NULL, BASELINE | OPTION_SYMDIR },
	{ "baseline-kallsyms", required_argument, NULL, BASELINE | OPTION_KALLSYMS },
	{ "baseline-from", required_argument, NULL, BASELINE | OPTION_FROM },
	{ "baseline-to", required_argument, NULL, BASELINE | OPTION_TO },
	{ "baseline-last", required_argument, NULL, BASELINE | OPTION_LAST },
	{ 0 },
};

static const char report_help[] =
	"  --save FILE               also keep the counts, in a file that is an INPUT\n";

static const char baseline_help[] =
	"  --diff BASELINE           what changed in each function since that input\n"
	"  --baseline-elf, --baseline-raw-image, --baseline-sysroot, --baseline-symdir,\n"
	"  --baseline-kallsyms       the baseline's own code\n"
	"  --baseline-from X, --baseline-to X, --baseline-last X\n"
	"                            its own part; without --diff, of the same input\n";

static const char shared_help[] =
	"\n"
	"INPUT is a perf.data file or directory (the default), a snapshot directory,\n"
	"a raw dump, saved counts, or - for standard input. Several are summed.\n"
	"\n"
	"Code:\n"
	"  --elf FILE[@ADDRESS]      code and symbols; ADDRESS is 0x..., where its first\n"
	"                            segment was loaded, or +0x..., a slide\n"
	"  --raw-image FILE@ADDRESS  a copy of memory; Intel HEX or S-records need no @\n"
	"  --sysroot DIR             find recorded files by their paths under DIR\n"
	"  --symdir DIR              find them by build ID or name anywhere under DIR\n"
	"  --source-map OLD=NEW      sources built under OLD are under NEW here\n"
	"  --kallsyms FILE           a copy of the board's /proc/kallsyms\n"
	"  --modules FILE            a copy of its /proc/modules\n"
	"  --patches WORD            the kernel's patches, from the summary of a longer\n"
	"                            trace of the same boot\n"
	"  --ignore-build-id         accept an --elf file of another build\n"
	"\n"
	"Selection (repeatable, and N may be a list; the default is everything):\n"
	"  --buffer NAME, --id N, --cpu N, --pid N, --tid N\n"
	"\n"
	"A part of the trace (X is instructions, as in 12000i, or a time, as in 1.5ms):\n"
	"  --from X, --to X          from X, counted from 0; up to but not including X\n"
	"  --last X                  the last X, or the last before --to\n"
	"\n"
	"Raw dumps:\n"
	"  --framing=HOW             frames, tpiu, dstream or none (default: detect)\n"
	"  --frame-offset N          the first whole frame is at byte N\n"
	"  --write-pointer N         a circular buffer whose next write was at byte N\n"
	"  --trace-size N            only the oldest N bytes are trace\n"
	"  --core NAME               whose registers to use (default: inferred)\n"
	"  --reg NAME=VALUE          one register, such as TRCCONFIGR=0x1001\n"
	"\n"
	"Other:\n"
	"  --follow                  decode a pipe or a growing file as it comes, until\n"
	"                            its end or Ctrl-C: a raw dump, or csrecord -o -\n"
	"  --engine=ENGINE           auto, opencsd, or verify (both, compared)\n"
	"  --clock-hz N              the timestamp rate, where the input lacks it\n"
	"  -j, --jobs N              use up to N threads (default: 0, one for each CPU)\n"
	"  -o, --output FILE         write there, not to standard output\n"
	"  --json                    JSON in place of text\n"
	"  --full-names              keep template arguments and parameters in names\n"
	"  --strict                  exit with 3 if the decode is incomplete\n"
	"  -q, --quiet               no progress or notes; warnings stay\n"
	"  -i, --input; -k, --vmlinux; --symfs\n"
	"                            perf's spellings of INPUT, --elf and --sysroot\n"
	"  -h, --help; -V, --version\n"
	"\n"
	"Examples:\n";

static enum exit_code take_option(struct options *options, const struct tool *tool, int code,
				  const char *value)
{
	if (code == 'h')
		printf("Usage: %s [OPTION]... [INPUT]...\n%s%s%s%s%s", tool->name, tool->help,
		       tool->compare ? baseline_help : "", tool->reports ? report_help : "",
		       shared_help, tool->examples);
	else if (code == 'V')
		printf("%s (libtracecs) %s, with OpenCSD %s\n", tool->name, tcs_version(),
		       tcs_opencsd_version());
	else
		return option_apply(options, code, value);
	options->done = true;
	return EXIT_DONE;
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

static enum exit_code begin(struct options *options, size_t most_files)
{
	enum exit_code status = report(tcs_capture_new(&options->capture));

	if (!status)
		status = report(tcs_decoder_new(options->capture, &options->decoder));
	if (!status)
		status = report(tcs_decoder_set_threads(options->decoder, 0));
	options->files = calloc(most_files + 1, sizeof(*options->files));
	return status || options->files ? status : complain(EXIT_FAILED, "out of memory");
}

static bool was_given(const struct given_option *given, int code)
{
	while (given->code && given->code != code)
		given++;
	return given->code;
}

static bool is_bound(int code)
{
	return code >= OPTION_FROM && code <= OPTION_LAST;
}

static bool baseline_has_bound(const struct given_option *given)
{
	for (; given->code; given++)
		if (given->code & BASELINE && is_bound(given->code & ~BASELINE))
			return true;
	return false;
}

/* Whether an option of the input holds for the baseline too. */
static bool is_inherited(const struct given_option *given, int code)
{
	if (is_bound(code))
		return !baseline_has_bound(given);
	/* These two hold for one boot, and nothing in a trace need show that it is another. */
	if (code == OPTION_INPUT || code == 'i' || code == OPTION_MODULES || code == OPTION_PATCHES)
		return !was_given(given, OPTION_INPUT | BASELINE);
	if (code != OPTION_ELF && code != 'k' && code != OPTION_RAW_IMAGE)
		return !was_given(given, code | BASELINE);
	/* The input's own files would be taken before any that a search finds. */
	for (; given->code; given++)
		if (given->code & BASELINE && given->code != (OPTION_INPUT | BASELINE) &&
		    given->code != (OPTION_KALLSYMS | BASELINE) &&
		    !is_bound(given->code & ~BASELINE))
			return false;
	return true;
}

static bool is_read_once(const char *path)
{
	struct stat status;

	return !strcmp(path, "-") || (!stat(path, &status) && S_ISFIFO(status.st_mode));
}

static enum exit_code make_baseline(struct options *options, const struct tool *tool,
				    const struct given_option *given, size_t count)
{
	struct options *baseline = calloc(1, sizeof(*baseline));
	bool has_input = was_given(given, OPTION_INPUT | BASELINE);
	enum exit_code status;

	if (!baseline)
		return complain(EXIT_FAILED, "out of memory");
	options->baseline = baseline;
	baseline->has_own_part = baseline_has_bound(given);
	if (!has_input && !baseline->has_own_part)
		return complain(EXIT_USAGE, "the --baseline options need --diff BASELINE");
	status = begin(baseline, count);
	for (size_t i = 0; !status && i < count; i++) {
		size_t files = baseline->file_count;

		if (given[i].code & BASELINE || is_inherited(given, given[i].code))
			status = take_option(baseline, tool, given[i].code & ~BASELINE,
					     given[i].value);
		baseline->shares_files |=
			has_input && !(given[i].code & BASELINE) && baseline->file_count > files;
	}
	for (size_t i = 0; !status && !has_input && i < baseline->file_count; i++)
		if (baseline->files[i].kind == FILE_TRACE && is_read_once(baseline->files[i].path))
			status = complain(EXIT_USAGE,
					  "%s can be read only once; to compare two of its parts, "
					  "save it in a file",
					  baseline->files[i].path);
	return status;
}

static void list_options(const struct tool *tool, struct option *all)
{
	const struct option *lists[] = { shared_options, tool->options,
					 tool->reports ? report_options : NULL,
					 tool->compare ? baseline_options : NULL };

	for (size_t i = 0; i < sizeof(lists) / sizeof(lists[0]); i++)
		for (const struct option *option = lists[i]; option && option->name; option++)
			*all++ = *option;
}

static bool is_shared(int code)
{
	for (const struct option *option = shared_options; option->name; option++)
		if (option->val == code)
			return true;
	return code == OPTION_INPUT || code == OPTION_SAVE;
}

enum exit_code options_parse(struct options *options, const struct tool *tool, void *data, int argc,
			     char **argv)
{
	struct given_option *given = calloc((size_t)argc + 1, sizeof(*given));
	enum exit_code status =
		given ? begin(options, (size_t)argc) : complain(EXIT_FAILED, "out of memory");
	struct option all[MOST_OPTIONS] = { 0 };
	char letters[MOST_OPTIONS];
	bool compares = false;
	size_t count = 0;
	int code;

	list_options(tool, all);
	/* The '-' keeps inputs in their place among the options, even under POSIXLY_CORRECT. */
	snprintf(letters, sizeof(letters), "-:i:j:k:o:qhV%s", tool->short_options);
	while (given && !status && !options->done &&
	       (code = getopt_long(argc, argv, letters, all, NULL)) != -1) {
		/* One word can hold any number of -q, and the list has room for one a word. */
		if (code != 'q' && (code & BASELINE || is_shared(code)))
			given[count++] = (struct given_option){ code, optarg };
		if (code == '?' || code == ':')
			status = refuse(tool, code, argv[optind - 1]);
		else if (code & BASELINE)
			compares = true;
		else if (is_shared(code))
			status = take_option(options, tool, code, optarg);
		else
			status = tool->take_option(data, code, optarg);
	}
	for (; given && !status && !options->done && optind < argc; optind++) {
		given[count++] = (struct given_option){ OPTION_INPUT, argv[optind] };
		status = take_option(options, tool, OPTION_INPUT, argv[optind]);
	}
	if (!status && !options->done && compares)
		status = make_baseline(options, tool, given, count);
	if (options->baseline)
		options->baseline->quiet = options->quiet;
	free(given);
	return status;
}

static void clear_side(struct options *options)
{
	for (size_t i = 0; i < options->file_count; i++)
		free(options->files[i].path);
	free(options->files);
	tcs_decoder_free(options->decoder);
	tcs_capture_free(options->capture);
}

void options_clear(struct options *options)
{
	if (options->baseline)
		clear_side(options->baseline);
	free(options->baseline);
	clear_side(options);
}
