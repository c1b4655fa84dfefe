// SPDX-License-Identifier: BSD-3-Clause
#include "../coverage/shared.h"

int scale(int x, int y)
{
	int r = twice(y);

	if (x > 1000)
		r = y * 3 + 7;
	return r;
}

int discarded(int value)
{
	return value + 1;
}
