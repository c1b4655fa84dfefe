// SPDX-License-Identifier: BSD-3-Clause
/*
 * linuxcalls RUN WORKLOAD FUNCTION: from QEMU's list, the length of each call of a kernel function
 * that begins and ends in the workload: its own thread's instructions, less those of interrupts.
 */
#include "../sim/linux_run.h"

#include <inttypes.h>
#include <stdlib.h>

#define A64_RET_MASK UINT32_C(0xfffff000)
#define A64_RET UINT32_C(0xd65f0000)

/* 0 if the call does not end. */
static uint64_t measure(const step_list *steps, size_t first)
{
	unsigned calls = 1, in_interrupt = 0;
	uint64_t length = 0;

	for (size_t i = first; i < steps->count; i++) {
		const struct step *step = &steps->items[i];

		if (step->thread_id != steps->items[first].thread_id)
			continue;
		if (step->kind == STEP_EXCEPTION) {
			in_interrupt += in_interrupt || step->exception == EXCEPTION_IRQ;
		} else if (in_interrupt) {
			in_interrupt -= step->exception_return;
		} else {
			length++;
			calls += step->link;
			calls -= (step->word & A64_RET_MASK) == A64_RET;
		}
		if (!calls)
			return length;
	}
	return 0;
}

int main(int argc, char **argv)
{
	step_list steps;
	uint64_t entry;

	if (argc != 4)
		fail("usage: linuxcalls RUN WORKLOAD FUNCTION");
	entry = linux_symbol(argv[1], argv[3]);
	steps = linux_steps_read(argv[1], argv[2]);
	for (size_t i = 0; i < steps.count; i++) {
		const struct step *step = &steps.items[i];
		uint64_t length = step->kind == STEP_INSTRUCTION && step->place.address == entry
					  ? measure(&steps, i)
					  : 0;

		if (length)
			printf("%" PRIu64 "\n", length);
	}
	free(steps.items);
	return 0;
}
