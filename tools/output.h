/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TOOLS_OUTPUT_H
#define TCS_TOOLS_OUTPUT_H

#include "options.h"

enum output_kind {
	OUTPUT_REPORT,
	OUTPUT_COUNTS,
};

/* Standard output, or a file that takes its name only when all of it is written. */
struct output {
	const struct options *options;
	enum output_kind kind;
	const char *name; /* for messages */
	FILE *stream;
	char *path;
	char *temporary;
};

/* Close it even if this fails. */
enum exit_code output_open(struct output *output, const struct options *options,
			   enum output_kind kind);

/* As report(), but names the file where the library knows only a stream. */
enum exit_code output_report(const struct output *output, struct tcs_error *error);

/* `status` is how the writing went; the result is how all of it did. */
enum exit_code output_close(struct output *output, enum exit_code status);

#endif
