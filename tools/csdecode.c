// SPDX-License-Identifier: BSD-3-Clause
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tool.h"

enum {
	OPTION_FORMAT = FIRST_TOOL_OPTION,
	OPTION_SOURCE,
	OPTION_FUNCTION,
	OPTION_NO_INLINE,
	OPTION_BACKTRACE,
	OPTION_AT,
	OPTION_MAX_DEPTH,
	OPTION_GDB,
};

struct settings {
	struct tcs_output output;
	struct tcs_amount at;
	char *functions;
	bool serves_gdb, shapes_output, reads_standard_input;
	unsigned gdb_flags;
};

static enum exit_code take_option(void *data, int code, const char *value)
{
	static const char *const formats[] = {
		[TCS_FORMAT_INSTRUCTIONS] = "insn", [TCS_FORMAT_RANGES] = "ranges",
		[TCS_FORMAT_BRANCHES] = "branches", [TCS_FORMAT_PACKETS] = "packets",
		[TCS_FORMAT_SUMMARY] = "summary",   [TCS_FORMAT_CALLS] = "calls",
	};
	struct settings *settings = data;
	struct tcs_output *output = &settings->output;
	int format;

	*(code == OPTION_GDB ? &settings->serves_gdb : &settings->shapes_output) = true;
	if (code == OPTION_GDB) {
		settings->gdb_flags = value ? TCS_GDB_KERNEL : 0;
		return value ? choose("--gdb", value, (const char *const[]){ "kernel", NULL },
				      &format)
			     : EXIT_DONE;
	}
	if (code == OPTION_AT) {
		output->at = &settings->at;
		return report(tcs_amount_parse(value, &settings->at));
	}
	if (code == OPTION_FUNCTION)
		return add_line(&settings->functions, "--function", value);
	if (code == OPTION_MAX_DEPTH)
		return take_count("--max-depth", value, 1, &output->max_depth);
	if (code == OPTION_BACKTRACE)
		output->format = TCS_FORMAT_BACKTRACE;
	else if (code == OPTION_SOURCE)
		output->flags |= TCS_WRITE_SOURCE;
	else if (code == OPTION_NO_INLINE)
		output->flags |= TCS_WRITE_NO_INLINE;
	else if (choose_among("--format", value, formats, sizeof(formats) / sizeof(*formats),
			      &format))
		return EXIT_USAGE;
	else
		output->format = (enum tcs_format)format;
	return EXIT_DONE;
}

static enum exit_code check_gdb(void *data, unsigned flags, const char **output)
{
	const struct settings *settings = data;

	if (!settings->serves_gdb)
		return EXIT_DONE;
	if (settings->shapes_output || (flags & TCS_WRITE_JSON) || *output)
		return complain(EXIT_USAGE, "--gdb prints nothing itself, so it takes no -o and no "
					    "option for a format");
	if (settings->reads_standard_input)
		return complain(EXIT_USAGE, "--gdb talks to gdb on standard input, so the trace "
					    "must be a file");
	if (isatty(STDIN_FILENO))
		return complain(EXIT_USAGE, "--gdb is for gdb to run: gdb-multiarch PROGRAM -ex "
					    "'target remote | csdecode --gdb INPUT'");
	return EXIT_DONE;
}

/* While its socket for errors is open, gdb polls it after each byte that it reads from us. */
static void close_errors(void *data)
{
	struct stat status;
	int null;

	(void)data;
	if (fstat(STDERR_FILENO, &status) != 0 || !S_ISSOCK(status.st_mode))
		return;
	null = open("/dev/null", O_WRONLY);
	if (null >= 0) {
		dup2(null, STDERR_FILENO);
		close(null);
	}
}

static struct tcs_error *write_trace(void *data, struct tcs_decoder *decoder, unsigned flags,
				     FILE *stream)
{
	struct settings *settings = data;
	struct tcs_output *output = &settings->output;

	if (settings->serves_gdb)
		return tcs_serve_gdb(decoder, settings->gdb_flags, STDIN_FILENO, STDOUT_FILENO,
				     close_errors, NULL);
	output->flags |= flags;
	output->function = settings->functions;
	return tcs_write(decoder, output, stream);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "format", required_argument, NULL, OPTION_FORMAT },
		{ "source", no_argument, NULL, OPTION_SOURCE },
		{ "function", required_argument, NULL, OPTION_FUNCTION },
		{ "no-inline", no_argument, NULL, OPTION_NO_INLINE },
		{ "backtrace", no_argument, NULL, OPTION_BACKTRACE },
		{ "at", required_argument, NULL, OPTION_AT },
		{ "max-depth", required_argument, NULL, OPTION_MAX_DEPTH },
		{ "gdb", optional_argument, NULL, OPTION_GDB },
		{ 0 },
	};
	static const char help[] =
		"Print what ran, from Arm CoreSight trace.\n"
		"\n"
		"  --format=FORMAT           insn (default), ranges, branches, calls, packets\n"
		"                            or summary\n"
		"  --source                  show source lines among the instructions\n"
		"  --function NAME           only what ran between its entries and exits; it may\n"
		"                            be a glob, and be repeated\n"
		"  --max-depth N             only N levels of calls\n"
		"  --backtrace               each thread's stack at the end of the trace\n"
		"  --at X                    or at instruction or time X, as for --from\n"
		"  --no-inline               no inlined functions among the calls or stacks\n"
		"  --gdb[=kernel]            let gdb run the last program, or the kernel,\n"
		"                            forwards and backwards\n";
	static const char examples[] =
		"  csdecode trace.bin --elf vmlinux             # every instruction of a raw dump\n"
		"  csdecode --last 200i --source                # how perf.data ends\n"
		"  csdecode --format=calls --function main      # the calls, as a tree\n"
		"  csdecode --backtrace --at 1.5ms              # the stacks at that time\n"
		"  csdecode --format=summary                    # sources, and files not found\n"
		"  gdb-multiarch app -ex 'target remote | csdecode --gdb perf.data'\n";
	static const struct tool tool = {
		.name = "csdecode",
		.help = help,
		.examples = examples,
		.short_options = "",
		.options = options,
		.take_option = take_option,
		.write = write_trace,
		.prepare = check_gdb,
	};
	struct settings settings = { .output.size = sizeof(settings.output) };
	int status;

	for (int i = 1; i < argc; i++)
		settings.reads_standard_input |= strcmp(argv[i], "-") == 0;
	status = tool_main(&tool, &settings, argc, argv);
	free(settings.functions);
	return status;
}
