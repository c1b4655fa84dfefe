/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TOOLS_TOOL_H
#define TCS_TOOLS_TOOL_H

#include <getopt.h>
#include <stdbool.h>
#include <stdio.h>

#include <tracecs.h>

#include "message.h"

/* A tool's own long options take their codes from here up. */
#define FIRST_TOOL_OPTION 512

/* What is particular to one of the tools that decode. */
struct tool {
	const char *name;
	const char *help; /* what it does, and its own options */
	const char *examples;
	const char *short_options;
	const struct option *options;
	bool reports; /* it writes only when it has decoded everything, and takes --save */
	/* These get the data that is given to tool_main(). */
	enum exit_code (*take_option)(void *data, int code, const char *value);
	struct tcs_error *(*write)(void *data, struct tcs_decoder *decoder, unsigned flags,
				   FILE *stream);
	/* Optional: before any file is opened; it may change where the output goes. */
	enum exit_code (*prepare)(void *data, unsigned flags, const char **output);
	/* Optional: whether the report is the same whichever thread and CPU ran the code. */
	bool (*merges_counts)(const void *data);
	/* Optional: when all is written, while the decoder is still there. */
	enum exit_code (*finish)(void *data);
	/* Optional: for --follow on a terminal, a report of the counts so far. */
	struct tcs_error *(*preview)(void *data, struct tcs_decoder *decoder, FILE *stream);
	/* Optional: gives the tool --diff, which calls this in place of write(). `parts`: the
	 * baseline has bounds of its own. */
	struct tcs_error *(*compare)(void *data, struct tcs_decoder *baseline,
				     struct tcs_decoder *decoder, bool parts, FILE *stream);
};

int tool_main(const struct tool *tool, void *data, int argc, char **argv);

/* For an option that may be repeated: adds a line to `*lines`, which the caller frees. */
enum exit_code add_line(char **lines, const char *option, const char *value);

/* Reads a whole number of at least `least`. */
enum exit_code take_count(const char *option, const char *value, unsigned least, unsigned *count);

/* Finds a value among names that end with NULL, and lists them if it is not there. */
enum exit_code choose(const char *option, const char *value, const char *const *names, int *index);

/* The same for a table by the values of an enum, in which those that are not offered are NULL. */
enum exit_code choose_among(const char *option, const char *value, const char *const *names,
			    size_t count, int *index);

#endif
