// SPDX-License-Identifier: BSD-3-Clause
#include <string.h>

#include "tool.h"

#define MOST_KEYS 16

enum {
	OPTION_FORMAT = FIRST_TOOL_OPTION,
	OPTION_LATENCY,
	OPTION_FUNCTION,
	OPTION_NO_INLINE,
	OPTION_OBJECT,
	OPTION_MIN_DURATION,
};

static const char *const formats[] = {
	[TCS_FORMAT_FLAT] = "flat",           [TCS_FORMAT_CALL_GRAPH] = "call-graph",
	[TCS_FORMAT_LATENCY] = "latency",     [TCS_FORMAT_ANNOTATE] = "annotate",
	[TCS_FORMAT_CALLGRIND] = "callgrind", [TCS_FORMAT_FOLDED] = "folded",
	[TCS_FORMAT_TIMELINE] = "timeline",   [TCS_FORMAT_PPROF] = "pprof",
	[TCS_FORMAT_AUTOFDO] = "autofdo",     [TCS_FORMAT_BOLT] = "bolt",
	[TCS_FORMAT_HTML] = "html",
};

struct settings {
	struct tcs_output output;
	enum tcs_key keys[MOST_KEYS];
	struct tcs_amount min_duration;
	const char *format; /* NULL until one is chosen */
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

static enum exit_code take_option(void *data, int code, const char *value)
{
	struct settings *settings = data;

	switch (code) {
	case 's':
		return take_keys(settings, value);
	case 'g':
		return take_format(settings, "call-graph");
	case OPTION_LATENCY:
		return take_format(settings, "latency");
	case OPTION_FORMAT:
		return take_format(settings, value);
	case OPTION_FUNCTION:
		settings->output.function = value;
		return EXIT_DONE;
	case OPTION_OBJECT:
		settings->output.object = value;
		return EXIT_DONE;
	case OPTION_MIN_DURATION:
		settings->output.min_duration = &settings->min_duration;
		return report(tcs_amount_parse(value, &settings->min_duration));
	default:
		settings->output.flags |= TCS_WRITE_NO_INLINE;
		return EXIT_DONE;
	}
}

static bool merges_counts(const void *data)
{
	return tcs_output_can_merge_counts(&((const struct settings *)data)->output);
}

static struct tcs_error *write_report(void *data, struct tcs_decoder *decoder, unsigned flags,
				      FILE *stream)
{
	struct settings *settings = data;

	settings->output.flags |= flags;
	return tcs_write(decoder, &settings->output, stream);
}

static struct tcs_error *preview(void *data, struct tcs_decoder *decoder, FILE *stream)
{
	const struct tcs_output *wanted = &((const struct settings *)data)->output;
	struct tcs_output flat = { .size = sizeof(flat),
				   .format = TCS_FORMAT_FLAT,
				   .keys = wanted->keys,
				   .key_count = wanted->key_count };

	return tcs_write(decoder, &flat, stream);
}

static struct tcs_error *compare(struct tcs_decoder *baseline, struct tcs_decoder *decoder,
				 unsigned flags, FILE *stream)
{
	struct tcs_diff *diff = NULL;
	struct tcs_error *error = tcs_diff_new(baseline, decoder, &diff);

	if (!error)
		error = tcs_diff_write(diff, flags, stream);
	tcs_diff_free(diff);
	return error;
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
		{ 0 },
	};
	static const char help[] =
		"Count instructions by function, from Arm CoreSight trace.\n"
		"\n"
		"  -s, --sort KEY[,KEY]...   the columns, from command, object, symbol, cpu,\n"
		"                            thread and line (default: command,object,symbol)\n"
		"  -g, --call-graph          self, total and calls, with callers and callees\n"
		"  --latency                 how long calls and interrupts took\n"
		"  --format=FORMAT           annotate, callgrind, folded, timeline, pprof,\n"
		"                            autofdo, bolt or html\n"
		"  --function NAME           only what ran between its entries and exits\n"
		"  --no-inline               no frames for inlined functions\n"
		"  --object NAME             the binary for autofdo, bolt and annotate\n"
		"  --min-duration X          a timeline's shortest slice, such as 10us or 500i\n";
	static const char examples[] =
		"  csreport trace.bin --elf vmlinux             # hot functions of a raw dump\n"
		"  csreport --sysroot rootfs --symdir build     # of perf.data, stripped\n"
		"  csreport --format=html -o report.html        # flame graph and timeline\n"
		"  csreport --diff old.data new.data            # what changed\n";
	static const struct tool tool = {
		.name = "csreport",
		.help = help,
		.examples = examples,
		.short_options = "s:g",
		.options = options,
		.reports = true,
		.take_option = take_option,
		.merges_counts = merges_counts,
		.write = write_report,
		.preview = preview,
		.compare = compare,
	};
	struct settings settings = { .output = { .size = sizeof(settings.output),
						 .format = TCS_FORMAT_FLAT,
						 .keys = settings.keys } };

	return tool_main(&tool, &settings, argc, argv);
}
