/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_GDB_STACK_LAYOUT_H
#define TCS_EXPORT_GDB_STACK_LAYOUT_H

/*
 * gdb finds callers through registers and stack memory, and trace has neither. So a thread's
 * rebuilt stack is laid out at spare addresses, with each return address where the call frame
 * information says. Nothing else is there, so that no variable gets a value.
 */

#include "analysis/stacks/machine.h"
#include "export/gdb/program.h"

struct stack_layout {
	const struct tcs_context *context;
	struct core_registers registers;
	struct table words; /* by address */
};

void tcsi_stack_layout_init(struct stack_layout *layout);
void tcsi_stack_layout_clear(struct stack_layout *layout);

/*
 * Replaces the layout. With `in_trampoline`, the thread has left an exception's handler and is
 * about to go on. False when memory runs out.
 */
bool tcsi_lay_out_stack(struct stack_layout *layout, struct debugged_program *program,
			const struct walker *walker, bool in_trampoline);

/* As many of `size` bytes as lie together in the stack or the program. Returns that number. */
size_t tcsi_stack_layout_read(const struct stack_layout *layout,
			      const struct debugged_program *program, uint64_t address,
			      uint8_t *bytes, size_t size);

/* Where the thread is shown: at its last instruction, or at the one that has faulted. */
uint64_t tcsi_shown_address(const struct debugged_program *program, const struct walker *walker);

/* The return address of an exception's handler. */
uint64_t tcsi_handler_return_address(const struct debugged_program *program);

/* NULL where gdb is to unwind the object by the standard rule alone. */
const struct frame_rules *tcsi_own_frame_rules(const struct debugged_program *program,
					       struct loaded_object *object);

#endif
