// SPDX-License-Identifier: BSD-3-Clause
#include "record/output/link.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "util/bytes.h"

#define READ_SIZE (4 * FRAME_CHUNK)

const int tcsi_link_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2 };

void tcsi_link_init(struct link *link, int in, int out)
{
	*link = (struct link){ .in = in, .out = out };
	fcntl(in, F_SETFL, fcntl(in, F_GETFL) | O_NONBLOCK);
	fcntl(out, F_SETFL, fcntl(out, F_GETFL) | O_NONBLOCK);
}

void tcsi_link_clear(struct link *link)
{
	free(link->inbox.bytes.items);
	free(link->outbox.bytes.items);
	link->inbox = link->outbox = (struct byte_queue){ 0 };
}

static uint8_t *make_room(struct link *link, struct byte_queue *queue, size_t size)
{
	if (queue->start && queue->start >= queued(queue)) {
		memmove(queue->bytes.items, queue->bytes.items + queue->start, queued(queue));
		queue->bytes.count -= queue->start;
		queue->start = 0;
	}
	if (ARRAY_RESERVE(&queue->bytes, size))
		return queue->bytes.items + queue->bytes.count;
	link->out_of_memory = link->ended = link->deaf = true;
	return NULL;
}

void tcsi_link_put(struct link *link, const void *bytes, size_t size)
{
	uint8_t *room = size && !link->deaf ? make_room(link, &link->outbox, size) : NULL;

	if (!room)
		return;
	memcpy(room, bytes, size);
	link->outbox.bytes.count += size;
}

void tcsi_link_put_frame(struct link *link, enum frame_type type, const void *bytes, size_t size)
{
	uint8_t header[FRAME_HEADER];

	store32(header, type);
	store32(header + 4, (uint32_t)size);
	tcsi_link_put(link, header, sizeof(header));
	tcsi_link_put(link, bytes, size);
}

void tcsi_link_watch(const struct link *link, struct pollfd fds[2])
{
	fds[0] = (struct pollfd){ link->ended ? -1 : link->in, POLLIN, 0 };
	fds[1] = (struct pollfd){ queued(&link->outbox) && !link->deaf ? link->out : -1, POLLOUT,
				  0 };
}

static bool is_passing(ssize_t result)
{
	return result < 0 && (errno == EAGAIN || errno == EINTR);
}

static void send_some(struct link *link)
{
	struct byte_queue *queue = &link->outbox;
	const uint8_t *bytes = queue->bytes.items + queue->start;
	ssize_t sent = send(link->out, bytes, queued(queue), MSG_NOSIGNAL);

	if (sent < 0 && errno == ENOTSOCK)
		sent = write(link->out, bytes, queued(queue));
	if (sent > 0)
		queue->start += (size_t)sent;
	else if (!is_passing(sent))
		link->deaf = true;
}

static void receive_some(struct link *link)
{
	uint8_t *room = make_room(link, &link->inbox, READ_SIZE);
	ssize_t got = room ? read(link->in, room, READ_SIZE) : 0;

	if (got > 0)
		link->inbox.bytes.count += (size_t)got;
	else if (!is_passing(got))
		link->ended = true;
}

void tcsi_link_move(struct link *link, const struct pollfd fds[2])
{
	if (fds[0].revents)
		receive_some(link);
	if (fds[1].revents)
		send_some(link);
}

const char *tcsi_link_take_line(struct link *link)
{
	struct byte_queue *queue = &link->inbox;
	char *line = queued(queue) ? (char *)queue->bytes.items + queue->start : NULL;
	char *end = line ? memchr(line, '\n', queued(queue)) : NULL;

	if (!end) {
		/* No line of ours is that long. */
		if (queued(queue) > READ_SIZE)
			queue->start = queue->bytes.count;
		return NULL;
	}
	*end = '\0';
	queue->start += (size_t)(end - line) + 1;
	return line;
}

bool tcsi_link_take_frame(struct link *link, struct link_frame *frame)
{
	struct byte_queue *queue = &link->inbox;
	const uint8_t *header;

	if (queued(queue) < FRAME_HEADER)
		return false;
	header = queue->bytes.items + queue->start;
	*frame = (struct link_frame){ load32(header), header + FRAME_HEADER, load32(header + 4) };
	if (frame->size > FRAME_LARGEST)
		*frame = (struct link_frame){ .bytes = header };
	if (queued(queue) < FRAME_HEADER + frame->size)
		return false;
	queue->start += FRAME_HEADER + frame->size;
	return true;
}

const char *tcsi_frame_take_string(struct link_frame *frame)
{
	const char *text = (const char *)frame->bytes;
	size_t length = strnlen(text, frame->size);

	if (length == frame->size)
		return NULL;
	frame->bytes += length + 1;
	frame->size -= length + 1;
	return text;
}
