/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TOOLS_SOURCE_LINKS_H
#define TCS_TOOLS_SOURCE_LINKS_H

#include <stdio.h>

#include "message.h"

/*
 * genhtml copies the paths of sources into its markup and its links as they are, and names the
 * pages after them. If any path is unfit for that, it gets all the sources through symbolic links
 * with harmless names.
 */
struct source_links {
	char *root; /* the temporary folder of the links; NULL if none are needed */
	FILE *tracefile; /* a copy that names the links */
};

/* Remove them even if this fails. */
enum exit_code source_links_make(struct source_links *links, FILE *tracefile);
void source_links_remove(struct source_links *links);

#endif
