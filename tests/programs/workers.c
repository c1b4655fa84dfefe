// SPDX-License-Identifier: BSD-3-Clause
/* POSIX threads that share a queue. The host's scheduler decides who takes which job. */
#include <pthread.h>
#include <stdio.h>

#define THREADS 3
#define JOBS 300

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_started;
static unsigned next_job = 1;

static unsigned take_job(void)
{
	unsigned job;

	pthread_mutex_lock(&lock);
	job = next_job <= JOBS ? next_job++ : 0;
	pthread_mutex_unlock(&lock);
	return job;
}

static unsigned collatz_steps(unsigned number)
{
	unsigned steps = 0;

	for (; number != 1; steps++)
		number = number % 2 ? 3 * number + 1 : number / 2;
	return steps;
}

static void *work(void *result)
{
	unsigned *steps = result;

	pthread_barrier_wait(&all_started);
	for (unsigned job; (job = take_job());)
		*steps += collatz_steps(job);
	return NULL;
}

int main(void)
{
	static unsigned steps[THREADS];
	pthread_t threads[THREADS];
	unsigned total = 0;

	pthread_barrier_init(&all_started, NULL, THREADS);
	for (size_t i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, work, &steps[i]))
			return 1;
	for (size_t i = 0; i < THREADS; i++) {
		pthread_join(threads[i], NULL);
		total += steps[i];
	}
	printf("%u steps\n", total);
	return 0;
}
