/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PATCHES_VERSIONS_H
#define TCS_PATCHES_VERSIONS_H

/* Makes each version of the kernel's code that a settlement found, with the doubts about it. */

#include "code/code.h"
#include "patches/settle.h"

/* Also tells each source which it begins with, and where it changes. False without memory. */
bool tcsi_versions_add(struct code *code, struct settlement *settlement);

#endif
