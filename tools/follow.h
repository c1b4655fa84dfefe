/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TOOLS_FOLLOW_H
#define TCS_TOOLS_FOLLOW_H

#include "options.h"

/* An input that is read as it comes. Times are in seconds. */
struct follower {
	const struct tool *tool;
	void *data; /* the tool's */
	const struct options *options;
	const char *name;
	int fd;
	bool grows; /* it is a file, whose end is only where its writer has got to */
	bool unflushed, catches_signals;
	double waited; /* for input, since the last flush */
	double deadline; /* after a signal; or 0 */
	bool previews;
	bool unshown; /* input has come since the last preview */
	double next_preview;
	int failure; /* an errno value */
};

/* Adds a stream to the capture, which the pass will read from `path`. Close it even on failure. */
enum exit_code follow_open(struct follower *follower, const char *path);

/* Fails if the input could not be read to its end. */
enum exit_code follow_close(struct follower *follower);

#endif
