// SPDX-License-Identifier: BSD-3-Clause
#include "record/board/obstacles.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "record/board/names.h"

void tcsi_obstacle(struct obstacles *obstacles, const char *id, enum severity severity,
		   const char *format, ...)
{
	struct obstacle obstacle = { .id = id, .severity = severity };
	va_list arguments;
	char *newline;
	int length;

	va_start(arguments, format);
	length = vasprintf(&obstacle.cause, format, arguments);
	va_end(arguments);
	if (length < 0) {
		obstacles->out_of_memory = true;
		return;
	}
	newline = strrchr(obstacle.cause, '\n');
	tcsi_make_printable(obstacle.cause);
	obstacle.remedy = newline ? newline + 1 : "";
	if (newline)
		*newline = '\0';
	if (!ARRAY_PUSH(&obstacles->list, obstacle)) {
		free(obstacle.cause);
		obstacles->out_of_memory = true;
	}
}

void tcsi_obstacles_release(struct obstacles *obstacles)
{
	for (size_t i = 0; i < obstacles->list.count; i++)
		free(obstacles->list.items[i].cause);
	free(obstacles->list.items);
	*obstacles = (struct obstacles){ 0 };
}

struct tcs_error *tcsi_obstacles_error(const struct obstacles *obstacles, enum severity severity)
{
	struct tcs_error *error = NULL;

	if (obstacles->out_of_memory)
		return tcsi_error_memory();
	for (size_t i = 0; i < obstacles->list.count; i++) {
		const struct obstacle *obstacle = &obstacles->list.items[i];
		struct tcs_error *earlier = error;

		if (obstacle->severity < severity)
			continue;
		error = tcsi_error(TCS_ERROR_UNSUPPORTED, "%s%s%s; %s",
				   earlier ? tcs_error_message(earlier) : "",
				   earlier ? ". Also, " : "", obstacle->cause, obstacle->remedy);
		tcs_error_free(earlier);
	}
	return error;
}

bool tcsi_request_has(const struct board_request *request, const struct board_cpu *cpu)
{
	if (!tcsi_cpu_traces(cpu))
		return false;
	for (size_t i = 0; i < request->cpu_count; i++)
		if (request->cpus[i] == cpu->number)
			return true;
	return !request->cpu_count;
}
