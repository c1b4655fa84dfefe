// SPDX-License-Identifier: BSD-3-Clause
/* Crashes in the way that its argument names, or survives in those whose names begin with "ok". */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define WHOLE __attribute__((noinline))
#define PAGE 4096

static volatile int *volatile nowhere;
static void (*volatile callback)(void);
static void *volatile block;
static volatile int sum;
static sigjmp_buf recovery;

static WHOLE void elsewhere(void)
{
	sum ^= *nowhere; /* after the return */
}

/* As a buffer overflow would, it replaces the return address that it has saved. */
static WHOLE void parse_packet(uintptr_t target)
{
	volatile uintptr_t buffer[1] = { 0 };
	volatile uintptr_t *volatile slot = buffer;

	sum += getpid();
	slot -= 4;
	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult) */
	while (*slot != (uintptr_t)__builtin_return_address(0))
		slot++;
	*slot = target;
} /* smashed */

static inline int load(void)
{
	return *nowhere; /* bad load */
}

static WHOLE void read_field(void)
{
	sum += load();
}

static WHOLE void notify(void)
{
	callback(); /* bad call */
	sum++;
}

static WHOLE void release(void)
{
	block = malloc(24);
	free(block);
	free(block); /* NOLINT(clang-analyzer-unix.Malloc): double free */
	sum++;
}

static WHOLE int descend(int depth) /* NOLINT(misc-no-recursion) */
{
	volatile char pad[PAGE];

	pad[0] = (char)depth;
	return depth < 0 ? 0 : descend(depth + 1) + pad[0];
}

static void give_up(int number)
{
	_exit(number);
}

static void restore_default(int number)
{
	signal(number, SIG_DFL);
}

static void raise_again(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

static WHOLE void raise_blocked(void)
{
	sigset_t all, before;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	raise(SIGFPE);
	sigprocmask(SIG_SETMASK, &before, NULL); /* unblocked */
	sum++;
}

static void jump_back(int number)
{
	siglongjmp(recovery, number);
}

static void unprotect(int number)
{
	sum += number + mprotect(block, PAGE, PROT_READ); /* NOLINT(bugprone-signal-handler) */
}

static void *leave(void *argument)
{
	return argument;
}

static void *work(void *argument)
{
	usleep(200000);
	read_field();
	return argument;
}

static WHOLE void serve(const char *how)
{
	pthread_t thread;

	if (!strcmp(how, "smash"))
		parse_packet((uintptr_t)UINT64_C(0x4141414141414141));
	if (!strcmp(how, "redirect"))
		parse_packet((uintptr_t)elsewhere);
	if (!strcmp(how, "null"))
		notify();
	if (!strcmp(how, "free"))
		release();
	if (!strcmp(how, "trap"))
		__builtin_trap(); /* trap */
	if (!strcmp(how, "overflow"))
		sum += descend(0);
	if (!strcmp(how, "thread") && !pthread_create(&thread, NULL, work, NULL))
		pthread_join(thread, NULL);
	if (!strcmp(how, "joined") && !pthread_create(&thread, NULL, leave, NULL))
		pthread_join(thread, NULL);
	if (!strcmp(how, "handler"))
		signal(SIGSEGV, give_up);
	if (!strcmp(how, "again"))
		signal(SIGSEGV, restore_default);
	if (!strcmp(how, "reraise")) {
		signal(SIGFPE, raise_again);
		sum += raise(SIGFPE); /* raised */
	}
	if (!strcmp(how, "blocked"))
		raise_blocked();
	if (!strcmp(how, "ok-abort")) {
		signal(SIGABRT, jump_back);
		if (!sigsetjmp(recovery, 1))
			abort();
		return;
	}
	if (!strcmp(how, "ok-resume")) {
		nowhere = block = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		signal(SIGSEGV, unprotect);
	}
	if (!strncmp(how, "ok-jump", 7)) {
		signal(SIGSEGV, jump_back);
		if (sigsetjmp(recovery, 1))
			return;
	}
	if (!strcmp(how, "ok-jump-null"))
		notify();
	read_field();
	sum++;
}

int main(int argc, char **argv)
{
	serve(argv[argc - 1]);
	return !argv[0];
}
