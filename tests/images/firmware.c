// SPDX-License-Identifier: BSD-3-Clause
/* Linked at address 0 with --gc-sections, which leaves the lines of unused() at 0 as well. */
volatile int port;

void unused(void);
void reset(void);
void tick(void);

void unused(void)
{
	port = 1;
	port += 2;
	port *= 3;
	port -= 4;
	port ^= 5;
	port |= 6;
	port &= 7;
}

void reset(void)
{
	port = 0;
	tick();
}

void tick(void)
{
	port++;
}
