/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_FOREIGN_PROTOBUF_H
#define TCS_EXPORT_FOREIGN_PROTOBUF_H

#include <zlib.h>

#include "util/writer.h"

/* A message is collected in a writer without a stream. */

/* Leaves out 0, which is what readers take a missing field for. */
void tcsi_proto_number(struct writer *message, unsigned field, uint64_t value);

/* Moves all of `part` into a field: a string, packed numbers or another message. */
void tcsi_proto_move(struct writer *message, unsigned field, struct writer *part);

/* The outermost message, which goes through gzip as it grows. */
struct proto_file {
	struct writer message;
	struct writer *out;
	z_stream zip;
};

/* False when memory runs out. Later failures are those of `out`. */
bool tcsi_proto_file_open(struct proto_file *file, struct writer *out);
void tcsi_proto_file_move(struct proto_file *file, unsigned field, struct writer *part);
void tcsi_proto_file_close(struct proto_file *file);

#endif
