/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_COVERAGE_KERNEL_TEXT_H
#define TCS_COVERAGE_KERNEL_TEXT_H

#include "coverage/binaries.h"

/* Gives vmlinux or a module the code that ran in place of its file's. False when memory runs out.
 */
bool tcsi_binary_patch(struct binary *object, const struct tcs_decoder *decoder);

#endif
