/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TOOLS_REMOTE_H
#define TCS_TOOLS_REMOTE_H

#include "record_options.h"

/* On the workstation: has the board do what `argv` says, and returns its exit code. */
enum exit_code remote_run(const struct record_options *options, char **argv);

/* Before any other run: refuses options that lack --remote, and a bundle that cannot be made. */
enum exit_code remote_check_local(const struct record_options *options);

/* After a recording: fills the bundle, or sends the workstation what it lacks, or does nothing. */
enum exit_code remote_copy_files(const struct record_options *options,
				 const struct tcs_recorder *recorder);

#endif
