/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TRACECS_REMOTE_H
#define TRACECS_REMOTE_H

#include <stdbool.h>
#include <stddef.h>

#include <tracecs/error.h>
#include <tracecs/record.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * The workstation's end: one run of csrecord on a board, through one ssh connection. The caller
 * frees it and any error. One thread at a time may use it, but for tcs_remote_signal().
 */
struct tcs_remote;

enum tcs_remote_flag {
	TCS_REMOTE_PUSH = 1 << 0, /* even if the board has csrecord */
	TCS_REMOTE_SUDO = 1 << 1,
	TCS_REMOTE_FORWARD_INPUT = 1 << 2, /* standard input goes to the board */
	TCS_REMOTE_ADD_TO_OUTPUT = 1 << 3, /* if that is a folder, its files stay */
};

/* Zero it, then set `size` and what you need. The strings must outlive the tcs_remote. */
struct tcs_remote_settings {
	size_t size; /* sizeof(struct tcs_remote_settings) */
	unsigned flags; /* enum tcs_remote_flag */
	const char *host; /* [USER@]HOST */
	const char *ssh; /* a shell command, to which HOST and "sh" are added; NULL for ssh */
	const char *csrecord; /* a shell command for the board; NULL to find or push csrecord */
	const char *const *static_folders; /* where csrecord-ARCH may be; ends with NULL */
	const char *output; /* as in the arguments; the board may write no other. NULL for none */
	const char *bundle; /* the folder for all mapped binaries; NULL to fill perf's cache */
	tcs_notify_function notify; /* may be NULL */
	void *notify_data;
};

/* Nothing connects until tcs_remote_run(). */
struct tcs_error *tcs_remote_new(const struct tcs_remote_settings *settings,
				 struct tcs_remote **remote);
void tcs_remote_free(struct tcs_remote *remote);

/*
 * Runs csrecord on the board with `argv`, which begins with its name and ends with NULL, and gives
 * its exit code. What it prints goes to standard output and error; ignore SIGPIPE if those may be
 * closed. Call it once. After an error, what arrived of the output is kept.
 */
struct tcs_error *tcs_remote_run(struct tcs_remote *remote, char *const *argv, int *exit_code);

/*
 * Passes a signal to the board's csrecord and, with `to_group`, to its command too, as a terminal
 * would. The third that asks it to stop ends the connection. Safe in a signal handler or another
 * thread.
 */
void tcs_remote_signal(struct tcs_remote *remote, int number, bool to_group);

/* The board's end. A recorder that is given one writes its files on the workstation. */
struct tcs_uplink;

/*
 * Serves a tcs_remote on standard input and output, in a process that has one thread and no other
 * job. Like fork(), it returns twice. The child gets an uplink and the arguments, which the uplink
 * owns; it should do what they say and exit. The parent gets NULL once the child has ended.
 */
struct tcs_error *tcs_uplink_serve(struct tcs_uplink **uplink, int *argc, char ***argv);
void tcs_uplink_free(struct tcs_uplink *uplink);

/* After a recording: sends those of the mapped binaries that the workstation asks for. */
struct tcs_error *tcs_uplink_send_binaries(struct tcs_uplink *uplink,
					   const struct tcs_recorder *recorder);

/*
 * After a recording: copies the mapped binaries into `folder`, which then serves as a sysroot.
 * One that is gone or has changed is a warning, not an error. Without a recorder, it only makes the
 * folder, so that a fault shows before the recording.
 */
struct tcs_error *tcs_bundle_binaries(const struct tcs_recorder *recorder, const char *folder,
				      tcs_notify_function notify, void *notify_data);

#ifdef __cplusplus
}
#endif

#endif
