// SPDX-License-Identifier: BSD-3-Clause
#include <string.h>

#include "tool.h"

#define MOST_KEYS 16

struct settings {
	enum tcs_key keys[MOST_KEYS];
	size_t key_count;
};

static enum exit_code take_option(void *data, int code, const char *value)
{
	struct settings *settings = data;
	enum exit_code status = EXIT_DONE;

	(void)code;
	do {
		size_t length = strcspn(value, ",");
		char name[32];

		if (settings->key_count == MOST_KEYS)
			return complain(EXIT_USAGE, "--sort has too many keys; name each once");
		snprintf(name, sizeof(name), "%.*s", (int)length, value);
		status = report(tcs_key_parse(name, &settings->keys[settings->key_count++]));
		value += length;
	} while (!status && *value++);
	return status;
}

static struct tcs_error *write_report(void *data, struct tcs_decoder *decoder, unsigned flags,
				      FILE *stream)
{
	const struct settings *settings = data;
	struct tcs_profile *profile = NULL;
	struct tcs_error *error =
		tcs_profile_new(decoder, settings->keys, settings->key_count, &profile);

	if (!error)
		error = tcs_write_profile(profile, flags, stream);
	tcs_profile_free(profile);
	return error;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "sort", required_argument, NULL, 's' },
		{ 0 },
	};
	static const struct tool tool = {
		.name = "csreport",
		.help = "Count instructions by function, from Arm CoreSight trace:\n"
			"csreport trace.bin --elf vmlinux\n"
			"\n"
			"  -s, --sort KEY[,KEY]...   the columns, from command, object, symbol, "
			"cpu,\n"
			"                            thread and line (default: "
			"command,object,symbol)\n",
		.short_options = "s:",
		.options = options,
		.take_option = take_option,
		.write = write_report,
	};
	struct settings settings = { 0 };

	return tool_main(&tool, &settings, argc, argv);
}
