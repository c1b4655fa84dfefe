/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INPUT_RECORDING_RECORDING_H
#define TCS_INPUT_RECORDING_RECORDING_H

#include "image/find/finder.h"

/* What a perf.data file says besides the trace: who ran when, with which code. */
struct recording;

/* The bounds of a time that is not known. Times are the recording's nanoseconds. */
#define TIME_EARLIEST UINT64_C(0)
#define TIME_LATEST UINT64_MAX

struct map_list {
	const struct wanted_code *const *maps;
	size_t count;
};

/*
 * All the executable mappings of one process for as long as no address changes its meaning: a new
 * layout begins only at an exec or when code is mapped over other code. Later entries hide
 * earlier ones. It lives as long as the recording.
 */
struct layout {
	const struct wanted_code *const *maps;
	size_t count;
	/* As a stream goes on, later layouts with more mappings take its place. These stay the
	 * same. */
	const struct program *program;
	size_t epoch;
	/* Once many are wholly hidden: a list without most of those. Else its `maps` is NULL. */
	struct map_list shown;
};

static inline struct map_list layout_shown(const struct layout *layout)
{
	return layout->shown.maps ? layout->shown
				  : (struct map_list){ layout->maps, layout->count };
}

/* What else a process may have had mapped, when its layout changed within an interval. */
struct rivals {
	const struct layout *layouts[2]; /* each has all that one program had mapped by the end */
	uintptr_t many; /* 1 if there were more programs; a bool would give a checkpoint padding */
};

static inline bool has_rivals(const struct rivals *rivals)
{
	return rivals->layouts[0] != NULL;
}

/* Whether different code may have lain at some of these addresses. */
bool tcsi_rivals_contest(const struct rivals *rivals, uint64_t start, uint64_t end);

struct thread_view {
	int64_t pid; /* -1 if the thread is unknown */
	const char *command; /* NULL if unknown; equal names are one pointer */
	const struct layout *layout; /* NULL if unknown */
	bool changes; /* another time would give another answer */
	uint64_t until; /* for a single time: a later one gives the same answer, if before this */
	struct rivals rivals; /* with any, the layout is the best guess */
};

void tcsi_recording_free(struct recording *recording);

/*
 * A thread at some time from `from` to `to`. If it ran several programs then, the `address` that it
 * is at may tell which; 0 is none.
 */
struct thread_view tcsi_recording_thread(const struct recording *recording, int64_t tid,
					 uint64_t from, uint64_t to, uint64_t address);

/*
 * The one thread that a CPU can have traced from `from` to `to`; -1 if none or several. It lowers
 * `until` to what a thread's view would have.
 */
int64_t tcsi_recording_thread_on_cpu(const struct recording *recording, int cpu, uint64_t from,
				     uint64_t to, uint64_t *until);

/* The code of a thread that cannot be named: known only if all belong to one process. */
struct thread_view tcsi_recording_any_thread(const struct recording *recording, uint64_t from,
					     uint64_t to, uint64_t address);

/* Of all threads with one ID. */
struct lifetime {
	uint64_t start; /* the time of its first record; 0 if it has none */
	uint64_t exit; /* TIME_LATEST if that was not recorded */
};

struct lifetime tcsi_recording_lifetime(const struct recording *recording, int64_t tid);

/* Whether its times only number the records. */
bool tcsi_recording_is_numbered(const struct recording *recording);

struct time_away {
	uint64_t blocked;
	uint64_t preempted; /* the part of that after it had to give up its CPU */
	bool knows_preempted;
};

/*
 * How long a thread has been switched out, in all, up to a time. False if switches were not
 * recorded, or some records were lost.
 */
bool tcsi_recording_blocked(const struct recording *recording, int64_t tid, uint64_t time,
			    struct time_away *away);

/* The kernel and its modules. Never NULL. */
const struct layout *tcsi_recording_kernel(const struct recording *recording);

/* Every mapping of every process and of the kernel, once each. */
const struct layout *tcsi_recording_all_maps(const struct recording *recording);

/* Whether the file was cut short, or records were dropped. Nothing need show what they held. */
bool tcsi_recording_lacks_records(const struct recording *recording);

/* Whether only the newest trace was to be kept, as by a flight recorder. */
bool tcsi_recording_begins_late(const struct recording *recording);

const struct code_hints *tcsi_recording_hints(const struct recording *recording);

/* A trace timestamp as the recording's time. False if the file does not allow that. */
bool tcsi_recording_time(const struct recording *recording, uint64_t ticks, uint64_t *time);

#endif
