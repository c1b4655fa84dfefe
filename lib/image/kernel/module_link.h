/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_KERNEL_MODULE_LINK_H
#define TCS_IMAGE_KERNEL_MODULE_LINK_H

#include "image/elf/tables.h"
#include "image/kernel/module.h"

struct linker {
	struct module *module;
	struct module_links *links;
	struct elf_symbols symbols;
	bool has_ftrace_sites;
	bool plt_certain; /* so far */
	uint64_t plt_reserved; /* entries, on a CPU without erratum 843419 */
};

enum target_kind {
	TARGET_OWN,
	TARGET_IMPORTED,
	TARGET_UNPLACED, /* in the module, at a place that is unknown */
	TARGET_UNKNOWN,
	TARGET_DAMAGED,
};

/* Where a relocation points, as an offset from the module's start. */
enum target_kind tcsi_module_target(const struct linker *linker, const GElf_Rela *entry,
				    uint64_t *offset, const char **name);

/* Points the branches that cannot reach their targets at stubs. False when memory runs out. */
bool tcsi_module_link_plt(struct linker *linker);

#endif
