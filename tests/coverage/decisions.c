// SPDX-License-Identifier: BSD-3-Clause
/* Decisions of many shapes. Each argument is a digit, whose bits are the values of a, b and c. */
static volatile int sink;

static int same(int value)
{
	return value;
}

/* Its first condition is still open while other evaluations of the decision come and go. */
static int nested(int a, int b, int depth) /* NOLINT(misc-no-recursion) */
{
	if ((a || b) && nested(depth, 0, 0) + depth)
		return 1;
	return 0;
}

static void decide(int a, int b, int c)
{
	int rounds = 0;

	if (a && b && c)
		sink++;
	if ((a || b) && c)
		sink++;
	if ((a && b) || c)
		sink++;
	else
		sink--;
	if (a)
		if (b)
			sink++;
	if (!(a || same(b)) || /* if (a comment; */
	    !c)
		sink++;
	sink = a || c ? same(1) : same(2);
	while ((a || b) && rounds < c)
		rounds++;
	for (rounds = 0; rounds < a && (b || c); rounds++)
		sink++;
	do
		rounds++;
	while (!(rounds > 2 || b));
	if (a)
		return;
	if (b)
		return;
	sink += nested(c, !c, c);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		decide(*argv[i] >> 2 & 1, *argv[i] >> 1 & 1, *argv[i] & 1);
	return 0;
}
