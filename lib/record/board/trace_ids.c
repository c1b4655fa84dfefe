// SPDX-License-Identifier: BSD-3-Clause
/* The trace IDs that the kernel gives to the CPUs, and whether there are enough of them. */
#include "record/board/files.h"
#include "record/board/names.h"
#include "record/board/obstacles.h"

#define LINUX_HAS_IDS_FOR_EACH_SINK LINUX(6, 12)

uint32_t tcsi_read_trace_id(const struct board *board, const struct board_cpu *cpu)
{
	uint32_t first = first_trace_id(cpu->number), changed = trace_id_after_reset(cpu->number);

	/* Reading an ID would allocate it, and from another pool than perf's. */
	if (!tcsi_has_fixed_ids(board))
		return (uint32_t)(0x10 + 2 * (cpu->number % 48) + cpu->number / 48 % 2);
	if (cpu->protocol < UNIT_ETM4)
		return (uint32_t)tcsi_board_number(first, BOARD_ATTRIBUTE, cpu->unit->name,
						   "traceid");
	/* This is the register, which may hold anything until the driver has enabled the unit. */
	return tcsi_board_number(-1, BOARD_ATTRIBUTE, cpu->unit->name, "mgmt/trctraceid") == changed
		       ? changed
		       : first;
}

/* NULL if the CPU is not traced. */
static const struct board_device *sink_of(const struct board *board,
					  const struct board_request *request,
					  const struct board_device *common,
					  const struct board_cpu *cpu)
{
	if (!tcsi_request_has(request, cpu))
		return NULL;
	return common ? common : tcsi_board_default_sink(board, cpu);
}

bool tcsi_list_cpus_with_ids(const struct board *board, const struct board_request *request,
			     const struct board_device *sink, struct cpu_list *list)
{
	bool taken[TRACE_ID_MASK + 1] = { true }, all = true;

	for (size_t i = 0; i < board->cpus.count; i++) {
		const struct board_cpu *cpu = &board->cpus.items[i];
		const struct board_device *own = sink_of(board, request, sink, cpu);
		uint32_t id = cpu->trace_id & TRACE_ID_MASK;
		unsigned earlier = 0;
		bool has_id;

		if (!own)
			continue;
		if (tcsi_has_fixed_ids(board)) {
			has_id = own->kind == DEVICE_TRBE || (!taken[id] && id <= TRACE_ID_LAST);
			taken[id] = true;
		} else {
			/* The allocator gives one even to a CPU whose TRBE has no use for it. */
			for (size_t k = 0; i >= TRACE_ID_LAST && k < i; k++) {
				const struct board_device *other =
					sink_of(board, request, sink, &board->cpus.items[k]);

				earlier += other == own ||
					   (other && board->version < LINUX_HAS_IDS_FOR_EACH_SINK);
			}
			has_id = earlier < TRACE_ID_LAST;
		}
		if (has_id)
			tcsi_cpu_list_add(list, cpu->number);
		all &= has_id;
	}
	return all;
}

void tcsi_find_too_few_ids(const struct board *board, const struct board_request *request,
			   const struct board_device *sink, struct obstacles *obstacles)
{
	struct cpu_list list = { 0 };

	/* A distribution may have brought a later allocator back to its kernel. */
	if (!tcsi_list_cpus_with_ids(board, request, sink, &list))
		tcsi_obstacle(obstacles, "trace-ids",
			      tcsi_has_fixed_ids(board) ? BLOCKS : MAY_BLOCK,
			      "this kernel has a trace ID for only %zu of the CPUs\n"
			      "choose fewer, as with -C %s%s",
			      list.count, list.text,
			      board->version < LINUX_HAS_IDS_FOR_EACH_SINK
				      ? ", or use Linux 6.12, which has 111 IDs for each sink"
				      : "");
}
