/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PROTOCOL_ADDRESS_FORMS_H
#define TCS_PROTOCOL_ADDRESS_FORMS_H

/*
 * The address packets that have a payload, as rows for tables:
 *
 *     X(kept, upper, middle, lower, thumb, size)
 *
 * `kept` has the bits that stay from the last address. The payload's bits in `upper` stay in place,
 * those in `middle` move up by one, and those in `lower` by two. Each form for A64 and A32 is
 * followed by that for T32.
 */

#include <stdint.h>

#define BITS_FROM(bit) (UINT64_MAX << (bit))

/* clang-format off */
/* Each with one byte of payload, and with two. */
#define SHORT_ADDRESS_FORMS(X)                                                      \
	X(BITS_FROM(9), 0, 0, 0x7f, 0, 2), X(BITS_FROM(17), 0, 0xff00, 0x7f, 0, 3), \
	X(BITS_FROM(8), 0, 0x7f, 0, 1, 2), X(BITS_FROM(16), 0xff00, 0x7f, 0, 1, 3)

#define ADDRESS_32_FORMS(X, aarch64)                                                \
	X((aarch64) ? BITS_FROM(32) : 0, 0xffff0000, 0x7f00, 0x7f, 0, 5),           \
	X((aarch64) ? BITS_FROM(32) : 0, 0xffffff00, 0x7f, 0, 1, 5)

#define ADDRESS_64_FORMS(X)                                                         \
	X(0, BITS_FROM(16), 0x7f00, 0x7f, 0, 9), X(0, BITS_FROM(8), 0x7f, 0, 1, 9)
/* clang-format on */

#endif
