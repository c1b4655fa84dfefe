/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_LOG_H
#define SIM_LOG_H

#include "mappings.h"
#include "options.h"
#include "program.h"
#include "step.h"

enum entry_kind {
	ENTRY_RAN,
	ENTRY_REACHED, /* the instruction at `place` was next, but did not run */
	ENTRY_EXCEPTION,
	ENTRY_EXCEPTION_RETURN,
};

struct entry {
	struct place place;
	enum entry_kind kind;
	uint32_t word; /* of a booted Linux only */
	uint32_t context_id; /* likewise: what CONTEXTIDR holds, or is about to */
	uint16_t exception; /* as numbered in trace */
	uint64_t stack_pointer, link_register; /* before it ran; 0 unless they are logged */
	struct lead lead;
	uint16_t mapping;
	uint16_t new_mapping;
	bool in_it_block;
	/* QEMU reports these without naming the thread, so they mark every candidate. */
	bool maybe_stopped;
	bool maybe_faulted;
	uint16_t fault; /* the exception, if a plain instruction did */
	bool has_wild_target; /* if it is a branch, it may have gone to `wild_target` */
	uint64_t wild_target;
};

struct thread_log {
	uint64_t qemu_cpu;
	LIST(struct entry) entries;
};

struct log {
	LIST(struct thread_log) threads; /* the main thread is first */
	uint64_t last_cpu; /* of the thread that was logged last */
	uint64_t code_start; /* of the program, under qemu-user */
};

/* Reads QEMU's log to its end, or to the instruction limit. `mappings` may be NULL. */
void log_read(struct log *log, FILE *file, const struct options *options,
	      const struct program *program, struct mappings *mappings);
/* For the main thread: each instruction's address, stack pointer and link register, and exceptions.
 */
void log_write_stack_pointers(const struct log *log, const char *directory);
void log_free(struct log *log);

#endif
