/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INPUT_RECORDING_PRIVATE_H
#define TCS_INPUT_RECORDING_PRIVATE_H

#include "input/recording/recording.h"
#include "util/strings.h"
#include "util/table.h"

/* A layout, and when it took effect. */
struct epoch {
	uint64_t time;
	struct layout layout;
};

/* A process from its fork or exec to its next exec. */
struct program {
	int64_t pid;
	/* It began with the first `inherited` maps of `base`, and copies them only to add one. */
	const struct program *base;
	size_t inherited;
	ARRAY(const struct wanted_code *) maps;
	ARRAY(uint64_t) times; /* of the maps that are not inherited */
	ARRAY(struct epoch) epochs;
	bool changed; /* since its epochs were found */
	int64_t mapper; /* the thread that made all its own maps; -1 if several did */
};

/* What a thread ID meant from `time` on. The first span of a thread also covers all before it. */
struct thread_span {
	uint64_t time;
	uint64_t exit_time;
	struct program *program;
	const char *command;
};

struct recorded_thread {
	int64_t tid;
	ARRAY(struct thread_span) spans;
};

/* While no other traced thread ran on a CPU. `end` is exclusive. */
struct turn {
	int64_t tid; /* -1 where records were lost */
	uint64_t start, end;
};

struct cpu_turns {
	int64_t cpu;
	uint64_t latest; /* the time of its last event */
	ARRAY(struct turn) turns;
};

struct process {
	int64_t pid;
	struct program *program;
};

/* While a thread had no CPU. */
struct absence {
	int64_t tid;
	uint64_t start, end;
	uint64_t total, preempted; /* of this and the thread's earlier ones */
	bool is_preemption;
};

struct clock {
	bool usable;
	unsigned shift;
	uint64_t multiplier, zero;
	uint64_t cycles, mask; /* for a counter of fewer than 64 bits */
};

struct recording {
	struct string_set strings;
	ARRAY(struct wanted_code *) maps;
	ARRAY(const struct wanted_code *) kernel_maps;
	struct layout all, *kernel;
	size_t listed_maps;
	ARRAY(void *)
	retired; /* arrays and layouts that were replaced, but that contexts may point to */
	ARRAY(struct program *) programs;
	struct table threads;
	struct table processes;
	ARRAY(struct program *) changed;
	bool replaying; /* it has begun */
	bool before_trace; /* the exec that enables the trace is still to come */
	uint64_t copied_maps;
	struct table turns; /* by CPU */
	bool has_switches;
	bool is_live; /* it is a stream, whose future is not known */
	ARRAY(struct absence) absences; /* by thread, then time */
	bool knows_absences, knows_preemption;
	bool lacks_records;
	bool begins_late;
	int64_t only_thread; /* -1 if there are several */
	int64_t only_process; /* likewise */
	bool numbered; /* its times are record numbers, in order only within each thread */
	struct code_hints hints;
	struct clock clock;
};

enum task_event_kind {
	TASK_SEEN,
	TASK_FORK,
	TASK_EXIT,
	TASK_NAME,
	TASK_EXEC,
	TASK_MAP,
};

struct task_event {
	uint64_t time;
	uint64_t number; /* of the record, which orders equal times */
	enum task_event_kind kind;
	bool synthetic; /* the recorder read it from /proc */
	int32_t pid, tid, parent_pid, parent_tid;
	const char *command;
	const struct wanted_code *map;
};

enum cpu_event_kind {
	CPU_SWITCH_IN,
	CPU_SWITCH_OUT,
	CPU_RECORDS_LOST,
};

struct cpu_event {
	uint64_t time;
	uint64_t number;
	enum cpu_event_kind kind;
	int32_t cpu, tid;
	bool is_start; /* of trace, which stands for a switch in */
	bool is_preemption;
};

/* What happened, in any order. */
struct history {
	ARRAY(struct task_event) tasks;
	ARRAY(struct cpu_event) cpus;
	bool has_switches;
	bool starts_at_exec;
};

/* These three return NULL when memory runs out. The recording owns what the last two return. */
struct recording *tcsi_recording_new(void);
const char *tcsi_recording_string(struct recording *recording, const char *text, size_t length);
struct wanted_code *tcsi_recording_add_map(struct recording *recording,
					   const struct wanted_code *map);

/* Sorts the history, which follows any before it, and adds it to what the look-ups need. `name` is
 * for errors. */
struct tcs_error *tcsi_recording_replay(struct recording *recording, struct history *history,
					const char *name);

/* Steps of that, which return false when memory runs out. */
bool tcsi_recording_find_epochs(struct recording *recording, struct program *program);
bool tcsi_recording_find_turns(struct recording *recording, struct history *history);
bool tcsi_recording_find_absences(struct recording *recording, struct history *history);

/* The maps that a new one meets. Each may be NULL. */
struct neighbours {
	const struct wanted_code *under; /* at its start */
	const struct wanted_code *before; /* just below that */
	const struct wanted_code *earlier; /* just below the start of `before` */
};

/* Makes the new map, or the one before it, a file's if it is an anonymous copy of that file's code.
 */
void tcsi_find_copied_text(const struct program *program, const struct wanted_code *map,
			   const struct neighbours *around);

#endif
