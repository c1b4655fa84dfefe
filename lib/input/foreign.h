/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INPUT_FOREIGN_H
#define TCS_INPUT_FOREIGN_H

#include <stdbool.h>

#include "input/blob.h"

/* An error that says what the blob is, if it is empty or plainly not a raw dump. */
struct tcs_error *tcsi_refuse_foreign(const struct blob *blob, bool *is_text);

/* Whether it is a file that may lie beside trace in an archive: empty, ELF, or other text. */
bool tcsi_is_bystander(const struct blob *blob);

#endif
