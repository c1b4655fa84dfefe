/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PATCHES_KERNEL_CODE_H
#define TCS_PATCHES_KERNEL_CODE_H

/* The code of one boot as its files have it, and the variables that decide what was written over
 * it. */

#include "image/kernel/patched.h"
#include "util/table.h"

/* What is taken to hold. The strictest one that explains the trace is used. */
struct regime {
	bool uses_hints; /* the CPU's identity, the order of security hooks, and what the user
			    pinned */
	bool has_tracer;
	unsigned changing; /* a bit for each enum patch_cause whose sites may change during the
			      trace */
};

struct kernel_file {
	struct tcs_image *image;
	const struct patch_table *table;
	uint32_t first_variable; /* the number of its first that is no capability */
	uint32_t first_entry; /* an entry that may change has a variable of its own */
};

/* Code from some address up to the first word that may take an atom. */
struct straight_code {
	uint64_t start;
	uint64_t end;
	enum {
		STRAIGHT_TO_WORD,
		STRAIGHT_TO_TRAP, /* an instruction that never completes */
		STRAIGHT_TO_NOTHING,
	} ending;
	uint32_t word; /* at the end, in the file */
	const struct kernel_file *file; /* NULL if that word is no site */
	const struct patch_site *sites;
	size_t site_count;
};

struct kernel_code {
	const struct space *space;
	ARRAY(struct kernel_file) files; /* vmlinux first, whose variables keep their numbers */
	uint32_t first_changing; /* the variables from here on are those of entries */
	uint32_t variable_count;
	struct table straight;
};

/* False when memory runs out. Clear it either way. Without kernel code it has no files. */
bool tcsi_kernel_code_init(struct kernel_code *code, const struct space *space);
void tcsi_kernel_code_clear(struct kernel_code *code);

/* NULL if the mapping has a copy of memory, or is not the kernel's. */
const struct kernel_file *tcsi_kernel_file_of(const struct kernel_code *code,
					      const struct tcs_mapping *mapping);

/* Valid until the next call. NULL when memory runs out. */
const struct straight_code *tcsi_straight_code(struct kernel_code *code, uint64_t address);

static inline uint32_t file_variable(const struct kernel_file *file, uint32_t variable)
{
	return variable < CAPABILITY_LIMIT ? variable
					   : variable - CAPABILITY_LIMIT + file->first_variable;
}

/* NO_VARIABLE if the site is never written under the regime, or always. */
static inline uint32_t site_variable(const struct kernel_file *file, const struct patch_site *site,
				     const struct regime *regime)
{
	if (site->cause == PATCH_ALWAYS || site->cause == PATCH_COMPUTED ||
	    (site->cause == PATCH_TRACER && !regime->has_tracer))
		return NO_VARIABLE;
	return regime->changing >> site->cause & 1 ? file->first_entry + site->entry
						   : file_variable(file, site->variable);
}

/* Whether it is the address of the function that rewrites the sites of a static key. */
bool tcsi_is_key_writer(const struct kernel_code *code, uint64_t address);

/* Whether the return at an address is on another task's stack, though it may seem to go to its
 * call. */
bool tcsi_switches_task(const struct kernel_code *code, uint64_t address);

/* Whether the return at `from` may go elsewhere than to its call, as at a task switch. */
bool tcsi_returns_freely(const struct kernel_code *code, uint64_t from, uint64_t to);

/* Whether a call may lie before an address. True if that is not known. */
bool tcsi_may_follow_call(const struct kernel_code *code, uint64_t address);

/* Whether an indirect jump or call can lead from one address to the other. */
bool tcsi_may_branch_to(const struct kernel_code *code, uint64_t from, uint64_t to, bool call);

#endif
