/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_PERF_SESSION_H
#define TCS_RECORD_PERF_SESSION_H

#include "record/perf/store.h"

/* A capture through perf_event_open. Ending its command is left to the caller. */
struct session {
	struct tcs_recorder *recorder;
	const struct tcs_record_settings *settings;
	struct events events;
	struct store store;
	struct idle_hold hold;
	struct pollfd *fds; /* the control's, then the events' */
	size_t living; /* events whose tasks have not all ended */
	bool tracing, has_traced, paused, in_window, done;
	uint64_t now, period;
	uint64_t end_at, tick_at, window_at, next_window_at, rotate_at;
	unsigned failed_ticks;
};

/* Sets the recorder's session, and turns trace on. Close it even after a failure. */
struct tcs_error *tcsi_session_open(struct tcs_recorder *recorder);

/* Empties the sinks and obeys requests until the recording is over. */
struct tcs_error *tcsi_session_attend(struct session *session);

/* Writes what is left, unless there is an `error`. Returns that, or else its own. */
struct tcs_error *tcsi_session_close(struct tcs_recorder *recorder, struct tcs_error *error);

/* Tells the user what was written and what was lost. If nothing was written, fails with why. */
struct tcs_error *tcsi_session_report(const struct session *session, struct tcs_error *error);

#endif
