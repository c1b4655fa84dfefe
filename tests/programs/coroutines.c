// SPDX-License-Identifier: BSD-3-Clause
/* Three coroutines that yield in one function, and are resumed in an irregular order. */
#include <ucontext.h>

#define COROUTINES 3
#define STACK_SIZE 4096
#define ROUNDS 60

#define WHOLE __attribute__((noinline))

static char stacks[COROUTINES][STACK_SIZE] __attribute__((aligned(STACK_SIZE)));
static ucontext_t scheduler, contexts[COROUTINES];
static volatile unsigned current, output;

static WHOLE void yield(void)
{
	swapcontext(&contexts[current], &scheduler);
}

static WHOLE void crc(unsigned bits)
{
	for (unsigned bit = 0; bit < bits; bit++)
		output = output & 1 ? output >> 1 ^ 0xedb88320 : (output >> 1) + 1;
}

static WHOLE void blink(void)
{
	crc(output % 5);
	yield();
}

static WHOLE void sample(void)
{
	yield();
	crc(10 + output % 9);
	yield();
}

static WHOLE void report(void)
{
	for (unsigned i = output % 3; i < 3; i++) {
		crc(30);
		yield();
	}
}

#define TASK(name, job)        \
	static void name(void) \
	{                      \
		for (;;)       \
			job(); \
	}

TASK(led_task, blink)
TASK(sensor_task, sample)
TASK(log_task, report)

int main(void)
{
	void (*const entries[COROUTINES])(void) = { led_task, sensor_task, log_task };

	for (current = 0; current < COROUTINES; current++) {
		getcontext(&contexts[current]);
		contexts[current].uc_stack.ss_sp = stacks[current];
		contexts[current].uc_stack.ss_size = STACK_SIZE;
		makecontext(&contexts[current], entries[current], 0);
	}
	for (volatile unsigned round = 0; round < ROUNDS; round++) {
		current = (round + output % 2) % COROUTINES;
		swapcontext(&scheduler, &contexts[current]);
	}
	return 0;
}
