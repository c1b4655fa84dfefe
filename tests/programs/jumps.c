// SPDX-License-Identifier: BSD-3-Clause
/* Control flow that is not call and return: longjmp, a signal, and a fault. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define ROUNDS 200

static jmp_buf escape;
static volatile sig_atomic_t signals, faults, depth_reached;
static volatile char *page;
static size_t page_size;
static void *mapping;

static void on_signal(int number)
{
	(void)number;
	signals++;
}

/* The store that faulted runs again when this returns. */
static void on_fault(int number)
{
	(void)number;
	faults++;
	mprotect(mapping, page_size, PROT_READ | PROT_WRITE);
}

static void descend(int depth) /* NOLINT(misc-no-recursion) */
{
	if (depth == 0)
		longjmp(escape, 1);
	if (depth > 0)
		descend(depth - 1);
	depth_reached = depth;
}

static void descend_and_escape(int depth)
{
	if (!setjmp(escape))
		descend(depth);
}

int main(void)
{
	page_size = (size_t)sysconf(_SC_PAGESIZE);
	mapping = mmap(NULL, page_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (mapping == MAP_FAILED)
		return 1;
	page = mapping;
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = on_fault }, NULL);
	for (int round = 0; round < ROUNDS; round++) {
		descend_and_escape(round);
		if (round % 10 == 0)
			raise(SIGUSR1);
		if (round % 50 == 0) {
			mprotect(mapping, page_size, PROT_NONE);
			*page = 1;
		}
	}
	printf("%d signals, %d faults\n", signals, faults);
	return signals != ROUNDS / 10 || faults != ROUNDS / 50;
}
