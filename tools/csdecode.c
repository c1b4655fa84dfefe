// SPDX-License-Identifier: BSD-3-Clause
#include "tool.h"

enum {
	OPTION_FORMAT = FIRST_TOOL_OPTION,
	OPTION_SOURCE
};

struct settings {
	int format;
	unsigned flags;
};

static enum exit_code take_option(void *data, int code, const char *value)
{
	/* In the order of enum tcs_format. */
	static const char *const formats[] = { "insn",    "ranges",  "branches",
					       "packets", "summary", NULL };
	struct settings *settings = data;

	if (code == OPTION_FORMAT)
		return choose("--format", value, formats, &settings->format);
	settings->flags |= TCS_WRITE_SOURCE;
	return EXIT_DONE;
}

static struct tcs_error *write_trace(void *data, struct tcs_decoder *decoder, unsigned flags,
				     FILE *stream)
{
	const struct settings *settings = data;

	return tcs_write_trace(decoder, (enum tcs_format)settings->format, flags | settings->flags,
			       stream);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "format", required_argument, NULL, OPTION_FORMAT },
		{ "source", no_argument, NULL, OPTION_SOURCE },
		{ 0 },
	};
	static const struct tool tool = {
		.name = "csdecode",
		.help = "Print what ran, from Arm CoreSight trace: csdecode trace.bin --elf "
			"vmlinux\n"
			"\n"
			"  --format=FORMAT           insn (default), ranges, branches, packets or "
			"summary\n"
			"  --source                  show source lines among the instructions\n",
		.short_options = "",
		.options = options,
		.take_option = take_option,
		.write = write_trace,
	};
	struct settings settings = { TCS_FORMAT_INSTRUCTIONS, 0 };

	return tool_main(&tool, &settings, argc, argv);
}
