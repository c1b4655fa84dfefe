/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_FIND_DEBUGINFOD_H
#define TCS_IMAGE_FIND_DEBUGINFOD_H

#include "util/build_id.h"

/* A client of libdebuginfod, which is loaded only if DEBUGINFOD_URLS is set. */
struct debuginfod;

bool tcsi_debuginfod_wanted(void);

/* NULL if the library is not installed or memory runs out. */
struct debuginfod *tcsi_debuginfod_new(void);
void tcsi_debuginfod_free(struct debuginfod *debuginfod);

/* The path of the downloaded program or debug file, which the caller frees; or NULL. */
char *tcsi_debuginfod_fetch(struct debuginfod *debuginfod, const struct build_id *id, bool debug);

#endif
