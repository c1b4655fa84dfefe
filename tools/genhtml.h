/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TOOLS_GENHTML_H
#define TCS_TOOLS_GENHTML_H

#include "tool.h"

/* Pages made by lcov's genhtml. */
struct genhtml {
	const char *folder;
	FILE *tracefile; /* for the caller to fill */
	bool is_strict; /* version 2 or later */
};

/* Finds out early whether genhtml is there and the folder can be made. */
enum exit_code genhtml_open(struct genhtml *genhtml, const char *folder);

/* A new folder appears only when it is whole. In one that exists, only cscov's pages are replaced.
 */
enum exit_code genhtml_run(struct genhtml *genhtml, const char *title);
void genhtml_close(struct genhtml *genhtml);

#endif
