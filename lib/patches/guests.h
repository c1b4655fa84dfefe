/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PATCHES_GUESTS_H
#define TCS_PATCHES_GUESTS_H

#include "code/code.h"

/*
 * Fills in the source's `guests`, and where its kernel ran. `view` is that of the host's kernel.
 * Unless `thorough`, a long trace is read in full only if samples of it show a guest.
 */
struct tcs_error *tcsi_guests_find(struct source *source, const struct code_view *view,
				   const struct space *space, bool thorough);

#endif
