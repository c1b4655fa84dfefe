/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TRACECS_CURSOR_H
#define TRACECS_CURSOR_H

#include <stddef.h>
#include <stdint.h>

#include <tracecs/calls.h>
#include <tracecs/decoder.h>
#include <tracecs/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * A place in a trace, which can move forwards and backwards, with each thread's stack there. Its
 * position is the number of selected instructions before it. It points into its decoder: free it
 * first. Errors and threads are as for the decoder.
 */
struct tcs_cursor;

/*
 * Makes the decoder's pass to index the trace, and leaves the cursor at its start.
 * The decoder's health and notes are then those of the whole trace. The decoder may have no bounds.
 */
struct tcs_error *tcs_cursor_new(struct tcs_decoder *decoder, struct tcs_cursor **result);

/* Its backtraces may outlive it. */
void tcs_cursor_free(struct tcs_cursor *cursor);

/* The position after the trace's last instruction. */
uint64_t tcs_cursor_length(const struct tcs_cursor *cursor);

/* The number, from 0, of the next instruction that would be read. */
uint64_t tcs_cursor_tell(const struct tcs_cursor *cursor);

/*
 * Goes to where TCS_BOUND_FROM would begin, or to the end if the trace is shorter. The cost does
 * not grow with the distance. After an error, only another seek makes the cursor usable again.
 */
struct tcs_error *tcs_cursor_seek(struct tcs_cursor *cursor, const struct tcs_amount *place);

/* As tcs_decoder_read(), from the cursor, which moves on. A range that it lay in is cut to fit. */
struct tcs_error *tcs_cursor_read(struct tcs_cursor *cursor, struct tcs_event *events,
				  size_t event_size, size_t capacity, size_t *count);

/* The stacks of all threads at one place. It points into its decoder: free it first. */
struct tcs_backtrace;

/* The backtrace owns this, and it may gain members at the end. */
struct tcs_backtrace_frame {
	const char *name;
	enum tcs_frame_kind kind;
	const struct tcs_mapping *mapping; /* NULL unless it is a function or inlined */
	uint64_t address; /* at run time: of the call, or innermost of the last instruction; or 0 */
	const char
		*file; /* of that instruction, or of the call of what is inlined there; or NULL */
	unsigned line;
};

/*
 * The stacks as each thread's last instruction before the cursor saw them: a call or a return has
 * not happened yet. Callers whose calls were not traced are not known.
 */
struct tcs_error *tcs_cursor_backtrace(struct tcs_cursor *cursor, struct tcs_backtrace **result);

/* The names and mappings of its frames stay valid. */
void tcs_backtrace_free(struct tcs_backtrace *backtrace);

/*
 * The context in which a thread last ran; NULL past the last. The thread that ran last comes first.
 * Those that have exited, or whose stacks were lost, are left out.
 */
const struct tcs_context *tcs_backtrace_thread_at(const struct tcs_backtrace *backtrace,
						  size_t index);

/* That thread's entry function, if it is a task; else NULL. It lives as long as the capture. */
const char *tcs_backtrace_task_at(const struct tcs_backtrace *backtrace, size_t index);

/* Innermost first; NULL past the last. */
const struct tcs_backtrace_frame *tcs_backtrace_frame_at(const struct tcs_backtrace *backtrace,
							 size_t thread, size_t index);

#ifdef __cplusplus
}
#endif

#endif
