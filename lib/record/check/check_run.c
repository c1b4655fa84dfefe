// SPDX-License-Identifier: BSD-3-Clause
#include "record/check/check.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/board/files.h"
#include "record/board/names.h"
#include "record/core/recorder.h"
#include "util/sized.h"

#define TRIAL_NANOSECONDS 20000000
#define CHECKED_FLAGS                                                                              \
	(TCS_RECORD_USER | TCS_RECORD_KERNEL | TCS_RECORD_SYSTEM_WIDE | TCS_RECORD_NO_TIMESTAMPS | \
	 TCS_RECORD_CYCLE_COUNTS | TCS_RECORD_RETURN_STACK | TCS_RECORD_BRANCH_BROADCAST)

static void read_names(struct tcs_board_check *check)
{
	if (!tcsi_board_text(check->model, sizeof(check->model),
			     "/sys/firmware/devicetree/base/model"))
		tcsi_board_text(check->model, sizeof(check->model),
				"/sys/class/dmi/id/product_name");
	tcsi_board_text(check->release, sizeof(check->release), "/proc/sys/kernel/osrelease");
	tcsi_make_printable(check->model);
	tcsi_make_printable(check->release);
}

static bool has_units(const struct board *board)
{
	for (size_t i = 0; i < board->cpus.count; i++)
		if (board->cpus.items[i].unit)
			return true;
	return false;
}

static void find_crash_dumps(struct tcs_board_check *check)
{
	for (size_t i = 0; i < check->board.devices.count; i++) {
		const char *name = check->board.devices.items[i].name;

		if (tcsi_has_crash_dump(name))
			tcsi_obstacle(&check->obstacles, "crash-dump", LIMITS,
				      CRASH_NODE " holds the trace of a panic, which a capture can "
						 "overwrite\nsave it with 'csrecord --crash-dump'",
				      name);
	}
}

/* The recorder's own loop is the traced code, so it must run where the trace is taken. */
static struct tcs_error *record_self(struct tcs_board_check *check, struct tcs_recorder *recorder,
				     const struct board_request *request)
{
	cpu_set_t before, traced;
	struct tcs_error *error;
	bool moved;

	CPU_ZERO(&traced);
	for (size_t i = 0; i < check->board.cpus.count; i++)
		if (tcsi_request_has(request, &check->board.cpus.items[i]))
			CPU_SET((size_t)check->board.cpus.items[i].number, &traced);
	moved = sched_getaffinity(0, sizeof(before), &before) == 0 &&
		sched_setaffinity(0, sizeof(traced), &traced) == 0;
	error = tcs_recorder_run(recorder);
	if (moved)
		sched_setaffinity(0, sizeof(before), &before);
	return error;
}

static struct tcs_error *try_capture(struct tcs_board_check *check,
				     const struct tcs_record_settings *wanted,
				     const struct board_request *request)
{
	const int self = getpid();
	const struct tcs_record_settings settings = {
		.size = sizeof(settings),
		.flags = wanted->flags & CHECKED_FLAGS,
		.output = "/dev/null",
		.pids = request->system_wide ? NULL : &self,
		.pid_count = !request->system_wide,
		.cpus = wanted->cpus,
		.cpu_count = wanted->cpu_count,
		.sink = wanted->sink,
		.duration = TRIAL_NANOSECONDS,
		.buffer_size = wanted->buffer_size,
	};
	struct tcs_recorder *recorder;
	struct tcs_error *error = tcs_recorder_new(&settings, &recorder);

	if (error)
		return error;
	check->tried = true;
	check->failure = record_self(check, recorder, request);
	if (!check->failure)
		check->trace_bytes = tcs_recorder_result(recorder)->trace_bytes;
	if (!check->failure && !check->trace_bytes)
		check->failure = tcsi_board_explain(&check->board, request, STEP_NO_TRACE, 0, -1);
	tcs_recorder_free(recorder);
	return NULL;
}

static struct tcs_error *examine(struct tcs_board_check *check,
				 const struct tcs_record_settings *settings)
{
	struct board_request request = tcsi_request_of(settings);
	struct tcs_error *error = tcsi_board_read(&check->board);

	if (error)
		return error;
	read_names(check);
	request.for_report = true;
	check->sink = tcsi_find_hardware_obstacles(&check->board, &request, &check->obstacles);
	for (size_t i = 0; i < check->board.cpus.count; i++)
		if (tcsi_request_has(&request, &check->board.cpus.items[i]))
			request.locked_bytes += settings->buffer_size;
	if (has_units(&check->board))
		tcsi_find_system_obstacles(&check->board, &request, &check->obstacles);
	find_crash_dumps(check);
	if (check->obstacles.out_of_memory)
		return tcsi_error_memory();
	for (size_t i = 0; i < check->obstacles.list.count; i++)
		if (check->obstacles.list.items[i].severity == BLOCKS)
			return NULL;
	return try_capture(check, settings, &request);
}

struct tcs_error *tcs_board_check_new(const struct tcs_record_settings *settings,
				      struct tcs_board_check **check)
{
	struct tcs_record_settings copy = { 0 };
	struct tcs_error *error = settings ? tcsi_record_settings_copy(&copy, settings) : NULL;

	*check = NULL;
	if (error)
		return error;
	*check = calloc(1, sizeof(**check));
	if (!*check)
		return tcsi_error_memory();
	error = examine(*check, &copy);
	if (error) {
		tcs_board_check_free(*check);
		*check = NULL;
	}
	return error;
}

void tcs_board_check_free(struct tcs_board_check *check)
{
	if (!check)
		return;
	tcsi_board_release(&check->board);
	tcsi_obstacles_release(&check->obstacles);
	tcs_error_free(check->failure);
	free(check);
}

bool tcs_board_check_passed(const struct tcs_board_check *check)
{
	return check->tried && !check->failure;
}

const struct board_device *tcsi_check_sink(const struct tcs_board_check *check,
					   const struct board_cpu *cpu)
{
	if (check->sink && tcsi_board_reaches(&check->board, cpu, check->sink))
		return check->sink;
	return tcsi_board_default_sink(&check->board, cpu);
}

bool tcsi_check_blames(const struct tcs_board_check *check, const struct obstacle *obstacle)
{
	if (obstacle->severity != MAY_BLOCK || !check->tried)
		return obstacle->severity != LIMITS;
	return check->failure && strstr(tcs_error_message(check->failure), obstacle->cause);
}

const char *tcsi_feature_name(unsigned bit)
{
	static const char names[][17] = { "timestamps",       "cycle-counts", "return-stack",
					  "branch-broadcast", "context-ids",  "el2-context-ids" };

	return bit < COUNT_OF(names) ? names[bit] : NULL;
}

struct tcs_error *tcs_board_check_write(const struct tcs_board_check *check, unsigned flags,
					FILE *stream)
{
	struct tcs_error *error = tcsi_check_flags(flags, TCS_WRITE_JSON, __func__);

	if (error)
		return error;
	if (flags & TCS_WRITE_JSON)
		return tcsi_check_write_json(check, stream);
	tcsi_check_write_text(check, stream);
	if (fflush(stream) != 0 || ferror(stream))
		return tcsi_error(TCS_ERROR_IO, "cannot write the output: %s", strerror(errno));
	return NULL;
}
