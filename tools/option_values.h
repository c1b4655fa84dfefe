/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TOOLS_OPTION_VALUES_H
#define TCS_TOOLS_OPTION_VALUES_H

#include "options.h"

enum {
	OPTION_INPUT = 1, /* what getopt calls an argument that is no option */
	OPTION_ELF = 256,
	OPTION_RAW_IMAGE,
	OPTION_SYSROOT,
	OPTION_SYMDIR,
	OPTION_SOURCE_MAP,
	OPTION_KALLSYMS,
	OPTION_MODULES,
	OPTION_PATCHES,
	OPTION_IGNORE_BUILD_ID,
	OPTION_CLOCK,
	OPTION_BUFFER,
	OPTION_ID, /* these four are in the order of enum tcs_selector */
	OPTION_CPU,
	OPTION_PID,
	OPTION_TID,
	OPTION_FROM, /* and these three in that of enum tcs_bound */
	OPTION_TO,
	OPTION_LAST,
	OPTION_FRAMING,
	OPTION_FRAME_OFFSET,
	OPTION_WRITE_POINTER,
	OPTION_TRACE_SIZE,
	OPTION_CORE,
	OPTION_REGISTER,
	OPTION_ENGINE,
	OPTION_JSON,
	OPTION_FULL_NAMES,
	OPTION_STRICT,
	OPTION_FOLLOW,
	OPTION_SAVE,
};

/* Reads the value of a shared option, and sets it in `options`, its capture or its decoder. */
enum exit_code option_apply(struct options *options, int code, const char *value);

#endif
