// SPDX-License-Identifier: BSD-3-Clause
/*
 * Compiled once for each PART from 1 to 3, as units that share their inlined functions. Those have
 * rare paths, so that their code lies in several ranges.
 */
struct tally {
	volatile unsigned total, odd, large, resets;
};

static inline __attribute__((always_inline)) void add_to_tally(struct tally *tally, unsigned value)
{
	tally->total += value;
	if (__builtin_expect(value % 7 == 6, 0))
		tally->large += tally->total / 3;
}

static inline __attribute__((always_inline)) void count_values(struct tally *tally, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		add_to_tally(tally, i);
		if (__builtin_expect(tally->total > 200, 0))
			tally->total = tally->resets++;
	}
}

void count_twice(struct tally *tally, unsigned count);
void count_odd(struct tally *tally, unsigned count);
void start(void);

#if PART == 1
void count_twice(struct tally *tally, unsigned count)
{
	count_values(tally, count);
	count_values(tally, count + tally->odd);
}
#elif PART == 2
void count_odd(struct tally *tally, unsigned count)
{
	count_values(tally, count | 1);
	add_to_tally(tally, tally->odd++);
}
#else
void start(void)
{
	static struct tally tally;

	count_odd(&tally, 20);
	count_values(&tally, tally.odd + 8);
	count_twice(&tally, 30);
#ifdef __aarch64__
	__asm__ volatile("mov x0, #0; mov x8, #93; svc #0");
#else
	__asm__ volatile("movs r0, #0; movs r7, #1; svc #0");
#endif
}
#endif
