// SPDX-License-Identifier: BSD-3-Clause
/* Boots Linux under QEMU with init.c, and keeps what ran in each workload for tracesim --linux. */
#include "../sim/flow.h"
#include "../sim/linux_run.h"
#include "../sim/qemu.h"
#include "gdb_client.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_INSTRUCTIONS 8000000 /* in one workload */
#define ACCT 89 /* its number as a system call */

struct machine {
	const char *directory;
	struct program init;
	pid_t qemu;
	pid_t reader; /* of the log, while a workload runs */
	struct gdb_client gdb;
	uint64_t in_kernel; /* a breakpoint that is used once */
	uint64_t system_calls; /* their table, from _stext; kallsyms lists no data */
};

static pid_t start_qemu(struct machine *machine, char **argv)
{
	word_list words = { 0 };
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		fail("cannot make a socket pair: %s", strerror(errno));
	/* Time follows the instruction count, so that every run is the same. */
	add_words(&words, "qemu-system-aarch64 -S -m 512 -seed 1 -icount shift=2,sleep=off "
			  "-rtc base=2024-01-01,clock=vm -display none -monitor none -nic none "
			  "-no-reboot -gdb chardev:gdb -chardev");
	APPEND(&words, format_text("socket,id=gdb,fd=%d", ends[1]));
	add_words(&words, "-serial");
	APPEND(&words, format_text("file:%s/console.txt", machine->directory));
	for (; *argv; argv++)
		APPEND(&words, format_text("%s", *argv));
	APPEND(&words, NULL);
	if (posix_spawnp(&pid, words.items[0], NULL, NULL, words.items, environ))
		fail("cannot run qemu-system-aarch64; it is in the package qemu-system-arm");
	close(ends[1]);
	machine->gdb.socket = ends[0];
	for (size_t i = 0; i < words.count; i++)
		free(words.items[i]);
	free(words.items);
	return pid;
}

static void save_memory(struct machine *machine, uint64_t address, uint64_t size, const char *name)
{
	if (!gdb_monitor(&machine->gdb, "memsave %#" PRIx64 " %" PRIu64 " \"%s/%s\"", address, size,
			 machine->directory, name))
		fail("QEMU cannot save %s", name);
}

/* With KPTI, the kernel's text is mapped only while the kernel runs. */
static void save_text(struct machine *machine)
{
	uint64_t start = linux_symbol(machine->directory, "_stext");

	save_memory(machine, start, linux_symbol(machine->directory, "_etext") - start, "text.bin");
	/* For the workload "oops": d_path() takes the second argument of acct() for a pointer. */
	gdb_write_pointer(&machine->gdb, start + machine->system_calls + UINT64_C(8) * ACCT,
			  linux_symbol(machine->directory, "d_path"));
	gdb_breakpoint(&machine->gdb, machine->in_kernel, false);
}

static void export_file(struct machine *machine)
{
	char *name = gdb_string(&machine->gdb, gdb_register(&machine->gdb, 0));

	save_memory(machine, gdb_register(&machine->gdb, 1), gdb_register(&machine->gdb, 2), name);
	if (strcmp(name, "kallsyms") == 0) {
		machine->in_kernel = linux_symbol(machine->directory, "schedule");
		gdb_breakpoint(&machine->gdb, machine->in_kernel, true);
	}
	free(name);
}

/* A new context ID takes effect at the ISB or exception return that follows the write. */
static void delay_context_ids(step_list *steps)
{
	uint32_t running = steps->items[0].thread_id;

	for (size_t i = 0; i < steps->count; i++) {
		struct step *step = &steps->items[i];
		uint32_t written = step->thread_id;

		step->thread_id = running;
		if (step->instruction == INSN_ISB || step->exception_return)
			running = written;
	}
}

/* In a process of its own, since QEMU writes some 800 bytes for each instruction. */
static _Noreturn void read_log(const struct machine *machine, const char *path,
			       const char *workload)
{
	const struct options options = { .bare_metal = true,
					 .linux_run = machine->directory,
					 .self_modifying = true,
					 .max_instructions = MOST_INSTRUCTIONS };
	FILE *file = qemu_open_pipe(open(path, O_RDONLY));
	step_list steps;
	struct log log;

	if (!file || unlink(path))
		fail("cannot read %s: %s", path, strerror(errno));
	log_read(&log, file, &options, &machine->init, NULL);
	if (!feof(file) || !log.threads.count) {
		kill(machine->qemu, SIGKILL);
		fail("the workload %s does not end, or never began", workload);
	}
	steps = flow_follow(&log.threads.items[0], &options, &machine->init, NULL);
	delay_context_ids(&steps);
	linux_steps_write(&steps, machine->directory, workload);
	_exit(0);
}

/* QEMU 8.1 renamed the command. */
static void set_single_steps(struct machine *machine, const char *state)
{
	if (!gdb_monitor(&machine->gdb, "singlestep %s", state))
		gdb_monitor(&machine->gdb, "one-insn-per-tb %s", state);
}

/* There must be no stop until its end: at each, QEMU lets the time pass up to the next timer. */
static void begin_workload(struct machine *machine)
{
	char *workload = gdb_string(&machine->gdb, gdb_register(&machine->gdb, 0));
	char *path = format_text("%s/%s.log", machine->directory, workload);

	if (mkfifo(path, 0600) || (machine->reader = fork()) < 0)
		fail("cannot make a reader for %s: %s", path, strerror(errno));
	if (!machine->reader)
		read_log(machine, path, workload);
	set_single_steps(machine, "on");
	gdb_monitor(&machine->gdb, "logfile %s", path);
	gdb_monitor(&machine->gdb, "log exec,nochain,int,in_asm,cpu");
	free(path);
	free(workload);
}

static void end_workload(struct machine *machine)
{
	int status;

	gdb_monitor(&machine->gdb, "log none");
	gdb_monitor(&machine->gdb, "logfile /dev/null");
	set_single_steps(machine, "off");
	if (waitpid(machine->reader, &status, 0) < 0 || status) {
		kill(machine->qemu, SIGKILL);
		fail("QEMU's log could not be followed");
	}
	machine->reader = 0;
}

static void link_file(const struct machine *machine, const char *target, const char *name)
{
	char *path = format_text("%s/%s", machine->directory, name), *real = realpath(target, NULL);

	unlink(path);
	if (!real || symlink(real, path))
		fail("cannot link %s to %s: %s", path, target, strerror(errno));
	free(real);
	free(path);
}

static uint64_t find_system_calls(const char *path)
{
	struct program vmlinux = { 0 };
	uint64_t offset;

	program_load(&vmlinux, path);
	offset = program_symbol(&vmlinux, "sys_call_table") - program_symbol(&vmlinux, "_stext");
	program_free(&vmlinux);
	return offset;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *symbol;
		void (*handle)(struct machine *machine);
	} hooks[] = { { "trace_begin", begin_workload },
		      { "trace_end", end_workload },
		      { "export_file", export_file } };
	static struct machine machine;
	const size_t hook_count = sizeof(hooks) / sizeof(hooks[0]);
	uint64_t addresses[sizeof(hooks) / sizeof(hooks[0])];

	if (argc < 5)
		fail("usage: linuxrun DIRECTORY VMLINUX INIT QEMU-ARGUMENT...");
	machine.directory = argv[1];
	make_directory(machine.directory);
	program_load(&machine.init, argv[3]);
	machine.system_calls = find_system_calls(argv[2]);
	link_file(&machine, argv[2], "vmlinux");
	link_file(&machine, argv[3], "init");
	machine.qemu = start_qemu(&machine, argv + 4);
	for (size_t i = 0; i < hook_count; i++) {
		addresses[i] = program_symbol(&machine.init, hooks[i].symbol);
		gdb_breakpoint(&machine.gdb, addresses[i], true);
	}
	while (gdb_continue(&machine.gdb)) {
		uint64_t pc = gdb_register(&machine.gdb, REGISTER_PC);

		if (pc == machine.in_kernel)
			save_text(&machine);
		for (size_t i = 0; i < hook_count; i++)
			if (pc == addresses[i])
				hooks[i].handle(&machine);
	}
	waitpid(machine.qemu, NULL, 0);
	if (machine.reader || !machine.in_kernel)
		fail("the kernel stopped early; see %s/console.txt", machine.directory);
	return 0;
}
