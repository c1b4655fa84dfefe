// SPDX-License-Identifier: BSD-3-Clause
#include "export/foreign/protobuf.h"

#include <errno.h>
#include <stdlib.h>

#define WIRE_VARINT 0
#define WIRE_BYTES 2
#define CHUNK_SIZE 16384
/* The largest window, plus 16 for gzip's header in place of zlib's. */
#define GZIP_WINDOW (MAX_WBITS + 16)
#define MEMORY_LEVEL 8

void tcsi_proto_number(struct writer *message, unsigned field, uint64_t value)
{
	if (!value)
		return;
	tcsi_put_varint(message, field << 3 | WIRE_VARINT);
	tcsi_put_varint(message, value);
}

void tcsi_proto_move(struct writer *message, unsigned field, struct writer *part)
{
	tcsi_put_varint(message, field << 3 | WIRE_BYTES);
	tcsi_put_varint(message, part->text.count);
	if (part->text.count)
		put_bytes(message, part->text.items, part->text.count);
	if (part->failure)
		message->failure = part->failure;
	part->text.count = 0;
}

bool tcsi_proto_file_open(struct proto_file *file, struct writer *out)
{
	*file = (struct proto_file){ .out = out };
	return deflateInit2(&file->zip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
			    Z_DEFAULT_STRATEGY) == Z_OK;
}

static void drain(struct proto_file *file, int flush)
{
	char chunk[CHUNK_SIZE];

	if (file->message.failure || file->message.text.count > UINT32_MAX)
		file->out->failure = ENOMEM;
	file->zip.next_in = (Bytef *)file->message.text.items;
	file->zip.avail_in = (uInt)file->message.text.count;
	for (file->zip.avail_out = 0; !file->zip.avail_out && !file->out->failure;) {
		file->zip.next_out = (Bytef *)chunk;
		file->zip.avail_out = sizeof(chunk);
		deflate(&file->zip, flush);
		put_bytes(file->out, chunk, sizeof(chunk) - file->zip.avail_out);
	}
	file->message.text.count = 0;
}

void tcsi_proto_file_move(struct proto_file *file, unsigned field, struct writer *part)
{
	tcsi_proto_move(&file->message, field, part);
	if (file->message.text.count >= CHUNK_SIZE)
		drain(file, Z_NO_FLUSH);
}

void tcsi_proto_file_close(struct proto_file *file)
{
	drain(file, Z_FINISH);
	deflateEnd(&file->zip);
	free(file->message.text.items);
}
