// SPDX-License-Identifier: BSD-3-Clause
/* A library for plugin_host.c. With -DDIGITS it has other branches at the same offsets. */
unsigned plugin_run(unsigned number);

unsigned plugin_run(unsigned number)
{
	unsigned result = 0;

#ifdef DIGITS
	for (unsigned i = 1; i <= number; i++)
		for (unsigned rest = i; rest; rest /= 10)
			result += rest % 10;
#else
	for (; number != 1; result++)
		number = number % 2 ? 3 * number + 1 : number / 2;
#endif
	return result;
}
