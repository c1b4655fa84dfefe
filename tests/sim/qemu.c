// SPDX-License-Identifier: BSD-3-Clause
#include "qemu.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Clear of the descriptors that a program under qemu-user expects to be given first. */
#define LOG_DESCRIPTOR 99
#define PIPE_SIZE (1 << 20)

static void add_word(word_list *words, const char *word)
{
	APPEND(words, format_text("%s", word));
}

/* QEMU writes each line by itself. Being woken for every one would double the work. */
static ssize_t read_in_bulk(void *cookie, char *bytes, size_t size)
{
	ssize_t count = read(*(int *)cookie, bytes, size);

	if (count > 0 && (size_t)count < size)
		usleep(1000);
	return count;
}

static int close_pipe(void *cookie)
{
	int result = close(*(int *)cookie);

	free(cookie);
	return result;
}

FILE *qemu_open_pipe(int descriptor)
{
	int *cookie = malloc(sizeof(*cookie));

	if (!cookie)
		return NULL;
	*cookie = descriptor;
	fcntl(descriptor, F_SETPIPE_SZ, PIPE_SIZE);
	return fopencookie(cookie, "r",
			   (cookie_io_functions_t){ .read = read_in_bulk, .close = close_pipe });
}

/* Runs and frees `words`, with a pipe on `descriptor`, and standard output in `output` if set. */
static struct qemu spawn(word_list *words, int descriptor, const char *output)
{
	/* The C library's start-up walks the environment, so ours would show in the trace. */
	char *environment[] = { NULL };
	posix_spawn_file_actions_t actions;
	struct qemu qemu;
	int ends[2], error;

	if (pipe2(ends, O_CLOEXEC) || !(qemu.log = qemu_open_pipe(ends[0])))
		fail("cannot make a pipe: %s", strerror(errno));
	APPEND(words, NULL);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], descriptor);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	if (output)
		posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output,
						 O_WRONLY | O_CREAT | O_TRUNC, 0666);
	error = posix_spawnp(&qemu.pid, words->items[0], &actions, NULL, words->items, environment);
	if (error)
		fail("cannot run %s: %s; it is in the package qemu-user or qemu-system-arm",
		     words->items[0], strerror(error));
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	for (size_t i = 0; i < words->count; i++)
		free(words->items[i]);
	free(words->items);
	return qemu;
}

/* QEMU 8.1 renamed -singlestep, and 9.0 removed it. */
static bool has_one_insn_per_tb(const char *emulator)
{
	word_list words = { 0 };
	bool found = false;
	struct qemu qemu;
	char line[256];

	add_word(&words, emulator);
	add_word(&words, "-h");
	qemu = spawn(&words, STDOUT_FILENO, NULL);
	while (fgets(line, sizeof(line), qemu.log))
		found = found || strstr(line, "one-insn-per-tb");
	qemu_finish(&qemu);
	return found;
}

static void add_system_words(word_list *words, const struct options *options,
			     const struct program *program)
{
	add_words(words, has_one_insn_per_tb(words->items[0]) ? "-accel tcg,one-insn-per-tb=on"
							      : "-singlestep");
	if (program->aarch64)
		add_words(words, options->ete ? "-M virt -cpu max" : "-M virt -cpu cortex-a53");
	else
		add_words(words, "-M mps2-an500 -semihosting");
	add_words(words, "-display none -serial stdio -monitor none -nic none -no-reboot");
	/* Time follows the instruction count, so interrupts land in the same places in every run.
	 */
	add_words(words, "-icount shift=5,sleep=off -d");
	APPEND(words, format_text("exec,int,nochain%s%s", options->self_modifying ? ",in_asm" : "",
				  options->stack_pointers ? ",cpu" : ""));
	add_word(words, "-kernel");
	add_word(words, program->path);
}

static void add_user_words(word_list *words, const struct options *options,
			   const struct program *program)
{
	/* QEMU would refuse it without a word. */
	if (access(program->path, X_OK))
		fail("%s is not executable; use chmod +x", program->path);
	if (!options->fast)
		add_word(words,
			 has_one_insn_per_tb(words->items[0]) ? "-one-insn-per-tb" : "-singlestep");
	if (program->aarch64)
		add_words(words, options->ete ? "-cpu max" : "-cpu cortex-a53");
	else
		add_words(words, "-cpu cortex-a15");
	if (options->sysroot) {
		add_word(words, "-L");
		add_word(words, options->sysroot);
	}
	add_word(words, "-d");
	APPEND(words, format_text("exec,nochain,page,strace%s%s", options->fast ? ",in_asm" : "",
				  options->stack_pointers ? ",cpu" : ""));
	add_word(words, "-0");
	add_word(words, program->name);
	for (char **word = options->command; *word; word++)
		add_word(words, *word);
}

struct qemu qemu_start(const struct options *options, const struct program *program)
{
	char *output = format_text("%s/output.txt", options->directory);
	word_list words = { 0 };
	struct qemu qemu;

	APPEND(&words, format_text("qemu-%s%s", options->bare_metal ? "system-" : "",
				   program->aarch64 ? "aarch64" : "arm"));
	add_word(&words, "-seed");
	APPEND(&words, format_text("%" PRIu64, options->seed));
	add_word(&words, "-D");
	APPEND(&words, format_text("/dev/fd/%d", LOG_DESCRIPTOR));
	if (options->bare_metal)
		add_system_words(&words, options, program);
	else
		add_user_words(&words, options, program);
	qemu = spawn(&words, LOG_DESCRIPTOR, output);
	free(output);
	return qemu;
}

bool qemu_finish(struct qemu *qemu)
{
	bool cut_short = !feof(qemu->log);
	int status;

	if (cut_short)
		kill(qemu->pid, SIGKILL);
	fclose(qemu->log);
	if (waitpid(qemu->pid, &status, 0) < 0)
		fail("cannot wait for QEMU: %s", strerror(errno));
	return cut_short || (WIFEXITED(status) && WEXITSTATUS(status) == 0);
}
