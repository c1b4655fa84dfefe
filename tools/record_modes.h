/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TOOLS_RECORD_MODES_H
#define TCS_TOOLS_RECORD_MODES_H

#include <signal.h>

#include "record_options.h"

/* Captures through perf_event_open on this machine. */
enum exit_code record_here(const struct record_options *options);

/* --check. */
enum exit_code record_board(const struct record_options *options);

/* On the workstation: has the board do what `argv` says, and returns its exit code. */
enum exit_code remote_run(const struct record_options *options, char **argv);

/* Before any other run: refuses options that lack --remote, and a bundle that cannot be made. */
enum exit_code remote_check_local(const struct record_options *options);

/* After a recording: fills the bundle, or sends the workstation what it lacks, or does nothing. */
enum exit_code remote_copy_files(const struct record_options *options,
				 const struct tcs_recorder *recorder);

/* Has a handler called for signals in a list that ends with 0, unless nohup has them ignored. */
void catch_signals(const int *numbers, const struct sigaction *action);

#endif
