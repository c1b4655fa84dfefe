/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TRACECS_H
#define TRACECS_H

#include <tracecs/board.h>
#include <tracecs/calls.h>
#include <tracecs/capture.h>
#include <tracecs/code.h>
#include <tracecs/coverage.h>
#include <tracecs/cursor.h>
#include <tracecs/decoder.h>
#include <tracecs/disassembly.h>
#include <tracecs/error.h>
#include <tracecs/event.h>
#include <tracecs/export.h>
#include <tracecs/gdb.h>
#include <tracecs/image.h>
#include <tracecs/latency.h>
#include <tracecs/profile.h>
#include <tracecs/record.h>
#include <tracecs/remote.h>
#include <tracecs/stream.h>

/* Of these headers. */
#define TCS_VERSION_MAJOR 1
#define TCS_VERSION_MINOR 0
#define TCS_VERSION_PATCH 0

#ifdef __cplusplus
extern "C" {
#endif

/* The versions in use at run time, as "MAJOR.MINOR.PATCH". Any thread may ask; free neither. */
const char *tcs_version(void);
const char *tcs_opencsd_version(void);

#ifdef __cplusplus
}
#endif

#endif
