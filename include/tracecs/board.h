/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TRACECS_BOARD_H
#define TRACECS_BOARD_H

#include <stdbool.h>
#include <stdio.h>

#include <tracecs/error.h>
#include <tracecs/export.h>
#include <tracecs/record.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * What trace hardware this machine has, what stands in the way, and how a trial capture went.
 * The caller frees the check and any error. Make one at a time, since the trial takes the hardware;
 * once made, any thread may read it.
 */
struct tcs_board_check;

/*
 * Examines the machine, then traces the calling process for a moment and discards the trace. The
 * check is for a capture with the flags, CPUs, sink and buffer size of `settings`, which may be
 * NULL. A board that cannot trace is no error.
 */
struct tcs_error *tcs_board_check_new(const struct tcs_record_settings *settings,
				      struct tcs_board_check **check);
void tcs_board_check_free(struct tcs_board_check *check);

/* Whether the trial captured trace. */
bool tcs_board_check_passed(const struct tcs_board_check *check);

/* The output of csrecord --check. `flags` is 0 or TCS_WRITE_JSON. Flushes the stream. */
struct tcs_error *tcs_board_check_write(const struct tcs_board_check *check, unsigned flags,
					FILE *stream);

#ifdef __cplusplus
}
#endif

#endif
