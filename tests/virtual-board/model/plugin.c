// SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-or-later
/*
 * A QEMU plugin that gives the board "virt" the CoreSight hardware of a HiKey. The registers lie in
 * RAM that Linux is not told of, and the model acts on each access that a kernel module makes to
 * them, so the drivers need no change.
 */
#include "cpu.h"
#include "devices.h"
#include "qemu_api.h"
#include "truth.h"

#include <stdlib.h>
#include <string.h>

#define ERET 0xd69f03e0
#define MSR_CONTEXTIDR_EL1 0xd518d020 /* with the register's number in the low five bits */

/* From Linux's arch/arm64/kernel/entry.S, since a plugin cannot read the CPU's registers. */
#define SAVE_ELR_AND_SPSR 0xa9105ff6 /* stp x22, x23, [sp, #256] */
#define ADD_X0_TO_SP 0x8b2063ff /* second in the vectors from EL1 */
#define READ_TPIDRRO 0xd53bd07e /* second in those from EL0 */
#define WRITE_TPIDRRO 0xd51bd07e /* first in those of KPTI */

int qemu_plugin_version = QEMU_PLUGIN_INTERFACE;

static const char *board_name;
static uint8_t *ram;
static uintptr_t kernel_offset; /* from the kernel's own addresses to where QEMU holds its image */
static bool programs_have_run;

/* 0 for a device of QEMU's own. */
static uint64_t physical(uint32_t access, uint64_t address)
{
	const struct qemu_hwaddr *found = qemu_plugin_get_hwaddr(access, address);

	return !found || qemu_plugin_hwaddr_is_io(found) ? 0 : qemu_plugin_hwaddr_phys_addr(found);
}

static uint64_t value_at(uint32_t access, uint64_t address, size_t size)
{
	uint64_t at = physical(access, address), value = 0;

	if (at < RAM_START)
		fail("the kernel's memory at %#jx is not in RAM", (uintmax_t)address);
	memcpy(&value, ram + (at - RAM_START), size);
	return value;
}

static void on_block(unsigned cpu, void *block)
{
	cpu_enter_block(cpu, block);
}

static void on_saved_elr(unsigned cpu, uint32_t access, uint64_t address, void *data)
{
	(void)data;
	/* The second of the pair is the SPSR. */
	if (address % 16 == 0)
		cpu_set_return_address(cpu, value_at(access, address, sizeof(uint64_t)));
}

static void on_loaded_context_id(unsigned cpu, uint32_t access, uint64_t address, void *data)
{
	(void)data;
	cpu_write_context_id(cpu, (uint32_t)value_at(access, address, sizeof(uint32_t)));
}

static void on_module_access(unsigned cpu, uint32_t access, uint64_t address, void *data)
{
	(void)data;
	devices_access(cpu, physical(access, address), qemu_plugin_mem_is_store(access));
}

static uint32_t word_of(const struct qemu_tb *tb, size_t index)
{
	uint32_t word;

	memcpy(&word, qemu_plugin_insn_data(qemu_plugin_tb_get_insn(tb, index)), sizeof(word));
	return word;
}

static bool is_vector(uint64_t address, const uint32_t *code)
{
	return level_at(address) && address % 0x80 == 0 &&
	       (code[0] == WRITE_TPIDRRO || code[1] == READ_TPIDRRO || code[1] == ADD_X0_TO_SP);
}

/* Of one word or two, to or from a general register, and not on the stack. */
static bool may_access_register(uint32_t word)
{
	return (word & 0xbe000000) == 0xb8000000 && (word >> 5 & 31) != 31;
}

/* Modules are loaded by programs, so all the kernel code that runs before those is the image's. */
static bool is_in_module(uint64_t address, const void *code)
{
	uintptr_t offset = (uintptr_t)code - (uintptr_t)address;

	if (!programs_have_run && level_at(address))
		kernel_offset = offset;
	return level_at(address) && offset != kernel_offset;
}

static void watch_accesses(struct qemu_tb *tb, bool in_module)
{
	size_t count = qemu_plugin_tb_n_insns(tb);

	for (size_t i = 0; i < count; i++) {
		uint32_t word = word_of(tb, i);
		qemu_on_access *callback = NULL;

		if (in_module)
			callback = may_access_register(word) ? on_module_access : NULL;
		else if (word == SAVE_ELR_AND_SPSR)
			callback = on_saved_elr;
		else if (((const uint32_t *)qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(
				 tb, i)))[1] == (MSR_CONTEXTIDR_EL1 | (word & 31)))
			callback = on_loaded_context_id;
		if (callback)
			qemu_plugin_register_vcpu_mem_cb(qemu_plugin_tb_get_insn(tb, i), callback,
							 QEMU_USES_NO_REGISTERS,
							 QEMU_LOADS_AND_STORES, NULL);
	}
}

/* The block is never freed, since the truth may still name it when QEMU has dropped it. */
static void on_translation(uint64_t plugin, struct qemu_tb *tb)
{
	size_t count = qemu_plugin_tb_n_insns(tb);
	uint64_t start = qemu_plugin_tb_vaddr(tb), end = start + 4 * count;
	void *code = qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(tb, 0));
	uint32_t last = word_of(tb, count - 1);
	struct block *block = malloc(sizeof(*block));

	(void)plugin;
	if (!block)
		fail("out of memory");
	/* QEMU's boot code is the first to run, from RAM and with the MMU off. */
	if (!ram) {
		ram = (uint8_t *)code - (start - RAM_START);
		devices_create(board_name, ram);
	}
	/* The kernel's code runs at its physical address too, as a CPU starts. */
	programs_have_run |= !level_at(start) && (uint8_t *)code != ram + (start - RAM_START);
	*block = (struct block){ .start = start,
				 .end = end,
				 .last = classify(ISA_A64, end - 4, last),
				 .returns_from_exception = last == ERET,
				 .is_vector = is_vector(start, code) };
	qemu_plugin_register_vcpu_tb_exec_cb(tb, on_block, QEMU_USES_NO_REGISTERS, block);
	if (level_at(start))
		watch_accesses(tb, is_in_module(start, code));
}

static char *argument(char **argv, int argc, const char *prefix)
{
	for (int i = 0; i < argc; i++)
		if (strncmp(argv[i], prefix, strlen(prefix)) == 0)
			return format_text("%s", argv[i] + strlen(prefix));
	fail("the model needs the argument %s", prefix);
}

int qemu_plugin_install(uint64_t plugin, const void *information, int argc, char **argv)
{
	(void)information;
	board_name = argument(argv, argc, "board=");
	truth_serve(argument(argv, argc, "folder="));
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
	return 0;
}
