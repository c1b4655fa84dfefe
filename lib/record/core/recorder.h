/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_CORE_RECORDER_H
#define TCS_RECORD_CORE_RECORDER_H

#include <poll.h>

#include <tracecs/record.h>

#include "record/board/names.h"
#include "record/core/notify.h"
#include "record/system/command.h"
#include "record/system/mapped.h"
#include "util/error.h"

#define DEFAULT_OUTPUT "perf.data"
#define MILLISECOND UINT64_C(1000000)
#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)

/* Where requests come from: tcs_recorder_request, and the user's FIFO. */
struct control {
	int pipe[2];
	int fifo; /* or -1 */
	bool made_fifo;
};

struct tcs_recorder {
	struct tcs_record_settings settings; /* with USER or KERNEL, or both, among the flags */
	struct tcs_record_result result;
	struct control control;
	struct command command;
	struct mapped_files files;
	struct session *session; /* NULL unless perf events are open */
	bool has_run;
};

static inline bool recorder_has(const struct tcs_recorder *recorder, unsigned flags)
{
	return (recorder->settings.flags & flags) != 0;
}

/* From a caller's, which may be of another version. `to` is zeroed. */
struct tcs_error *tcsi_record_settings_copy(struct tcs_record_settings *to,
					    const struct tcs_record_settings *from);

/* For messages; it lasts to the end of the block. */
#define SIZE_TEXT(bytes) tcsi_size_text(bytes, (char[SHORT_TEXT_SIZE]){ 0 })

#define CONTROL_FDS 2

struct tcs_error *tcsi_control_open_fifo(struct tcs_recorder *recorder);
void tcsi_control_close_fifo(struct tcs_recorder *recorder);

/* What to poll in order to wake at a request. */
void tcsi_control_fds(const struct tcs_recorder *recorder, struct pollfd fds[CONTROL_FDS]);

/* An enum tcs_record_request, or 0 if none is waiting. */
int tcsi_control_next(struct tcs_recorder *recorder);

#endif
