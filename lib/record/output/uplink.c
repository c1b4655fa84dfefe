// SPDX-License-Identifier: BSD-3-Clause
/* On the board: what the recorder sends to the workstation. */
#include "record/output/uplink.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "record/output/bundle.h"
#include "record/output/uplink_private.h"
#include "record/system/mapped.h"
#include "util/bytes.h"

static struct tcs_error *lost(void)
{
	return tcsi_error(TCS_ERROR_IO, "the connection to the workstation was lost");
}

static struct iovec part(const void *bytes, size_t size)
{
	union {
		const void *given;
		void *plain;
	} pointer = { bytes };

	return (struct iovec){ pointer.plain, size };
}

/* The frame holds `front`, then `text` with its NUL unless it is NULL, then `back`. */
static struct tcs_error *send_frame(struct tcs_uplink *uplink, enum frame_type type,
				    struct iovec front, const char *text, struct iovec back)
{
	size_t text_size = text ? strlen(text) + 1 : 0;
	uint8_t header[FRAME_HEADER] = { 0 };
	struct iovec parts[] = { part(header, sizeof(header)), front, part(text, text_size), back };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = COUNT_OF(parts) };

	if (text_size > PATH_MAX)
		return tcsi_error_errno(ENAMETOOLONG, text, "send");
	store32(header, type);
	store32(header + 4, (uint32_t)(front.iov_len + text_size + back.iov_len));
	while (sendmsg(uplink->socket, &message, MSG_NOSIGNAL) < 0)
		if (errno != EINTR)
			return errno == ENOMEM || errno == ENOBUFS ? tcsi_error_memory() : lost();
	return NULL;
}

struct tcs_error *tcsi_uplink_write(struct tcs_uplink *uplink, const char *path, uint64_t offset,
				    const void *bytes, size_t size)
{
	for (;;) {
		size_t piece = MIN(size, FRAME_CHUNK);
		struct tcs_error *error;
		uint8_t place[8];

		store64(place, offset);
		error = send_frame(uplink, FRAME_WRITE, part(place, sizeof(place)), path,
				   part(bytes, piece));
		if (error || piece == size)
			return error;
		bytes = (const uint8_t *)bytes + piece;
		offset += piece;
		size -= piece;
	}
}

struct tcs_error *tcsi_uplink_remove(struct tcs_uplink *uplink, const char *path)
{
	return send_frame(uplink, FRAME_REMOVE, part(NULL, 0), path, part(NULL, 0));
}

static struct tcs_error *receive_answer(struct tcs_uplink *uplink, uint8_t *answer)
{
	ssize_t got;

	do
		got = recv(uplink->socket, answer, 1, 0);
	while (got < 0 && errno == EINTR);
	return got == 1 ? NULL : lost();
}

struct tcs_error *tcsi_uplink_drain(struct tcs_uplink *uplink)
{
	struct tcs_error *error;

	if (!uplink)
		return NULL;
	error = send_frame(uplink, FRAME_DRAIN, part(NULL, 0), NULL, part(NULL, 0));
	return error ? error : receive_answer(uplink, &(uint8_t){ 0 });
}

unsigned tcsi_uplink_last_number(const struct tcs_uplink *uplink)
{
	return uplink->last_number;
}

static struct tcs_error *send_piece(void *uplink, const void *bytes, size_t size)
{
	return send_frame(uplink, FRAME_BINARY, part(bytes, size), NULL, part(NULL, 0));
}

static struct tcs_error *offer(struct tcs_uplink *uplink, const struct mapped_file *file)
{
	uint8_t id[1 + BUILD_ID_LONGEST] = { file->id.size }, mode[4], wanted = 0;
	struct tcs_error *error;
	int number;

	memcpy(id + 1, file->id.bytes, BUILD_ID_LONGEST);
	store32(mode, tcsi_mode_of_copy(file->path));
	error = send_frame(uplink, FRAME_OFFER, part(id, 1u + id[0]), file->path, part(mode, 2));
	if (!error)
		error = receive_answer(uplink, &wanted);
	if (error || !wanted)
		return error;
	error = tcsi_copy_binary_out(file->path, send_piece, uplink, &number);
	return error ? error
		     : send_frame(uplink, FRAME_BINARY_END, part(NULL, 0),
				  number ? strerror(number) : NULL, part(NULL, 0));
}

struct tcs_error *tcs_uplink_send_binaries(struct tcs_uplink *uplink,
					   const struct tcs_recorder *recorder)
{
	const struct mapped_file *file;
	struct tcs_error *error = NULL;

	for (size_t i = 0; !error && (file = tcsi_recorder_file(recorder, i)); i++)
		if (tcsi_is_binary(file->path))
			error = offer(uplink, file);
	return error;
}
