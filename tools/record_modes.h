/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TOOLS_RECORD_MODES_H
#define TCS_TOOLS_RECORD_MODES_H

#include "record_options.h"

/* Captures through perf_event_open on this machine. */
enum exit_code record_here(const struct record_options *options);

/* --check. */
enum exit_code record_board(const struct record_options *options);

#endif
