// SPDX-License-Identifier: BSD-3-Clause
/* Code with data in it, and paths that never run: what a listing has to tell apart. */
#include <stdio.h>
#include <stdlib.h>

#define ROUNDS 300
#define OWN __attribute__((noinline))

static volatile unsigned never;

static inline unsigned scramble(unsigned value)
{
	return (value ^ value >> 7) * 0x2545f491U + 0x9e3779b9U;
}

/* On 32-bit Arm, its constants lie straight after the call that does not return. */
OWN static double weigh(unsigned value)
{
	if (value == never + 12345)
		abort();
	return value % 16 * 1.2345678901 + 0.987654321;
}

OWN static unsigned pick(unsigned choice, unsigned value)
{
	switch (choice) {
	case 0:
		return value + never;
	case 1:
		return value * 77;
	case 2:
		return value >> 3;
	case 3:
		return (unsigned)weigh(value);
	case 4:
		return ~value;
	case 5:
		return value ^ 0x55;
	case 6: /* never chosen */
		return (unsigned)puts("six");
	default:
		return value;
	}
}

OWN static unsigned halve(unsigned value)
{
	return value / 2;
}

OWN static unsigned count_bits(unsigned value)
{
	unsigned bits = 0;

	for (value &= 0xff; value; value >>= 1)
		if (value & 1)
			bits += never + 1;
	return bits;
}

static unsigned (*volatile steps[])(unsigned) = { halve, count_bits };

int main(void)
{
	unsigned state = 1, sum = 0;

	for (unsigned round = 0; round < ROUNDS; round++) {
		state = scramble(state);
		sum += pick(state % 6, state) + steps[round % 3 != 0](state);
		if (never)
			printf("round %u\n", round);
		sum = scramble(sum);
	}
	return sum == 0;
}
