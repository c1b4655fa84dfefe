/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TOOLS_RECORD_OPTIONS_H
#define TCS_TOOLS_RECORD_OPTIONS_H

#include <tracecs/remote.h>

#include "message.h"

struct remote_options {
	const char *host, *ssh, *csrecord, *bundle;
	unsigned flags; /* enum tcs_remote_flag */
};

/* What csrecord's command line asks for. */
struct record_options {
	struct tcs_record_settings settings; /* `notify` prints, and obeys `quiet` */
	struct remote_options remote;
	bool check;
	bool json;
	bool quiet;
	bool done; /* help or the version was printed */

	int *pids, *cpus;
	const char **filters;
};

/* Release the options even after a failure. They must not move. */
enum exit_code record_options_parse(struct record_options *options, int argc, char **argv);
void record_options_release(struct record_options *options);

#endif
