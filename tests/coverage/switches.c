// SPDX-License-Identifier: BSD-3-Clause
/* Jump tables whose cases are also reached in other ways, and conditions that need no branch. */
#include <setjmp.h>

static volatile int sink;
static jmp_buf back;

__attribute__((noinline)) static void leave(void)
{
	longjmp(back, 1);
}

#define PLAIN(n)                   \
	case n:                    \
		sink = sink * (n); \
		break

__attribute__((noinline)) static void choose(int kind)
{
	if (sink == -1)
		goto shared;
	switch (kind) {
	case 0:
		sink += 3;
		/* fall through */
	case 1:
		sink ^= 5;
		break;
	case 2:
		leave();
		/* fall through */
	case 3:
		sink -= 7;
		break;
	case 4:
shared:
		sink = 9;
		break;
	case 5:
	case 6:
		sink = -1;
		break;
		PLAIN(7);
		PLAIN(9);
		PLAIN(10);
		PLAIN(11);
		PLAIN(12);
		PLAIN(13);
		PLAIN(14);
		PLAIN(15);
	}
}

__attribute__((noinline)) void all_three(int a, int b, int c)
{
	if (a > 3 && b > 4 && c > 5)
		leave();
}

__attribute__((noinline)) int pick(int a, int b, int c)
{
	return a > 3 ? b : c;
}

int main(void)
{
	static const int kinds[] = { 0, 0, 2, 3, 3, 5, 9, 8, 7, 6, 4, 40, 15 };

	for (volatile unsigned i = 0; i < sizeof(kinds) / sizeof(*kinds); i++)
		if (!setjmp(back))
			choose(kinds[i]);
	all_three(sink, sink, pick(sink, 0, 1));
	return 0;
}
