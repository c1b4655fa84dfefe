// SPDX-License-Identifier: BSD-3-Clause
/*
 * linuxcalls RUN WORKLOAD FUNCTION [stacks]: from QEMU's list, each call of a kernel function that
 * begins and ends in the workload, as JSON. Its length is its own thread's instructions, less those
 * of interrupts. A thread begins where its ID is written; with "stacks", where its stack is.
 */
#include "../sim/linux_run.h"

#include <inttypes.h>
#include <stdlib.h>

#define A64_RET_MASK UINT32_C(0xfffff000)
#define A64_RET UINT32_C(0xd65f0000)

/* Prints nothing if the call does not end. `text` is the start and end of vmlinux's code. */
static void measure(const step_list *steps, size_t first, const uint64_t text[2])
{
	unsigned calls = 1, in_interrupt = 0;
	bool in_module = false;
	uint64_t length = 0;

	for (size_t i = first; calls && i < steps->count; i++) {
		const struct step *step = &steps->items[i];

		if (step->thread_id != steps->items[first].thread_id)
			continue;
		if (step->kind == STEP_EXCEPTION) {
			in_interrupt += in_interrupt || step->exception == EXCEPTION_IRQ;
		} else if (in_interrupt) {
			in_interrupt -= step->exception_return;
		} else {
			length++;
			in_module |=
				step->place.address < text[0] || step->place.address >= text[1];
			calls += step->link;
			calls -= (step->word & A64_RET_MASK) == A64_RET;
		}
	}
	if (!calls)
		printf("{\"length\":%" PRIu64 ",\"in_module\":%s}\n", length,
		       in_module ? "true" : "false");
}

/* Linux writes the next thread's ID a little before cpu_switch_to() returns on its stack. */
static void delay_thread_ids(step_list *steps, uint64_t switch_to)
{
	uint32_t id = steps->items[0].thread_id;
	bool switching = false;

	for (size_t i = 0; i < steps->count; i++) {
		struct step *step = &steps->items[i];
		uint32_t written = step->thread_id;

		step->thread_id = id;
		switching |= step->place.address == switch_to;
		if (switching && (step->word & A64_RET_MASK) == A64_RET) {
			id = written;
			switching = false;
		}
	}
}

int main(int argc, char **argv)
{
	step_list steps;
	uint64_t entry, text[2];

	if (argc != 4 && argc != 5)
		fail("usage: linuxcalls RUN WORKLOAD FUNCTION [stacks]");
	entry = linux_symbol(argv[1], argv[3]);
	text[0] = linux_symbol(argv[1], "_stext");
	text[1] = linux_symbol(argv[1], "_etext");
	steps = linux_steps_read(argv[1], argv[2]);
	if (argc == 5)
		delay_thread_ids(&steps, linux_symbol(argv[1], "cpu_switch_to"));
	for (size_t i = 0; i < steps.count; i++)
		if (steps.items[i].kind == STEP_INSTRUCTION &&
		    steps.items[i].place.address == entry)
			measure(&steps, i, text);
	free(steps.items);
	return 0;
}
