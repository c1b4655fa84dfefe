// SPDX-License-Identifier: BSD-3-Clause
/* Every way in and out of a function. Each part_*() is called once, from main(). */
/* NOLINTBEGIN(misc-no-recursion) */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

#include "counted.h"

#ifndef ROUNDS
#define ROUNDS 150
#endif

static const char by_system[] = "-";
static volatile int sink;

static WHOLE int leaf(const char *from, int value)
{
	COUNT_CALL(from);
	return sink = value;
}

static WHOLE int fibonacci(const char *from, int n)
{
	COUNT_CALL(from);
	return sink = n < 2 ? n : fibonacci(__func__, n - 1) + fibonacci(__func__, n - 2);
}

static WHOLE void part_recursion(void)
{
	sink = fibonacci(__func__, 12);
}

static WHOLE int is_odd(const char *from, int n);

static WHOLE int is_even(const char *from, int n)
{
	COUNT_CALL(from);
	return n ? is_odd(__func__, n - 1) : leaf(__func__, 1);
}

static WHOLE int is_odd(const char *from, int n)
{
	COUNT_CALL(from);
	return n ? is_even(__func__, n - 1) : leaf(__func__, 0);
}

static WHOLE int step(const char *from, int n);
static int (*volatile const steps[])(const char *, int) = { leaf, step };

static WHOLE int step(const char *from, int n)
{
	COUNT_CALL(from);
	return steps[n > 0](__func__, n - 1);
}

static WHOLE void part_tail_calls(void)
{
	sink = is_even(__func__, 301) + is_odd(__func__, 8) + step(__func__, 40);
}

static WHOLE int compare(const void *a, const void *b)
{
	COUNT_CALL(by_system);
	return leaf(__func__, *(const int *)a - *(const int *)b) + (sink & 0);
}

static WHOLE void part_library(void)
{
	int numbers[] = { 5, 3, 9, 1, 7, 2, 8 };

	qsort(numbers, sizeof(numbers) / sizeof(*numbers), sizeof(*numbers), compare);
	for (int i = 0; i < 5; i++)
		sink = getppid();
}

static jmp_buf escape;

/* Only the outermost call can be jumped to, but all of them hold the address. */
static WHOLE void nest(const char *from, int depth)
{
	COUNT_CALL(from);
	if (depth == 0) {
		if (setjmp(escape)) {
			sink = leaf(__func__, 0);
			return;
		}
	}
	if (depth == 4)
		longjmp(escape, 1);
	if (depth < 4)
		nest(__func__, depth + 1);
	sink = depth;
}

static WHOLE void part_longjmp(void)
{
	for (int i = 0; i < 3; i++)
		nest(__func__, 0);
}

static sigjmp_buf recovery;

static WHOLE void on_signal(int number)
{
	COUNT_CALL(by_system);
	sink = leaf(__func__, number);
}

static WHOLE void on_fault(int number)
{
	COUNT_CALL(by_system);
	siglongjmp(recovery, number);
}

static WHOLE void crash(const char *from)
{
	static int *volatile nowhere;

	COUNT_CALL(from);
	*nowhere = 1; /* NOLINT(clang-analyzer-core.NullDereference) */
}

static WHOLE void part_signals(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = on_fault }, NULL);
	for (volatile int i = 0; i < 4; i++) {
		raise(SIGUSR1);
		if (!sigsetjmp(recovery, 1))
			crash(__func__);
		sink = leaf(__func__, i);
	}
}

static inline __attribute__((always_inline)) int inner(const char *from, int value)
{
	return leaf(from, value) * 3 + sink;
}

static inline __attribute__((always_inline)) int outer(int value)
{
	return inner("inner", value) + sink;
}

static WHOLE void part_inlining(void)
{
	for (int i = 0; i < 6; i++)
		sink = outer(i);
}

/* Each thread has its own functions, so that no tally is shared. */
#define WORKER(name)                                                \
	static WHOLE int name##_step(const char *from, int n)       \
	{                                                           \
		COUNT_CALL(from);                                   \
		return sink = n ? name##_step(__func__, n - 1) : 0; \
	}                                                           \
	static WHOLE void *name(void *rounds)                       \
	{                                                           \
		for (int i = 0; i < *(int *)rounds; i++)            \
			sink = name##_step(__func__, i % 7);        \
		return NULL;                                        \
	}

WORKER(first)
WORKER(second)

static WHOLE void part_threads(void)
{
	static int once = 1, often = ROUNDS;
	pthread_t threads[2];

	/* The first call of a function lists its tally, which is not safe in a thread. */
	first(&once);
	second(&once);
	pthread_create(&threads[0], NULL, first, &often);
	pthread_create(&threads[1], NULL, second, &often);
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
}

static ucontext_t contexts[2];

static WHOLE void coroutine(void)
{
	for (;;) {
		sink = leaf(__func__, 1);
		swapcontext(&contexts[1], &contexts[0]);
	}
}

static WHOLE void switch_stacks(void)
{
	static char stack[65536];

	getcontext(&contexts[1]);
	contexts[1].uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&contexts[1], coroutine, 0);
	for (int i = 0; i < 3; i++) {
		swapcontext(&contexts[0], &contexts[1]);
		sink = leaf(__func__, 2);
	}
}

int main(void)
{
	part_recursion();
	part_tail_calls();
	part_library();
	part_longjmp();
	part_signals();
	part_inlining();
	part_threads();
	switch_stacks();
	print_tallies();
	return 0;
}
/* NOLINTEND(misc-no-recursion) */
