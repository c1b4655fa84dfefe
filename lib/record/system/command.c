// SPDX-License-Identifier: BSD-3-Clause
#include "record/system/command.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/system/system.h"

#define PATIENCE_STEP 5000000 /* nanoseconds */
#define PATIENCE_STEPS 600
#define CANNOT_RUN 127

static _Noreturn void run_child(char *const *words, int gate, bool output_to_stderr)
{
	ssize_t size;
	char go;
	int number;

	do
		size = recv(gate, &go, 1, 0);
	while (size < 0 && errno == EINTR);
	if (size == 1) {
		if (output_to_stderr)
			dup2(STDERR_FILENO, STDOUT_FILENO);
		execvp(words[0], words);
		number = errno;
		send(gate, &number, sizeof(number), MSG_NOSIGNAL);
	}
	_exit(CANNOT_RUN);
}

struct tcs_error *tcsi_command_prepare(struct command *command, char *const *words,
				       bool output_to_stderr)
{
	int ends[2], number;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return tcsi_error_errno(errno, words[0], "start it");
	pid = fork();
	number = errno;
	if (pid <= 0)
		close(ends[0]);
	if (!pid)
		run_child(words, ends[1], output_to_stderr);
	close(ends[1]);
	if (pid < 0)
		return tcsi_error_errno(number, words[0], "start it");
	*command = (struct command){ words[0], pid, ends[0], true, false, -1 };
	return NULL;
}

/* A child that has not passed the gate exits when it closes. */
static void dismiss(struct command *command)
{
	close(command->gate);
	command->held = false;
	while (waitpid(command->pid, NULL, 0) < 0 && errno == EINTR)
		;
	command->pid = 0;
}

bool tcsi_command_stop_at_exec(struct command *command)
{
	command->stops_at_exec =
		ptrace(PTRACE_SEIZE, command->pid, NULL, (long)PTRACE_O_TRACEEXEC) == 0;
	return command->stops_at_exec;
}

void tcsi_command_resume(struct command *command)
{
	if (command->stops_at_exec && command->pid)
		ptrace(PTRACE_DETACH, command->pid, NULL, NULL);
	command->stops_at_exec = false;
}

/* Or for its end. Signals stop it too, and are passed on. */
static void wait_for_exec(struct command *command)
{
	for (;;) {
		int status;

		if (waitpid(command->pid, &status, 0) < 0) {
			if (errno != EINTR)
				return;
		} else if (!WIFSTOPPED(status) || status >> 16 == PTRACE_EVENT_EXEC) {
			return;
		} else {
			ptrace(PTRACE_CONT, command->pid, NULL,
			       status >> 16 ? 0L : (long)WSTOPSIG(status));
		}
	}
}

struct tcs_error *tcsi_command_release(struct command *command)
{
	ssize_t size;
	int number;

	send(command->gate, "", 1, MSG_NOSIGNAL);
	if (command->stops_at_exec)
		wait_for_exec(command);
	do
		size = recv(command->gate, &number, sizeof(number), 0);
	while (size < 0 && errno == EINTR);
	if (size == sizeof(number)) {
		dismiss(command);
		if (number == ENOENT && !strchr(command->name, '/'))
			return tcsi_error(
				TCS_ERROR_IO,
				"%s: no such command in PATH; for a file here, write ./%s",
				command->name, command->name);
		return tcsi_error_errno(number, command->name, "run it");
	}
	close(command->gate);
	command->held = false;
	return NULL;
}

bool tcsi_command_has_ended(struct command *command)
{
	if (command->pid && tcsi_sys_wait(command->pid, &command->status, WNOHANG))
		command->pid = 0;
	return !command->pid;
}

bool tcsi_command_end(struct command *command)
{
	if (command->held)
		dismiss(command);
	if (tcsi_command_has_ended(command))
		return true;
	kill(command->pid, SIGTERM);
	for (int i = 0; i < PATIENCE_STEPS && !tcsi_command_has_ended(command); i++)
		tcsi_sys_poll(NULL, 0, PATIENCE_STEP);
	command->status = -1;
	return !command->pid;
}
