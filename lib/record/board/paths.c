// SPDX-License-Identifier: BSD-3-Clause
/* The ways from trace units to sinks. */
#include "record/board/board.h"

/* Goes on from the path's last device. The limit on its length ends a loop in the description. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the path is long */
static bool extend(struct board_path *path, const struct board_device *sink)
{
	const struct board_device *last = path->devices[path->count - 1];

	if (last == sink)
		return true;
	if (path->count == COUNT_OF(path->devices))
		return false;
	for (size_t i = 0; i < last->outputs.count; i++) {
		bool visited = false;

		for (size_t j = 0; j < path->count; j++)
			visited |= path->devices[j] == last->outputs.items[i];
		path->devices[path->count++] = last->outputs.items[i];
		if (!visited && extend(path, sink))
			return true;
		path->count--;
	}
	return false;
}

bool tcsi_board_path(const struct board *board, const struct board_cpu *cpu,
		     const struct board_device *sink, struct board_path *path)
{
	*path = (struct board_path){ .devices = { cpu->unit }, .count = 1 };
	if (!cpu->unit)
		return false;
	if (board->has_connections && sink->kind != DEVICE_TRBE)
		return extend(path, sink);
	path->devices[path->count++] = sink;
	return sink->kind != DEVICE_TRBE || sink->cpu == cpu->number;
}

bool tcsi_board_reaches(const struct board *board, const struct board_cpu *cpu,
			const struct board_device *sink)
{
	struct board_path path;

	return tcsi_board_path(board, cpu, sink, &path);
}

const struct board_device *tcsi_board_default_sink(const struct board *board,
						   const struct board_cpu *cpu)
{
	const struct board_device *best = NULL;
	size_t best_length = 0;
	struct board_path path;

	for (size_t i = 0; i < board->devices.count; i++) {
		const struct board_device *sink = &board->devices.items[i];
		int better;

		if (!tcsi_device_stores(sink) || !tcsi_board_path(board, cpu, sink, &path))
			continue;
		/* The kernel ranks all on-chip buffers alike. */
		better = best ? COMPARE(MAX(sink->kind, DEVICE_ETF), MAX(best->kind, DEVICE_ETF))
			      : 1;
		if (better > 0 || (better == 0 && path.count < best_length)) {
			best = sink;
			best_length = path.count;
		}
	}
	return best;
}
