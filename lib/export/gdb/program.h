/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_GDB_PROGRAM_H
#define TCS_EXPORT_GDB_PROGRAM_H

/* The program that gdb debugs: which of the trace is its own, and its binaries. */

#include "export/gdb/frame_rules.h"
#include "pass/consumer.h"
#include "util/table.h"

/* An ELF file where it was loaded. */
struct loaded_object {
	struct tcs_image *image;
	const struct elf_file *file; /* the one that gdb is given */
	uint64_t bias;
	uint64_t start, end; /* of its code */
	bool is_listed; /* gdb has it now, and no other at those addresses */
	bool has_standard_rule; /* gdb gets it after the file with that, which then hides its own */
	char *name; /* for gdb: its path on the board, if that is known */
	struct elf_file *supplement; /* of its debug file, once gdb has asked for that */
	bool has_rules; /* `rules` has been opened */
	struct frame_rules rules;
};

struct debugged_program {
	struct table contexts; /* those that ran */
	const struct tcs_context *latest; /* of those, while they are gathered */
	uint64_t changes; /* of the context, so far */
	bool failed;

	const struct architecture *architecture;
	const struct tcs_context *context; /* its last */
	ARRAY(struct loaded_object) objects; /* those of that context first */
	struct loaded_object *executable; /* one of them; NULL if there are none */
	bool has_rivals; /* some of them had the same addresses, at different times */
	bool is_user; /* it runs under Linux */
	uint64_t spare; /* the start of addresses that no binary has */
};

/* How many such addresses there are. */
static inline uint64_t spare_size(const struct architecture *architecture)
{
	return UINT64_C(1) << (architecture->word == 8 ? 44 : 29);
}

void tcsi_program_init(struct debugged_program *program);
void tcsi_program_clear(struct debugged_program *program);

/* A batch visitor, for all of the trace. */
bool tcsi_program_watch(void *program, const struct batch *batch);

/* Afterwards, chooses the user program that `crashed`, which may be NULL, or else ran last; without
 * one, or if asked, the kernel. */
struct tcs_error *tcsi_program_choose(struct debugged_program *program, bool kernel,
				      const struct tcs_context *crashed);

/* Whether code in the context is the program's, or the kernel's on its behalf. */
bool tcsi_program_owns(const struct debugged_program *program, const struct tcs_context *context);

/* Whether all the objects that a context has are listed. */
bool tcsi_program_lists(const struct debugged_program *program, const struct tcs_context *context);

/* Lists them, in place of their rivals. gdb must then be told to read the list again. */
void tcsi_program_list(struct debugged_program *program, const struct tcs_context *context);

/* For code that a thread in the context is in, or came from. NULL if gdb knows no file there. */
struct loaded_object *tcsi_program_object(const struct debugged_program *program,
					  const struct tcs_context *context, uint64_t address);

/* For `spare`, once the objects are known. */
uint64_t tcsi_find_spare(const struct debugged_program *program);

/* Copies code or constants, as many of `size` bytes as lie together, and returns that number. */
size_t tcsi_program_read(const struct debugged_program *program, const struct tcs_context *context,
			 uint64_t address, uint8_t *bytes, size_t size);

#endif
