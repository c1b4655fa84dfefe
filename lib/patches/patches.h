/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PATCHES_PATCHES_H
#define TCS_PATCHES_PATCHES_H

/* Before a pass: the kernel's code as it ran in each input. */

#include "code/code.h"

/* After tcsi_code_prepare(). Tells each source its patching, and adds to source_list->inferred. */
struct tcs_error *tcsi_patches_infer(struct code *code, struct source_list *source_list);

#endif
