/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TOOLS_REMOTE_H
#define TOOLS_REMOTE_H

#include <stdbool.h>
#include <stddef.h>

#define REMOTE_HELP                                                                             \
	"      --remote [USER@]HOST   run on that board, through ssh, and keep the output here\n" \
	"      --ssh COMMAND          the ssh command with its options (or $CSRECORD_SSH)\n"    \
	"      --remote-csrecord CMD  how to start csrecord on the board\n"                     \
	"      --push                 use a static build from here even if the board has one\n" \
	"      --sudo                 run csrecord on the board through 'sudo -n'\n"            \
	"      --bundle DIR           copy the mapped binaries into DIR, for --sysroot\n"

struct tcs_recorder;
struct tcs_uplink;

struct remote_options {
	const char *host;
	const char *ssh;
	const char *csrecord;
	const char *bundle;
	bool push;
	bool sudo;
	struct tcs_uplink *uplink; /* set on the board, which gets the workstation's arguments */
};

/* Calls `run`, with an uplink and the workstation's arguments if these are "--serve". */
int remote_main(int argc, char **argv, int (*run)(int, char **, struct tcs_uplink *));

/* Whether remote_run() must take over. It also refuses options that lack their --remote. */
static inline bool remote_wanted(const struct remote_options *options)
{
	return !options->uplink && (options->host || options->ssh || options->csrecord ||
				    options->push || options->sudo);
}

/* Returns the exit code. `output` is NULL if no file is to be written. */
int remote_run(const struct remote_options *options, const char *output, bool has_command,
	       char **argv);

/* After a recording: fills the bundle, or sends the workstation what it lacks, or does nothing. */
bool remote_copy_files(const struct remote_options *options, const struct tcs_recorder *recorder);

#endif
