// SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-or-later
#include "cpu.h"

#include "etm.h"
#include "truth.h"

#define VECTOR_IRQ 0x80
#define MOST_HELD 256

struct cpu {
	_Alignas(64) const struct block *running;
	/* The blocks since an exception, which wait until its return address is known. */
	LIST(const struct block *) held;
	uint32_t context_id, written_id;
};

static struct cpu cpus[CPUS];

static bool is_branch(const struct instruction *insn)
{
	return insn->kind == INSN_DIRECT || insn->kind == INSN_INDIRECT;
}

/* QEMU leaves a block in the middle to access a device. */
static bool stopped_early(const struct block *block, uint64_t next)
{
	return next > block->start && next < block->end &&
	       !(block->last.kind == INSN_DIRECT && block->last.target == next);
}

static void leave_block(unsigned number, uint64_t next, bool faulted)
{
	struct cpu *cpu = &cpus[number];
	const struct block *block = cpu->running;
	struct executed executed = { .block = block, .context_id = cpu->context_id };

	cpu->running = NULL;
	if (!block)
		return;
	executed.end = faulted || stopped_early(block, next) ? next : block->end;
	executed.taken =
		is_branch(&block->last) && !(block->last.conditional && next == block->end);
	truth_add_ran(number, &executed);
	etm_execute(number, &executed);
	if (block->last.kind == INSN_ISB && executed.end == block->end)
		cpu->context_id = cpu->written_id;
}

void cpu_enter_block(unsigned number, const struct block *block)
{
	struct cpu *cpu = &cpus[number];

	if (cpu->held.count > MOST_HELD)
		fail("the kernel's exception entry is not the one that the model knows");
	if (cpu->held.count || block->is_vector) {
		APPEND(&cpu->held, block);
		return;
	}
	/* Most of a run is kernel code that nothing traces, and that leaves the context alone. */
	if (etm_is_enabled(number) || !level_at(block->start) || cpu->context_id != cpu->written_id)
		leave_block(number, block->start, false);
	cpu->running = block;
}

/* Traps, as on the first use of the FPU, pass for data faults. */
static uint16_t exception_number(const struct block *block, const struct block *vector,
				 uint64_t return_address)
{
	if (vector->start & VECTOR_IRQ)
		return EXCEPTION_IRQ;
	if (return_address >= block->start && return_address < block->end)
		return EXCEPTION_DATA_FAULT;
	return block->last.kind == INSN_SYSTEM_CALL ? EXCEPTION_CALL : EXCEPTION_INSTRUCTION_FAULT;
}

void cpu_set_return_address(unsigned number, uint64_t address)
{
	struct cpu *cpu = &cpus[number];
	uint16_t exception;

	/* Other code saves the same two registers at the same place in its frame. */
	if (!cpu->held.count)
		return;
	exception = exception_number(cpu->running, cpu->held.items[0], address);
	leave_block(number, address, exception == EXCEPTION_DATA_FAULT);
	etm_take_exception(number, exception, address, cpu->context_id);
	for (size_t i = 0; i < cpu->held.count; i++) {
		leave_block(number, cpu->held.items[i]->start, false);
		cpu->running = cpu->held.items[i];
	}
	cpu->held.count = 0;
}

void cpu_write_context_id(unsigned number, uint32_t id)
{
	cpus[number].written_id = id;
}
