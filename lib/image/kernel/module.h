/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_KERNEL_MODULE_H
#define TCS_IMAGE_KERNEL_MODULE_H

#include "image/image_private.h"
#include "image/kernel/kallsyms.h"

/* A loaded module. Its image's addresses are offsets from `start`. */
struct module {
	struct elf_file *file;
	const char *name; /* as tcsi_same_module() takes it */
	uint64_t start;
	uint64_t size;
	bool packed; /* as tcsi_module_pack() has it, not as a kernel did */
	struct kallsyms *loaded; /* if it lists this module where it ran; else NULL */
	struct kallsyms *exports; /* if it lists the kernel where it ran; else NULL */
	unsigned unplaced; /* code sections that stay loaded, at a place that is unknown */
	unsigned unresolved; /* branches whose targets are unknown */
};

/*
 * Gives each code section whose place is certain its offset as sh_addr, and takes SHF_ALLOC from
 * all other sections. Returns NULL, or why the module cannot be used.
 */
const char *tcsi_module_lay_out(struct module *module);

/* Moves `offset` past a section of a file not yet laid out. False if that has no lasting code. */
bool tcsi_module_pack(const struct elf_section *section, uint64_t *offset);

/* Points the branches of an AArch64 module at their targets, or else at a place without code. */
void tcsi_module_relocate(struct module *module);

/* Relocates the DWARF of a module that has been laid out. */
void tcsi_module_relocate_dwarf(const struct elf_file *file);

/* The relocations in a section, if it has ones with addends; `target` gets what they change. */
Elf_Data *tcsi_module_relocations(const struct elf_file *file, size_t index,
				  struct elf_section **target);

#endif
