// SPDX-License-Identifier: BSD-3-Clause
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "record/board/board.h"
#include "record/board/files.h"

enum pm_save {
	AS_FIRMWARE_SAYS,
	NEVER,
	ALWAYS
};

/* State 0 is WFI, which keeps the power on. */
static bool sleeps_deeply(const struct board_cpu *cpu)
{
	int64_t disabled = 1;

	for (unsigned state = 1; disabled > 0; state++)
		disabled = tcsi_board_number(-1, BOARD_CPUS "/cpu%d/cpuidle/state%u/disable",
					     cpu->number, state);
	return disabled == 0;
}

/* Recent kernels also save units that ACPI describes, but nothing shows whether this is one. */
static bool is_saved(const struct board_cpu *cpu)
{
	int64_t choice =
		tcsi_board_number(NEVER, "/sys/module/coresight_etm4x/parameters/pm_save_enable");

	if (cpu->protocol < UNIT_ETM4)
		return false;
	if (choice != AS_FIRMWARE_SAYS)
		return choice == ALWAYS;
	return tcsi_board_has(BOARD_DEVICES "/%s/../of_node/arm,coresight-loses-context-with-cpu",
			      cpu->unit->name);
}

bool tcsi_idle_loses_trace(const struct board *board)
{
	for (size_t i = 0; i < board->cpus.count; i++) {
		const struct board_cpu *cpu = &board->cpus.items[i];

		if (tcsi_cpu_traces(cpu) && sleeps_deeply(cpu) && !is_saved(cpu))
			return true;
	}
	return false;
}

struct tcs_error *tcsi_idle_hold(const struct board *board, struct idle_hold *hold)
{
	const int32_t microseconds = 0;
	int number;

	*hold = (struct idle_hold){ 0 };
	if (!tcsi_idle_loses_trace(board))
		return NULL;
	hold->fd = tcsi_board_open_node(O_WRONLY, LATENCY_NODE);
	hold->held = hold->fd >= 0;
	if (hold->held && write(hold->fd, &microseconds, sizeof(microseconds)) > 0)
		return NULL;
	number = errno;
	tcsi_idle_release(hold);
	return tcsi_error(TCS_ERROR_IO,
			  "deep idle states can wipe the trace units, and the cores cannot be held "
			  "awake (" LATENCY_NODE ": %s); " IDLE_REMEDY,
			  strerror(number));
}

void tcsi_idle_release(struct idle_hold *hold)
{
	if (hold->held)
		close(hold->fd);
	hold->held = false;
}
