// SPDX-License-Identifier: BSD-3-Clause
/* Inlines three deep, from a header and, with LTO, from inlined_afar.cc. unused() is discarded. */
#include "inlined.h"

volatile int port;

static inline __attribute__((always_inline)) void blink(int times)
{
	for (int i = 0; i < times; i++) {
		pulse(i);
		port--;
	}
}

static inline __attribute__((always_inline)) void greet(void)
{
	blink(port);
	port = 7;
	blink(port + 1);
}

void unused(void)
{
	port = 1;
	greet();
	blink(3);
	greet();
	greet();
}

void reset(void)
{
	port = 0;
	greet();
	from_afar(port);
	pulse(9);
}
