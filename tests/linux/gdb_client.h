/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef LINUX_GDB_CLIENT_H
#define LINUX_GDB_CLIENT_H

/* As much of gdb's remote protocol as it takes to stop an AArch64 QEMU and look into it. */

#include "../sim/support.h"

#define REGISTER_PC 32

struct gdb_client {
	int socket;
	char reply[8192];
};

void gdb_breakpoint(struct gdb_client *client, uint64_t address, bool set);

/* Runs to a breakpoint, stepping over one that it stands at. False once the machine is off. */
bool gdb_continue(struct gdb_client *client);

uint64_t gdb_register(struct gdb_client *client, unsigned number);
void gdb_write_pointer(struct gdb_client *client, uint64_t address, uint64_t value);

/* A short string in the machine's memory. The caller frees it. */
char *gdb_string(struct gdb_client *client, uint64_t address);

/* Gives a command to QEMU's monitor. False if it answers, which those used here do only to refuse.
 */
bool gdb_monitor(struct gdb_client *client, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
