// SPDX-License-Identifier: BSD-3-Clause
/* Tight loops with few calls, whose lengths and branches follow random data. */
#include "bench.h"

#define MOST_VALUES 1024
#define MOST_ORDER 24
#define MOST_NUMBERS 8192
#define KERNEL __attribute__((noinline)) static

static uint32_t values[MOST_VALUES];

KERNEL unsigned fill(void)
{
	unsigned count = MOST_VALUES / 4 + random_below(MOST_VALUES * 3 / 4);

	for (unsigned i = 0; i < count; i++)
		values[i] = random_below(1 << 20);
	return count;
}

KERNEL void shell_sort(unsigned count)
{
	for (unsigned gap = count / 2; gap; gap = gap == 2 ? 1 : gap * 5 / 11) {
		for (unsigned i = gap; i < count; i++) {
			uint32_t value = values[i];
			unsigned at = i;

			for (; at >= gap && values[at - gap] > value; at -= gap)
				values[at] = values[at - gap];
			values[at] = value;
		}
	}
}

KERNEL unsigned search(unsigned count)
{
	unsigned sum = 0;

	for (unsigned i = 0; i < count / 2; i++) {
		uint32_t wanted = random_below(1 << 20);
		unsigned low = 0, high = count;

		while (low < high) {
			unsigned middle = (low + high) / 2;

			if (values[middle] < wanted)
				low = middle + 1;
			else
				high = middle;
		}
		sum += low;
	}
	return sum;
}

KERNEL unsigned square_sparse_matrix(void)
{
	static uint32_t matrix[MOST_ORDER][MOST_ORDER], square[MOST_ORDER][MOST_ORDER];
	unsigned order = MOST_ORDER / 2 + random_below(MOST_ORDER / 2);

	for (unsigned i = 0; i < order; i++)
		for (unsigned j = 0; j < order; j++)
			matrix[i][j] = random_below(3);
	for (unsigned i = 0; i < order; i++)
		for (unsigned k = 0; k < order; k++)
			for (unsigned j = 0; matrix[i][k] && j < order; j++)
				square[i][j] += matrix[i][k] * matrix[k][j];
	return square[random_below(order)][random_below(order)];
}

KERNEL unsigned sieve(void)
{
	static uint8_t composite[MOST_NUMBERS];
	unsigned length = MOST_NUMBERS / 4 + random_below(MOST_NUMBERS * 3 / 4);
	unsigned start = 100 + random_below(1 << 24), survivors = 0;

	for (unsigned factor = 2; factor < 100; factor += 1 + (factor > 2))
		for (unsigned at = factor - 1 - (start - 1) % factor; at < length; at += factor)
			composite[at] = 1;
	for (unsigned at = 0; at < length; at++) {
		if (composite[at])
			composite[at] = 0;
		else
			survivors++;
	}
	return survivors;
}

KERNEL uint32_t crc(unsigned count)
{
	uint32_t sum = UINT32_MAX;

	for (unsigned i = 0; i < count; i++) {
		sum ^= values[i] & 0xff;
		for (unsigned bit = 0; bit < 8; bit++)
			sum = sum >> 1 ^ (sum & 1 ? 0xedb88320 : 0);
	}
	return sum;
}

KERNEL unsigned collatz(unsigned count)
{
	unsigned steps = 0;

	for (unsigned i = 0; i < count; i += 16) {
		for (uint64_t value = values[i] + 1; value != 1; steps++) {
			while (value % 2 == 0)
				value /= 2;
			if (value != 1)
				value = 3 * value + 1;
		}
	}
	return steps;
}

static unsigned one_round(void)
{
	unsigned count = fill();
	unsigned result = crc(count) + collatz(count);

	shell_sort(count);
	result += search(count);
	result += square_sparse_matrix();
	return result + sieve();
}

int main(int argc, char **argv)
{
	return run_rounds(argc, argv, one_round);
}
