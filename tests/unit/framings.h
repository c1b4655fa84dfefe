/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TESTS_FRAMINGS_H
#define TCS_TESTS_FRAMINGS_H

#include "decoding.h"

/* The bytes of trace ID 0x10, framed. Every port has an FSYNC before each seventh frame. */
byte_list frame_as(enum tcs_framing framing, const byte_list *stream);

#endif
