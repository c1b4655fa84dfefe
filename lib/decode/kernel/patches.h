/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_DECODE_KERNEL_PATCHES_H
#define TCS_DECODE_KERNEL_PATCHES_H

/* Before a pass: the kernel's code as it ran in each input. */

#include "decode/code.h"

/* After tcsi_code_prepare(). Tells each source its patching, and adds to survey->inferred. */
struct tcs_error *tcsi_patches_infer(struct code *code, struct survey *survey);

#endif
