/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TOOLS_METER_H
#define TCS_TOOLS_METER_H

#include "options.h"

/*
 * Shows the decoder's progress on standard error, if that is a terminal. `stream` is the output
 * if that is written while decoding, and else NULL.
 */
void meter_attach(const struct options *options, FILE *stream);

/* Writes the line, if it has changed. `time` is in seconds. */
void meter_show(FILE *stream, double time, uint64_t done, uint64_t total);

/* Clears the line, if progress is showing. */
void meter_erase(void);

/* In seconds, from any fixed time. */
double meter_now(void);

#endif
