// SPDX-License-Identifier: BSD-3-Clause
/*
 * Three coroutines that yield in one function, and are resumed in an irregular order. With JUMPS,
 * they switch by longjmp(). With UNWINDS, they leave that function by it.
 */
#include <setjmp.h>
#include <ucontext.h>

#define COROUTINES 3
#define STACK_SIZE 4096
#ifndef ROUNDS
#define ROUNDS 60
#endif

#define WHOLE __attribute__((noinline))

static char stacks[COROUTINES][STACK_SIZE] __attribute__((aligned(STACK_SIZE)));
static ucontext_t contexts[COROUTINES];
static volatile unsigned current, output;

#if defined(JUMPS)
static jmp_buf places[COROUTINES + 1];
static volatile unsigned started;

static WHOLE void yield(void)
{
	if (!_setjmp(places[current]))
		_longjmp(places[COROUTINES], 1);
}

static WHOLE void resume(void)
{
	if (_setjmp(places[COROUTINES]))
		return;
	if (started >> current & 1)
		_longjmp(places[current], 1);
	started |= 1U << current;
	setcontext(&contexts[current]);
}
#else
static ucontext_t scheduler;

static WHOLE void resume(void)
{
	swapcontext(&scheduler, &contexts[current]);
}

#if defined(UNWINDS)
static jmp_buf places[COROUTINES];

static WHOLE void wait_and_fail(void)
{
	swapcontext(&contexts[current], &scheduler);
	_longjmp(places[current], 1);
}

static WHOLE void yield(void)
{
	if (!_setjmp(places[current]))
		wait_and_fail();
}
#else
static WHOLE void yield(void)
{
	swapcontext(&contexts[current], &scheduler);
}
#endif
#endif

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
		resume();
	}
	return 0;
}
