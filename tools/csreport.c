// SPDX-License-Identifier: BSD-3-Clause
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tool.h"

#define MOST_KEYS 16

enum {
	OPTION_FORMAT = FIRST_TOOL_OPTION,
	OPTION_LATENCY,
	OPTION_FUNCTION,
	OPTION_NO_INLINE,
	OPTION_OBJECT,
	OPTION_MIN_DURATION,
	OPTION_TOP,
	OPTION_PERCENT_LIMIT,
	OPTION_MAX_DEPTH,
	OPTION_HISTOGRAM,
	OPTION_SLOWEST,
	OPTION_PER_CALL,
	OPTION_EXPLAIN,
	OPTION_CRASH,
};

static const char *const formats[] = {
	[TCS_FORMAT_FLAT] = "flat",           [TCS_FORMAT_CALL_GRAPH] = "call-graph",
	[TCS_FORMAT_LATENCY] = "latency",     [TCS_FORMAT_ANNOTATE] = "annotate",
	[TCS_FORMAT_CALLGRIND] = "callgrind", [TCS_FORMAT_FOLDED] = "folded",
	[TCS_FORMAT_TIMELINE] = "timeline",   [TCS_FORMAT_PPROF] = "pprof",
	[TCS_FORMAT_AUTOFDO] = "autofdo",     [TCS_FORMAT_BOLT] = "bolt",
	[TCS_FORMAT_HTML] = "html",           [TCS_FORMAT_CRASH] = "crash",
};

struct settings {
	struct tcs_output output;
	enum tcs_key keys[MOST_KEYS];
	struct tcs_amount min_duration;
	const char *format; /* NULL until one is chosen */
	char *functions, *objects;
	bool has_limit;
};

static enum exit_code take_keys(struct settings *settings, const char *value)
{
	enum exit_code status = EXIT_DONE;

	do {
		size_t length = strcspn(value, ",");
		char name[32];

		if (settings->output.key_count == MOST_KEYS)
			return complain(EXIT_USAGE, "--sort has too many keys; name each once");
		snprintf(name, sizeof(name), "%.*s", (int)length, value);
		status = report(tcs_key_parse(name, &settings->keys[settings->output.key_count++]));
		value += length;
	} while (!status && *value++);
	return status;
}

static enum exit_code take_format(struct settings *settings, const char *name)
{
	int index;

	if (choose_among("--format", name, formats, sizeof(formats) / sizeof(*formats), &index))
		return EXIT_USAGE;
	if (settings->format && settings->format != formats[index])
		return complain(EXIT_USAGE,
				"%s and %s are different reports; ask for one at a time",
				settings->format, name);
	settings->format = formats[index];
	settings->output.format = (enum tcs_format)index;
	return EXIT_DONE;
}

static enum exit_code take_percentage(const char *value, double *percent)
{
	char *end;

	*percent = strtod(value, &end);
	if (end > value && !end[*end == '%'] && *percent >= 0 && *percent <= 100)
		return EXIT_DONE;
	return complain(EXIT_USAGE,
			"--percent-limit takes a number from 0 to 100, as in 0.5, not '%s'", value);
}

static enum exit_code take_detail(struct settings *settings, unsigned flag)
{
	settings->output.flags |= flag;
	return take_format(settings, "latency");
}

static enum exit_code take_option(void *data, int code, const char *value)
{
	struct settings *settings = data;
	struct tcs_output *output = &settings->output;

	settings->has_limit |= code == OPTION_TOP || code == OPTION_PERCENT_LIMIT;
	switch (code) {
	case 's':
		return take_keys(settings, value);
	case 'g':
		return take_format(settings, "call-graph");
	case OPTION_LATENCY:
		return take_format(settings, "latency");
	case OPTION_CRASH:
		return take_format(settings, "crash");
	case OPTION_FORMAT:
		return take_format(settings, value);
	case OPTION_FUNCTION:
		return add_line(&settings->functions, "--function", value);
	case OPTION_OBJECT:
		return add_line(&settings->objects, "--object", value);
	case OPTION_TOP:
		return take_count("--top", value, 0, &output->top);
	case OPTION_PERCENT_LIMIT:
		return take_percentage(value, &output->percent_limit);
	case OPTION_MAX_DEPTH:
		return take_count("--max-depth", value, 1, &output->max_depth);
	case OPTION_HISTOGRAM:
		return take_detail(settings, TCS_WRITE_HISTOGRAM);
	case OPTION_PER_CALL:
		return take_detail(settings, TCS_WRITE_PER_CALL);
	case OPTION_EXPLAIN:
		return take_detail(settings, TCS_WRITE_EXPLAIN);
	case OPTION_SLOWEST:
		return take_count("--slowest", value, 1, &output->slowest)
			       ? EXIT_USAGE
			       : take_detail(settings, 0);
	case OPTION_MIN_DURATION:
		settings->output.min_duration = &settings->min_duration;
		return report(tcs_amount_parse(value, &settings->min_duration));
	default:
		settings->output.flags |= TCS_WRITE_NO_INLINE;
		return EXIT_DONE;
	}
}

static enum exit_code prepare(void *data, unsigned flags, const char **output)
{
	struct settings *settings = data;

	settings->output.flags |= flags;
	settings->output.function = settings->functions;
	settings->output.object = settings->objects;
	if (!settings->has_limit && (!*output || !strcmp(*output, "-")) && isatty(STDOUT_FILENO))
		settings->output.flags |= TCS_WRITE_BRIEF;
	return EXIT_DONE;
}

static bool merges_counts(const void *data)
{
	return tcs_output_can_merge_counts(&((const struct settings *)data)->output);
}

static struct tcs_error *write_report(void *data, struct tcs_decoder *decoder, unsigned flags,
				      FILE *stream)
{
	(void)flags;
	return tcs_write(decoder, &((struct settings *)data)->output, stream);
}

static struct tcs_error *preview(void *data, struct tcs_decoder *decoder, FILE *stream)
{
	const struct tcs_output *wanted = &((const struct settings *)data)->output;
	struct tcs_output flat = { .size = sizeof(flat),
				   .format = TCS_FORMAT_FLAT,
				   .flags = wanted->flags & TCS_WRITE_FULL_NAMES,
				   .keys = wanted->keys,
				   .key_count = wanted->key_count };

	return tcs_write(decoder, &flat, stream);
}

static struct tcs_error *compare(void *data, struct tcs_decoder *baseline,
				 struct tcs_decoder *decoder, bool parts, FILE *stream)
{
	struct settings *settings = data;

	/* Fewer calls fit into a part when each costs more, so sums alone would mislead. */
	if (parts && !settings->format)
		settings->output.format = TCS_FORMAT_CALL_GRAPH;
	return tcs_write_diff(baseline, decoder, &settings->output, stream);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "sort", required_argument, NULL, 's' },
		{ "call-graph", no_argument, NULL, 'g' },
		{ "latency", no_argument, NULL, OPTION_LATENCY },
		{ "format", required_argument, NULL, OPTION_FORMAT },
		{ "function", required_argument, NULL, OPTION_FUNCTION },
		{ "no-inline", no_argument, NULL, OPTION_NO_INLINE },
		{ "object", required_argument, NULL, OPTION_OBJECT },
		{ "min-duration", required_argument, NULL, OPTION_MIN_DURATION },
		{ "dsos", required_argument, NULL, OPTION_OBJECT },
		{ "top", required_argument, NULL, OPTION_TOP },
		{ "percent-limit", required_argument, NULL, OPTION_PERCENT_LIMIT },
		{ "max-depth", required_argument, NULL, OPTION_MAX_DEPTH },
		{ "histogram", no_argument, NULL, OPTION_HISTOGRAM },
		{ "slowest", required_argument, NULL, OPTION_SLOWEST },
		{ "per-call", no_argument, NULL, OPTION_PER_CALL },
		{ "explain", no_argument, NULL, OPTION_EXPLAIN },
		{ "crash", no_argument, NULL, OPTION_CRASH },
		{ 0 },
	};
	static const char help[] =
		"Count instructions by function, from Arm CoreSight trace.\n"
		"\n"
		"  -s, --sort KEY[,KEY]...   the columns, from command, object, symbol, cpu,\n"
		"                            thread and line (default: command,object,symbol)\n"
		"  -g, --call-graph          self, total and calls, with callers and callees\n"
		"  --latency                 how long calls and interrupts took\n"
		"  --explain                 why the slowest call took longer than a typical one\n"
		"  --histogram, --slowest N, --per-call\n"
		"                            their spread, the N slowest calls, or every call\n"
		"  --crash                   the fault, the stacks and the returns that led to it\n"
		"  --format=FORMAT           annotate, callgrind, folded, timeline, pprof,\n"
		"                            autofdo, bolt or html\n"
		"  --function NAME           only what ran between its entries and exits; it may\n"
		"                            be a glob, and be repeated\n"
		"  --no-inline               no frames for inlined functions\n"
		"  --object NAME, --dsos     only the rows of that binary; may be repeated\n"
		"  --top N                   only N rows; 0 shows all on a terminal too\n"
		"  --percent-limit P         only rows with at least P percent\n"
		"  --max-depth N             only N levels of calls\n"
		"  --min-duration X          a timeline's shortest slice, such as 10us or 500i\n";
	static const char examples[] =
		"  csreport trace.bin --elf vmlinux             # hot functions of a raw dump\n"
		"  csreport --sysroot rootfs --symdir build     # of perf.data, stripped\n"
		"  csreport --format=html -o report.html        # flame graph and timeline\n"
		"  csreport --diff old.data new.data            # what changed\n"
		"  csreport --explain                           # why one call was slow\n";
	static const struct tool tool = {
		.name = "csreport",
		.help = help,
		.examples = examples,
		.short_options = "s:g",
		.options = options,
		.reports = true,
		.take_option = take_option,
		.prepare = prepare,
		.merges_counts = merges_counts,
		.write = write_report,
		.preview = preview,
		.compare = compare,
	};
	struct settings settings = { .output = { .size = sizeof(settings.output),
						 .format = TCS_FORMAT_FLAT,
						 .keys = settings.keys } };
	int status = tool_main(&tool, &settings, argc, argv);

	free(settings.functions);
	free(settings.objects);
	return status;
}
