/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TRACECS_BOARD_H
#define TRACECS_BOARD_H

#include <stdbool.h>
#include <stdio.h>

#include <tracecs/error.h>
#include <tracecs/record.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What trace hardware this machine has, what stands in the way, and how a trial capture went. */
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

/* The report of csrecord --check, with each obstacle and its remedy. */
struct tcs_error *tcs_board_check_write(const struct tcs_board_check *check, FILE *stream,
					bool json);

#ifdef __cplusplus
}
#endif

#endif
