/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_PERF_TASKS_H
#define TCS_RECORD_PERF_TASKS_H

#include "record/output/pack.h"
#include "record/perf/records.h"

struct task {
	int32_t tid, pid;
	bool alive;
	char name[COMM_SIZE];
	/* Of the process, if this is its first thread. They outlast that thread. */
	unsigned threads;
	ARRAY(struct code_map) maps;
};

/*
 * The threads and maps at one moment, with which each file begins. Here, false means that memory
 * ran out.
 */
struct tasks {
	struct table all;
	unsigned unreadable; /* processes whose maps /proc did not show */
};

#define NO_TASKS ((struct tasks){ .all = TABLE_OF(struct task, int32_t) })

/* Adds a process as /proc shows it, or all of them if `pid` is -1. */
bool tcsi_tasks_scan(struct tasks *tasks, struct mapped_files *files, int pid);

/* Moves on past a record. */
bool tcsi_tasks_apply(struct tasks *tasks, const struct record *record);

void tcsi_tasks_pack(const struct tasks *tasks, struct pack *pack);
void tcsi_tasks_clear(struct tasks *tasks);

#endif
