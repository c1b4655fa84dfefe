/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TESTS_INLINED_H
#define TCS_TESTS_INLINED_H

extern volatile int port;

void reset(void);
void from_afar(int times);
void unused(void);

static inline __attribute__((always_inline)) void pulse(int level)
{
	port = level;
	if (__builtin_expect(port < 0, 0))
		port *= level;
}

#endif
