// SPDX-License-Identifier: BSD-3-Clause
/* Lines that run a different number of times from any one of their instructions. */
#include <stdio.h>

/* clang-format off */
#define REPEAT(n, body) for (int k = 0; k < (n); k++) body

static int sum;

static int odd(int value)
{
	return value & 1;
}

int main(void)
{
	int n = 9;

	for (int i = 0; i < 7; i++) sum += i;
	for (int i = 0; i < 3; i++) for (int j = 0; j < 4; j++) sum++;
	REPEAT(5, sum++);
	while (n--) if (odd(n))
		sum += n;
	do sum--; while (sum > 50);
	for (int i = 0; i < 6; i++) {
		if (odd(i)) sum += 2; else sum -= 3;
		sum += odd(i) && odd(i / 2) ? 1 : 2;
		if (i > 100)
			sum = 0;
	}
	printf("%d\n", sum);
	return 0;
}
