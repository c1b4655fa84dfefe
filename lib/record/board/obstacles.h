/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_BOARD_OBSTACLES_H
#define TCS_RECORD_BOARD_OBSTACLES_H

#include "record/board/board.h"
#include "record/board/names.h"

/* What stands between a board and a capture. Checks list these, and errors quote them. */

enum severity {
	LIMITS, /* the capture works, but others would not, or it works less well */
	MAY_BLOCK, /* only trying can tell */
	BLOCKS,
};

struct obstacle {
	const char *id;
	enum severity severity;
	char *cause;
	const char *remedy; /* in the cause's allocation */
};

/* All zeros is an empty list. */
struct obstacles {
	ARRAY(struct obstacle) list;
	bool out_of_memory;
};

/* The text is the cause, a newline and the remedy. */
void tcsi_obstacle(struct obstacles *obstacles, const char *id, enum severity severity,
		   const char *format, ...) PRINTF_LIKE(4, 5);
void tcsi_obstacles_release(struct obstacles *obstacles);

/* Every obstacle that is at least this severe, in one line; NULL if there is none. */
struct tcs_error *tcsi_obstacles_error(const struct obstacles *obstacles, enum severity severity);

bool tcsi_request_has(const struct board_request *request, const struct board_cpu *cpu);

/* Why drivers or devices are missing. False if that leaves no unit, or a CPU without a sink. */
bool tcsi_find_missing_parts(const struct board *board, const struct board_request *request,
			     struct obstacles *obstacles);

/*
 * Those, and what else of the hardware does not fit the request. Returns the sink that all its
 * CPUs use, which is NULL if each has its own.
 */
const struct board_device *tcsi_find_hardware_obstacles(const struct board *board,
							const struct board_request *request,
							struct obstacles *obstacles);

/*
 * Lists the request's CPUs that get a trace ID of their own, and tells whether those are all.
 * `sink` is NULL if each CPU has its default one.
 */
bool tcsi_list_cpus_with_ids(const struct board *board, const struct board_request *request,
			     const struct board_device *sink, struct cpu_list *list);
void tcsi_find_too_few_ids(const struct board *board, const struct board_request *request,
			   const struct board_device *sink, struct obstacles *obstacles);

/* Permissions, limits and power management. */
void tcsi_find_system_obstacles(const struct board *board, const struct board_request *request,
				struct obstacles *obstacles);

/* Some of those. `failed` says that the kernel has refused to lock the memory. */
void tcsi_find_deep_idle(const struct board *board, struct obstacles *obstacles);
void tcsi_find_paranoia(const struct board_request *request, struct obstacles *obstacles);
void tcsi_find_locked_memory(const struct board *board, const struct board_request *request,
			     bool failed, struct obstacles *obstacles);

enum capability {
	IPC_LOCK = 14,
	SYS_PTRACE = 19,
	SYS_ADMIN = 21,
	SYSLOG = 34,
	PERFMON = 38
};

bool tcsi_capable(enum capability capability);

/* Whether the trace would carry the thread IDs of a process, or with 0 of this one. */
bool tcsi_in_first_pid_namespace(int pid);

#define NO_THREAD_IDS                                                                        \
	"in a PID namespace, the kernel puts no thread IDs in the trace, so a program with " \
	"several threads may decode only in part"
#define THREAD_IDS_REMEDY                                                                        \
	"record from outside it as root, with -a or the default options, or give the container " \
	"the host's PID namespace, as with --pid=host"

#endif
