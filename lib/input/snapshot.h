/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INPUT_SNAPSHOT_H
#define TCS_INPUT_SNAPSHOT_H

#include "input/capture.h"

/* Adds the buffers of an Arm trace snapshot: a directory with a snapshot.ini. */
struct tcs_error *tcsi_snapshot_read(struct tcs_capture *capture, const char *directory);

#endif
