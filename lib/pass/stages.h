/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_STAGES_H
#define TCS_PASS_STAGES_H

#include "pass/decoder.h"

/* If nothing or little decoded, notes how much reached each stage from bytes to instructions. */
struct tcs_error *tcsi_note_stages(struct tcs_decoder *decoder);

#endif
