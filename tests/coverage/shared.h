/* SPDX-License-Identifier: BSD-3-Clause */
extern volatile int sink;

static inline int twice(int value)
{
	sink = value;
	return 2 * value;
}

int scale(int x, int y);
int discarded(int value);
