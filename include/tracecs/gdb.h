/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TRACECS_GDB_H
#define TRACECS_GDB_H

#include <tracecs/decoder.h>
#include <tracecs/error.h>

#ifdef __cplusplus
extern "C" {
#endif

enum tcs_gdb_flag {
	TCS_GDB_KERNEL = 1 << 0, /* gdb debugs the kernel, even if user programs were traced too */
};

/*
 * Makes the decoder's pass as for a cursor, and then lets gdb run the trace in both directions. It
 * speaks gdb's remote protocol on two descriptors, which may be the same and stay the caller's,
 * until gdb detaches or closes its end. Writing to a gdb that has gone raises SIGPIPE. gdb can read
 * the traced binaries and their debug files, and no others. Errors and threads are as for the
 * decoder, which may have no bounds. `ready`, which may be NULL, is called when the pass has
 * succeeded. From then on gdb's user is told of warnings and errors.
 */
struct tcs_error *tcs_serve_gdb(struct tcs_decoder *decoder, unsigned flags, int input, int output,
				void (*ready)(void *data), void *data);

#ifdef __cplusplus
}
#endif

#endif
