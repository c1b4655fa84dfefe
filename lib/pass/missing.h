/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_MISSING_H
#define TCS_PASS_MISSING_H

#include "pass/decoder.h"

/* At the end of a pass: sorts the missing files, and completes their public structs. */
void tcsi_rank_missing_files(struct diagnostics *diagnostics, const struct finder *finder);

/* For a pass that found no code at all. */
struct tcs_error *tcsi_explain_missing_code(const struct tcs_decoder *decoder) NEVER_NULL;

/* Warns of code that was missing, and of files that could not be used. */
void tcsi_note_missing_code(struct tcs_decoder *decoder);

#endif
