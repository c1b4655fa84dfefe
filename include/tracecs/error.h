/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TRACECS_ERROR_H
#define TRACECS_ERROR_H

#ifdef __cplusplus
extern "C" {
#endif

/*
 * A function that can fail returns NULL on success, and otherwise an error that the caller frees.
 * One that makes an object gives NULL for it on failure.
 * An error depends on no other object, and may be passed to another thread.
 * Damage in the trace is not an error: it is a gap event.
 */
struct tcs_error;

enum tcs_error_kind {
	TCS_ERROR_MEMORY = 1,
	TCS_ERROR_IO = 2, /* a file could not be opened, read or written */
	TCS_ERROR_FORMAT = 3, /* a file is not what it should be */
	TCS_ERROR_UNSUPPORTED = 4, /* valid, but beyond this library */
	TCS_ERROR_ARGUMENT = 5, /* the caller's mistake, such as an unknown register */
	TCS_ERROR_NOTHING_DECODED = 6, /* in the trace, or in what was selected of it */
	TCS_ERROR_ENGINES_DIFFER = 7, /* found by TCS_ENGINE_VERIFY */
	TCS_ERROR_CANCELLED = 8, /* by tcs_decoder_cancel() */
};

/* For a program to act on; the message is for its user. */
enum tcs_error_kind tcs_error_code(const struct tcs_error *error);

/* One line that names the file, the cause and the remedy. It lives as long as the error. */
const char *tcs_error_message(const struct tcs_error *error);

/* Accepts NULL, as every tcs_*_free does. */
void tcs_error_free(struct tcs_error *error);

#ifdef __cplusplus
}
#endif

#endif
