/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_DIAGNOSIS_H
#define TCS_PASS_DIAGNOSIS_H

#include "pass/decoder.h"

/* Why a pass gave no instruction: the first stage that had nothing, and the remedy. */
struct tcs_error *tcsi_explain_nothing_decoded(const struct tcs_decoder *decoder) NEVER_NULL;

/* Adds a note for each kind of trouble that the pass met, and gaps for trace that gave no event. */
void tcsi_note_diagnostics(struct tcs_decoder *decoder);

#endif
