/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_AMOUNT_H
#define TCS_UTIL_AMOUNT_H

#include <tracecs/decoder.h>

/* "12000i" or "1.5ms", as tcs_amount_parse() reads it. */
struct amount_text {
	char text[32];
};

struct amount_text tcsi_amount_text(struct tcs_amount amount);

#endif
