/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_CRASH_SIGNS_H
#define TCS_PASS_CRASH_SIGNS_H

/* What any pass can tell of a crash, without the stacks that explain it. */

#include <tracecs/decoder.h>

/* When the pass has ended: marks the health, and adds a note, if a thread died in a fault. */
void tcsi_note_fatal_faults(struct tcs_decoder *decoder);

enum fatal_function {
	FATAL_NOT,
	FATAL_ABORT,
	FATAL_OOPS,
	FATAL_PANIC,
};

enum fatal_function tcsi_fatal_function(const struct tcs_image *image, const char *name);

/* For a report that knows which functions ran. The image may be NULL. */
void tcsi_note_function_that_ran(struct tcs_decoder *decoder, const struct tcs_image *image,
				 const char *name);

/* For the report on crashes, whose finding replaces those of the two above. */
void tcsi_settle_crash(struct tcs_decoder *decoder, bool crashed);

/* False if the selection may leave out where a thread went on. */
bool tcsi_sees_ends(const struct tcs_decoder *decoder);

/*
 * Whether a user thread ended while it was being traced, so that what the trace has last is the
 * last that it did. Only a recording can tell that it did not.
 */
bool tcsi_thread_ended(const struct tcs_decoder *decoder, const struct tcs_context *context);

/* `name` is that of a system call, or NULL. */
bool tcsi_call_sends_signal(const char *name);
bool tcsi_call_unblocks_signals(const char *name);
bool tcsi_call_ends_process(const char *name);

#endif
