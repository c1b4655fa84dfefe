// SPDX-License-Identifier: BSD-3-Clause
/*
 * Finds the trampoline of page-table isolation in the running kernel. /proc/kcore lacks the address
 * at which it runs, and /proc/kallsyms names it only with CONFIG_KALLSYMS_ALL.
 */
#include <unistd.h>

#include "record/code/kernel_code.h"
#include "record/system/binary.h"
#include "util/kpti.h"

/* It begins with vector tables that have only the entries from user code, in their second half. */
#define TABLE_SIZE 0x800
#define SAVE_X30 0xd51bd07e /* msr tpidrro_el0, x30 */

/* The kernel's image has a segment of its own, which lies within that of vmalloc. */
static bool find_image(const struct board_binary *kcore, uint64_t address, Elf64_Phdr *image)
{
	Elf64_Phdr segment;

	*image = (Elf64_Phdr){ .p_filesz = UINT32_MAX };
	for (size_t i = 0; tcsi_binary_segment(kcore, i, &segment); i++)
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz &&
		    segment.p_filesz < image->p_filesz)
			*image = segment;
	return image->p_type == PT_LOAD;
}

static bool is_table(const struct board_binary *kcore, uint64_t offset)
{
	uint32_t first, for_user;

	return tcsi_binary_read(kcore, offset + TABLE_SIZE / 2, &for_user, sizeof(for_user)) &&
	       for_user == SAVE_X30 && tcsi_binary_read(kcore, offset, &first, sizeof(first)) &&
	       !first;
}

static void find_trampoline(const struct board_binary *kcore, struct kernel_code *code)
{
	uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE), at, tables = 0, address;
	uint32_t words[WAY_OUT_WORDS];
	Elf64_Phdr image;

	if (!find_image(kcore, code->return_to_user, &image))
		return;
	at = code->return_to_user - image.p_vaddr;
	if (!tcsi_binary_read(kcore, image.p_offset + at, words, sizeof(words)) ||
	    !tcsi_trampoline_address(words, TABLE_SIZE))
		return;
	for (at &= -page; at < image.p_filesz && !is_table(kcore, image.p_offset + at);)
		at += page;
	while (at + tables < image.p_filesz && is_table(kcore, image.p_offset + at + tables))
		tables += TABLE_SIZE;
	/* The way out follows the tables. */
	address = tcsi_trampoline_address(words, tables);
	if (!tables || address % page)
		return;
	code->trampoline.address = address;
	code->trampoline.linked = image.p_vaddr + at;
	code->trampoline.exit_offset = tables;
	code->trampoline.size = (tables + page) & -page;
}

struct tcs_error *tcsi_kcore_add_trampoline(struct kernel_code *code, struct mapped_files *files)
{
	struct code_map map = { 0 };
	struct board_binary kcore;

	if (code->return_to_user && tcsi_binary_open(&kcore, "/proc/kcore")) {
		find_trampoline(&kcore, code);
		tcsi_binary_close(&kcore);
	}
	if (!code->trampoline.address)
		return NULL;
	map.start = code->trampoline.address;
	map.length = code->trampoline.size;
	map.file = tcsi_mapped_add(files, "[" TRAMPOLINE_NAME "]", &(struct build_id){ 0 }, true);
	return map.file && ARRAY_PUSH(&code->maps, map) ? NULL : tcsi_error_memory();
}
