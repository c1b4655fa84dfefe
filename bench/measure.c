// SPDX-License-Identifier: BSD-3-Clause
/* measure OUTPUT COMMAND...: runs it once, and prints its seconds and its peak resident MiB. */
#include <err.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	posix_spawn_file_actions_t actions;
	struct rusage usage;
	double start, seconds;
	int error, status;
	pid_t child;

	if (argc < 3)
		errx(2, "usage: measure OUTPUT COMMAND...");
	if (posix_spawn_file_actions_init(&actions) ||
	    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, argv[1],
					     O_WRONLY | O_CREAT | O_TRUNC, 0666))
		errx(1, "out of memory");
	start = now();
	error = posix_spawnp(&child, argv[2], &actions, NULL, argv + 2, environ);
	if (error)
		errx(1, "cannot run %s: %s", argv[2], strerror(error));
	if (wait4(child, &status, 0, &usage) < 0)
		err(1, "cannot wait for %s", argv[2]);
	seconds = now() - start;
	if (WIFSIGNALED(status))
		errx(1, "%s was ended by signal %d", argv[2], WTERMSIG(status));
	if (WEXITSTATUS(status))
		errx(1, "%s exited with %d", argv[2], WEXITSTATUS(status));
	printf("%.6f %.3f\n", seconds, (double)usage.ru_maxrss / 1024);
	posix_spawn_file_actions_destroy(&actions);
	return 0;
}
