// SPDX-License-Identifier: BSD-3-Clause
/* C++ exceptions through cleanups, recursion and a rethrow. */
/* NOLINTBEGIN(misc-no-recursion) */
#include "counted.h"

static volatile int sink;

static WHOLE void leaf(const char *from)
{
	COUNT_CALL(from);
}

static WHOLE void release(const char *from)
{
	COUNT_CALL(from);
}

struct guard {
	const char *owner;

	__attribute__((always_inline)) ~guard()
	{
		release(owner);
	}
};

static WHOLE void descend(const char *from, int depth)
{
	guard held = { __func__ };

	COUNT_CALL(from);
	if (depth == 3)
		throw depth;
	descend(__func__, depth + 1);
	sink = depth;
}

static WHOLE void relay(const char *from)
{
	COUNT_CALL(from);
	try {
		descend(__func__, 0);
	} catch (int) {
		leaf(__func__);
		throw;
	}
}

extern "C" WHOLE void part_exceptions()
{
	try {
		relay(__func__);
	} catch (int depth) {
		leaf(__func__);
		sink = depth;
	}
}

int main()
{
	part_exceptions();
	print_tallies();
	return 0;
}
/* NOLINTEND(misc-no-recursion) */
