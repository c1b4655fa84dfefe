/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_SYSTEM_COMMAND_H
#define TCS_RECORD_SYSTEM_COMMAND_H

#include <stdbool.h>
#include <sys/types.h>

#include "util/error.h"

/* A program that a capture starts. All zeros is none. */
struct command {
	const char *name;
	pid_t pid; /* 0 once it has been waited for */
	int gate;
	bool held;
	bool stops_at_exec;
	int status; /* as from waitpid; -1 if unknown */
};

/* Forks, and holds the child before its exec. */
struct tcs_error *tcsi_command_prepare(struct command *command, char *const *words,
				       bool output_to_stderr);

/* Has it stop before its first instruction, until tcsi_command_resume(). False if it cannot. */
bool tcsi_command_stop_at_exec(struct command *command);
void tcsi_command_resume(struct command *command);

/* Returns once the exec has succeeded or failed. */
struct tcs_error *tcsi_command_release(struct command *command);

/* Does not wait. */
bool tcsi_command_has_ended(struct command *command);

/* Ends it with SIGTERM if it still runs. False if it has not obeyed after a few seconds. */
bool tcsi_command_end(struct command *command);

#endif
