/* SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-or-later */
#ifndef BOARD_CPU_H
#define BOARD_CPU_H

/* Works out what each CPU ran from the blocks that it enters. Call these on that CPU's thread. */

#include "block.h"

#define CPUS 8

void cpu_enter_block(unsigned number, const struct block *block);

/* Of the exception that it has just taken. */
void cpu_set_return_address(unsigned number, uint64_t address);

void cpu_write_context_id(unsigned number, uint32_t id);

#endif
