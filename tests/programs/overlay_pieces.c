// SPDX-License-Identifier: BSD-3-Clause
/* Two overlays for overlay_host.c. Each is linked alone, with one of these as its entry. */
#ifndef FIRST_SUM
#define FIRST_SUM 1
#endif

unsigned sum(unsigned round, unsigned (*mix)(unsigned));
unsigned search(unsigned round, unsigned (*mix)(unsigned));

unsigned sum(unsigned round, unsigned (*mix)(unsigned))
{
	unsigned total = FIRST_SUM;

	for (unsigned i = 0; i <= round % 7; i++)
		total += mix(i);
	return total;
}

unsigned search(unsigned round, unsigned (*mix)(unsigned))
{
	unsigned value = mix(round), steps = 0;

	for (; value > 1; steps++)
		value = value % 3 ? value / 2 : value / 3;
	return steps;
}
