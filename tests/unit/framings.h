/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TESTS_FRAMINGS_H
#define TCS_TESTS_FRAMINGS_H

#include "decoding.h"

/* The bytes of trace ID 0x10, framed. Every port has an FSYNC before each seventh frame. */
byte_list frame_as(enum tcs_framing framing, const byte_list *stream);

/* Takes over the frames, and gives what a port makes of them. */
byte_list through_tpiu(byte_list frames);

#endif
