/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_CODE_OVERLAY_H
#define TCS_RECORD_CODE_OVERLAY_H

#include <stdbool.h>

/*
 * Whether an open file is on overlayfs. If so, `beneath` gets a descriptor of the same file in its
 * layer, or -1 if no layer that can be reached has it. The mounts of process `pid` count too,
 * unless that is 0.
 */
bool tcsi_overlay_look_beneath(int fd, int pid, int *beneath);

#endif
