/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_CODE_KERNEL_CODE_H
#define TCS_RECORD_CODE_KERNEL_CODE_H

#include "record/output/output.h"
#include "record/output/pack.h"

/* The running kernel and its modules. All zeros is none. */
struct kernel_code {
	ARRAY(struct code_map) maps; /* the kernel is first */
	const char *anchor; /* the symbol at its start */
	uint64_t return_to_user; /* that function's address, or 0 */
	struct {
		uint64_t address; /* at which it runs; 0 unless it is among the maps */
		uint64_t linked; /* where the kernel's image has it */
		uint64_t size, exit_offset;
	} trampoline;
};

/* The first call reads the kernel and its modules, and later ones add the new modules. */
struct tcs_error *tcsi_kernel_code_scan(struct kernel_code *code, struct mapped_files *files);

/* The maps from number `first` on. */
void tcsi_kernel_code_pack(const struct kernel_code *code, size_t first, struct pack *pack);

/* Where a function of the kernel or a module is. The size is 0 if there is none. */
struct tcs_error *tcsi_kernel_function(const char *name, uint64_t *start, uint64_t *size);

/* Fails if /proc/kcore cannot be read. */
struct tcs_error *tcsi_kcore_check(void);

/*
 * Adds the trampoline of page-table isolation to the scanned code, if the kernel has one. Its bytes
 * can come only from the copy of /proc/kcore, where it passes for a module.
 */
struct tcs_error *tcsi_kcore_add_trampoline(struct kernel_code *code, struct mapped_files *files);

#define TRAMPOLINE_NAME "kpti_trampoline"

/* Where code lies in the copy of /proc/kcore. */
struct kcore_segment {
	uint64_t address, offset, size;
};

struct kcore_segments {
	ARRAY(struct kcore_segment) list;
};

/* Writes FOLDER/kcore_dir as perf does, and sets `size` to that of its files. `copied` may be NULL.
 */
struct tcs_error *tcsi_kcore_copy(const struct kernel_code *code, struct tcs_uplink *uplink,
				  const char *folder, uint64_t *size,
				  struct kcore_segments *copied);

#endif
