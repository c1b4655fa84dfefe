/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TRACECS_RECORD_H
#define TRACECS_RECORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <tracecs/error.h>

#ifdef __cplusplus
extern "C" {
#endif

enum tcs_record_flag {
	TCS_RECORD_USER = 1 << 0, /* with neither of these two, user code is traced */
	TCS_RECORD_KERNEL = 1 << 1,
	TCS_RECORD_SYSTEM_WIDE = 1 << 2, /* every task; a command then only sets the duration */
	TCS_RECORD_NO_TIMESTAMPS = 1 << 3,
	TCS_RECORD_CYCLE_COUNTS = 1 << 4,
	TCS_RECORD_RETURN_STACK = 1 << 5,
	TCS_RECORD_BRANCH_BROADCAST = 1 << 6,
	TCS_RECORD_KCORE = 1 << 7, /* the output is a directory, with the kernel's code in it */
	TCS_RECORD_START_PAUSED = 1 << 8,
	TCS_RECORD_FLIGHT = 1 << 9, /* keep the last `buffer_size` bytes, and write only to save */
	/* With either of these, the output is a snapshot directory, by default "trace.snapshot". */
	TCS_RECORD_SYSFS = 1 << 10, /* drive the hardware through sysfs, and trace whole CPUs */
	TCS_RECORD_CRASH_DUMP = 1 << 11, /* trace nothing; collect what a panic left in a sink */
	TCS_RECORD_PER_TASK = 1 << 12, /* never trace whole CPUs for a command or for processes */
};

/* Gets lines for the user as they arise. They can quote names that hold control characters. */
typedef void (*tcs_notify_function)(void *data, bool warning, const char *text);

/* The way to another machine's disk: see <tracecs/remote.h>. */
struct tcs_uplink;

/*
 * Zero it, then set `size` and what you need. Times are in nanoseconds and sizes in bytes; zero
 * is no limit, or the default. What it points to must last as long as the recorder.
 */
struct tcs_record_settings {
	size_t size; /* sizeof(struct tcs_record_settings) */
	unsigned flags; /* enum tcs_record_flag */
	unsigned keep; /* the most numbered files; older ones are removed */
	const char *output; /* NULL is "perf.data"; "-" is standard output, in the pipe form */
	struct tcs_uplink *uplink; /* if set, the output goes there and not to local files */
	char *const *command; /* to start; ends with NULL */
	const int *pids; /* running processes to trace */
	size_t pid_count;
	const int *cpus; /* none: all that can trace */
	size_t cpu_count;
	const char *sink; /* a device's name, or a kind such as "etr" */
	const char *const *filters; /* each as for csrecord --filter */
	size_t filter_count;
	const char *control; /* a FIFO that takes the lines pause, resume, save and stop */
	tcs_notify_function notify; /* may be NULL */
	void *notify_data;
	uint64_t duration;
	uint64_t window; /* trace for this long ... */
	uint64_t every; /* ... once in each such period */
	uint64_t drain_period; /* of a sink that has no interrupt */
	uint64_t buffer_size; /* of each CPU's trace ring */
	uint64_t max_size; /* of all output; recording stops there */
	uint64_t rotate_size; /* either of these two starts the next numbered file */
	uint64_t rotate_period;
};

/* Belongs to the recorder, and may gain members at its end. */
struct tcs_record_result {
	uint64_t trace_bytes; /* written */
	uint64_t file_bytes;
	uint64_t runs; /* stretches of trace that the hardware delivered */
	uint64_t truncated_runs; /* those with trace missing before or after them */
	uint64_t lost_records; /* about maps and threads */
	uint64_t files;
	int command_status; /* as from waitpid; -1 unless the command ended by itself */
};

enum tcs_record_request {
	TCS_REQUEST_STOP = 1,
	TCS_REQUEST_PAUSE = 2,
	TCS_REQUEST_RESUME = 3,
	TCS_REQUEST_SAVE = 4,
};

/*
 * Captures through perf_event_open into perf.data, unless the flags say otherwise. The caller frees
 * it and any error. One thread at a time may use it, but for tcs_recorder_request().
 */
struct tcs_recorder;

/* Checks the settings against each other, and touches neither hardware nor files. */
struct tcs_error *tcs_recorder_new(const struct tcs_record_settings *settings,
				   struct tcs_recorder **recorder);
void tcs_recorder_free(struct tcs_recorder *recorder);

/*
 * Records, once, until the command or the processes end, a limit is reached or a stop is
 * requested. A command that still runs then gets SIGTERM. After an error, what was written
 * still decodes. Catch or ignore SIGPIPE and SIGXFSZ to get write errors in their place.
 */
struct tcs_error *tcs_recorder_run(struct tcs_recorder *recorder);

/*
 * In place of tcs_recorder_run(), for a program that traces a piece of its own work: trace is on
 * between these two calls. Nothing empties the sink meanwhile, so the trace must fit
 * `buffer_size`; a loss shows in the result. The settings can have no command, control, times,
 * rotation or sysfs. Freeing a recorder also stops it.
 */
struct tcs_error *tcs_recorder_start(struct tcs_recorder *recorder);
struct tcs_error *tcs_recorder_stop(struct tcs_recorder *recorder);

/* To tcs_recorder_run(). Safe in a signal handler and from another thread. */
void tcs_recorder_request(struct tcs_recorder *recorder, enum tcs_record_request request);

/* What the recording came to. The recorder owns it. */
const struct tcs_record_result *tcs_recorder_result(const struct tcs_recorder *recorder);

#ifdef __cplusplus
}
#endif

#endif
