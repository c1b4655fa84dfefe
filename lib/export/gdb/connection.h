/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_GDB_CONNECTION_H
#define TCS_EXPORT_GDB_CONNECTION_H

/* The packets of gdb's remote serial protocol: framing, checksums and acknowledgements. */

#include "util/threads.h"
#include "util/writer.h"

/* The longest packet that gdb may send, and the most bytes that one reply carries. */
#define PACKET_SIZE 0x8000

struct connection {
	int input, output;
	bool acknowledges;
	bool ended; /* gdb has gone, or is done */
	int failure; /* an errno value */
	struct writer reply; /* what the next tcsi_gdb_send() sends */
	struct writer sent; /* the last packet, which gdb may ask for again */
	size_t next, end; /* in `buffer` */
	char buffer[4096];
	char request[PACKET_SIZE + 1];

	struct threads keeper;
	pthread_mutex_t lock; /* for the output, and the two below */
	pthread_cond_t closing;
	bool is_awaited, is_closed;
};

/* The struct must be all zeros. From now on, gdb is kept from timing out while it awaits a reply.
 */
void tcsi_gdb_open(struct connection *connection, int input, int output);

/* `error`, which may be NULL, goes before a failure of the connection's own. */
struct tcs_error *tcsi_gdb_close(struct connection *connection, struct tcs_error *error);

/* The next request, which holds until the next call; NULL at the end. */
const char *tcsi_gdb_receive(struct connection *connection);

/* Sends `reply` and empties it. */
void tcsi_gdb_send(struct connection *connection);

/* Has gdb print the text, and empties it. gdb takes this only before certain replies. */
void tcsi_gdb_print(struct connection *connection, struct writer *text);

/* Whether the user has pressed Ctrl-C, or gdb has gone. It does not wait. */
bool tcsi_gdb_interrupted(struct connection *connection);

void tcsi_put_hex_bytes(struct writer *out, const void *bytes, size_t size);

/* As the protocol's binary data. */
void tcsi_put_escaped_bytes(struct writer *out, const void *bytes, size_t size);

/* Reads a number in hex, and passes the separator after it. */
uint64_t tcsi_take_hex_number(const char **text);

/* Reads pairs of hex digits into a text of at most `size` bytes with its terminator. */
void tcsi_take_hex_text(const char **hex, char *text, size_t size);

#endif
