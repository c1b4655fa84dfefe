/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TRACECS_CODE_H
#define TRACECS_CODE_H

#include <tracecs/capture.h>
#include <tracecs/event.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Code that no file has, or that changes while it is traced. Errors are as for the capture. */

/* Code in memory. The bytes are borrowed, and must not change until the capture is freed. */
struct tcs_code {
	const char *name; /* shown as its object; may be NULL */
	const void *bytes;
	size_t size;
	uint64_t address;
};

/*
 * Fills in a piece of code that holds `address`, or returns false if there is none. `context` is
 * the first of its process that needs code; it may be a passing one, from a look ahead. The
 * function must not call the library with the capture or its decoders.
 */
typedef bool (*tcs_code_function)(void *data, const struct tcs_context *context, uint64_t address,
				  struct tcs_code *code);

/*
 * Has the function asked for code wherever nothing else has any. It is called on the thread that
 * uses the capture, so passes then use no other. NULL removes it.
 */
struct tcs_error *tcs_capture_supply_code(struct tcs_capture *capture, tcs_code_function supply,
					  void *data);

/* How a point in the trace is given. */
enum tcs_point {
	TCS_POINT_OFFSET = 0, /* the first packet at or after this offset, as events give it */
	TCS_POINT_TICKS = 1, /* after the first timestamp of at least this value */
};

/*
 * From a point of each source on, these bytes replace what was at their addresses, in every
 * context. Functions of an ELF file keep their names. Give the changes in order, all with one kind
 * of point, and at most 4096. The trace must be ETMv4 or ETE.
 */
struct tcs_error *tcs_capture_change_code(struct tcs_capture *capture, enum tcs_point kind,
					  uint64_t point, const struct tcs_code *code);

/* The same for an ELF file with its symbols, such as an overlay. `slide` is added to its addresses.
 */
struct tcs_error *tcs_capture_change_elf(struct tcs_capture *capture, enum tcs_point kind,
					 uint64_t point, const char *path, uint64_t slide);

#ifdef __cplusplus
}
#endif

#endif
