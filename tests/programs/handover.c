// SPDX-License-Identifier: BSD-3-Clause
/*
 * handover ROUNDS WORK [wait]: two threads, on the first and the last of its CPUs, hand work to
 * each other through pipes, so that one leaves its CPU just as the other enters. With "wait", they
 * begin when standard input has a byte.
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

struct side {
	int cpu, in, out;
};

static int rounds, amount;

__attribute__((noinline)) static unsigned work(unsigned number)
{
	for (int i = 0; i < amount; i++)
		for (unsigned steps = number % 4; steps; steps--)
			number = number * 1664525 + 1013904223 + (number >> 7);
	return number;
}

static void *take_turns(void *argument)
{
	const struct side *side = argument;
	unsigned number;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(side->cpu, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	for (int i = 0; i < rounds; i++) {
		if (read(side->in, &number, sizeof(number)) != sizeof(number))
			exit(1);
		number = work(number) | 1;
		if (write(side->out, &number, sizeof(number)) != sizeof(number))
			exit(1);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	int there[2], back[2], first = 0, last = CPU_SETSIZE - 1;
	struct side sides[2];
	unsigned number = 1;
	pthread_t other;
	cpu_set_t cpus;
	char go;

	if (argc < 3 || pipe(there) || pipe(back) || sched_getaffinity(0, sizeof(cpus), &cpus))
		return 2;
	rounds = atoi(argv[1]);
	amount = atoi(argv[2]);
	while (!CPU_ISSET(first, &cpus))
		first++;
	while (!CPU_ISSET(last, &cpus))
		last--;
	sides[0] = (struct side){ first, back[0], there[1] };
	sides[1] = (struct side){ last, there[0], back[1] };
	if (pthread_create(&other, NULL, take_turns, &sides[1]) ||
	    (argc > 3 && read(STDIN_FILENO, &go, 1) != 1) ||
	    write(back[1], &number, sizeof(number)) != sizeof(number))
		return 1;
	take_turns(&sides[0]);
	return pthread_join(other, NULL);
}
