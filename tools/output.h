/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TOOLS_OUTPUT_H
#define TCS_TOOLS_OUTPUT_H

#include "options.h"

/* Standard output, or a file that takes its name only when all of it is written. */
struct output {
	FILE *stream;
	char *path;
	char *temporary;
};

enum exit_code output_open(struct output *output, const struct options *options);

/* `status` is how the writing went; the result is how all of it did. */
enum exit_code output_close(struct output *output, enum exit_code status);

#endif
