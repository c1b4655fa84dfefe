/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_QEMU_H
#define SIM_QEMU_H

#include "options.h"
#include "program.h"

#include <sys/types.h>

struct qemu {
	pid_t pid;
	FILE *log; /* a line for each instruction, as it runs */
};

/* For reading a log that QEMU writes to a pipe. NULL when memory runs out. */
FILE *qemu_open_pipe(int descriptor);

/* The program's standard output goes to output.txt in the output directory. */
struct qemu qemu_start(const struct options *options, const struct program *program);

/* Kills QEMU if the log was not read to its end. False if the program failed by itself. */
bool qemu_finish(struct qemu *qemu);

#endif
