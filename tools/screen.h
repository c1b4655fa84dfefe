/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TOOLS_SCREEN_H
#define TCS_TOOLS_SCREEN_H

/* Shows the top of a report on the terminal, each time in place of the last. */

#include <stdbool.h>
#include <stdio.h>

struct screen {
	FILE *stream; /* for the report */
	char *text;
	size_t size;
};

/* Whether standard error is a terminal that can do that. */
bool screen_is_usable(void);

/* False when memory runs out. */
bool screen_begin(struct screen *screen);
void screen_show(struct screen *screen);

/* Erases what is showing. */
void screen_leave(void);

#endif
