/* SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-or-later */
#ifndef BOARD_QEMU_API_H
#define BOARD_QEMU_API_H

/* What the model uses of QEMU's interface for TCG plugins. Debian 12 packages no header for it. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define QEMU_PLUGIN_INTERFACE 1
#define QEMU_USES_NO_REGISTERS 0
#define QEMU_LOADS_AND_STORES 3

struct qemu_tb;
struct qemu_insn;
struct qemu_hwaddr;

typedef void qemu_on_translation(uint64_t plugin, struct qemu_tb *tb);
typedef void qemu_on_execution(unsigned cpu, void *data);
typedef void qemu_on_access(unsigned cpu, uint32_t access, uint64_t address, void *data);

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, qemu_on_translation *callback);
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_tb *tb, qemu_on_execution *callback,
					  int registers, void *data);
/* The callback comes after the access. */
void qemu_plugin_register_vcpu_mem_cb(struct qemu_insn *insn, qemu_on_access *callback,
				      int registers, int kinds, void *data);

size_t qemu_plugin_tb_n_insns(const struct qemu_tb *tb);
uint64_t qemu_plugin_tb_vaddr(const struct qemu_tb *tb);
struct qemu_insn *qemu_plugin_tb_get_insn(const struct qemu_tb *tb, size_t index);
const void *qemu_plugin_insn_data(const struct qemu_insn *insn);
void *qemu_plugin_insn_haddr(const struct qemu_insn *insn);

bool qemu_plugin_mem_is_store(uint32_t access);
struct qemu_hwaddr *qemu_plugin_get_hwaddr(uint32_t access, uint64_t address);
bool qemu_plugin_hwaddr_is_io(const struct qemu_hwaddr *hwaddr);
uint64_t qemu_plugin_hwaddr_phys_addr(const struct qemu_hwaddr *hwaddr);

/* A plugin defines these two. */
extern int qemu_plugin_version;
int qemu_plugin_install(uint64_t plugin, const void *information, int argc, char **argv);

#endif
