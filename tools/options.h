/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TOOLS_OPTIONS_H
#define TCS_TOOLS_OPTIONS_H

#include "tool.h"

/* What the options that all decoding tools share have asked for. */
struct options {
	struct tcs_capture *capture;
	struct tcs_decoder *decoder;
	const char *output;
	const char *save;
	struct options *baseline; /* with --diff */
	bool shares_files; /* a baseline that has the input's --elf or --raw-image */
	bool has_own_part; /* a baseline with --baseline-from, -to or -last */
	unsigned flags;
	bool strict;
	bool follow;
	bool quiet;
	bool done; /* help or the version was printed */
	struct file_argument *files;
	size_t file_count;
};

struct file_argument {
	enum {
		FILE_TRACE,
		FILE_ELF,
		FILE_RAW_IMAGE
	} kind;
	char *path;
	enum tcs_placement placement;
	uint64_t address;
};

/* Makes the capture and decoder, applies settings, and lists the files without opening them. */
enum exit_code options_parse(struct options *options, const struct tool *tool, void *data, int argc,
			     char **argv);

void options_clear(struct options *options);

#endif
