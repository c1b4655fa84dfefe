/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_REMOTE_PRIVATE_H
#define TCS_RECORD_REMOTE_PRIVATE_H

#include <sys/types.h>

#include <tracecs/remote.h>

#include "record/output/link.h"
#include "util/error.h"

struct tcs_remote {
	struct tcs_remote_settings settings;
	int signal_pipe[2]; /* holds the bodies of FRAME_SIGNAL */
	pid_t ssh;
	struct link link;
	bool used;
};

static inline bool remote_has(const struct tcs_remote *remote, enum tcs_remote_flag flag)
{
	return (remote->settings.flags & flag) != 0;
}

/* Starts ssh and, through it, csrecord. After success, the link carries frames. */
struct tcs_error *tcsi_remote_connect(struct tcs_remote *remote);

/* Ends ssh; with `gently`, it gets time to end by itself. Returns its exit code, or -1. */
int tcsi_remote_disconnect(struct tcs_remote *remote, bool gently);

/* Takes the next signal that the caller gave, and says whether it asks to stop. */
bool tcsi_remote_take_signal(struct tcs_remote *remote, uint8_t body[2], bool *stops);

#endif
