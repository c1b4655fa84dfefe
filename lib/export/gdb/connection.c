// SPDX-License-Identifier: BSD-3-Clause
#include "export/gdb/connection.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "util/text.h"

#define INTERRUPT '\003'

/* With the lock held. */
static int write_all(const struct connection *connection, const char *bytes, size_t size)
{
	while (size) {
		ssize_t written = write(connection->output, bytes, size);

		if (written < 0 && errno != EINTR)
			return errno;
		bytes += MAX(written, 0);
		size -= (size_t)MAX(written, 0);
	}
	return 0;
}

/* gdb gives up after two seconds of silence, but skips any byte that comes between packets. */
static void *keep_alive(void *data)
{
	struct connection *connection = data;
	struct timespec next;

	pthread_mutex_lock(&connection->lock);
	while (!connection->is_closed) {
		clock_gettime(CLOCK_REALTIME, &next);
		next.tv_sec++;
		if (pthread_cond_timedwait(&connection->closing, &connection->lock, &next) &&
		    connection->is_awaited)
			write_all(connection, "\n", 1);
	}
	pthread_mutex_unlock(&connection->lock);
	return NULL;
}

static void note_failure(struct connection *connection, int number)
{
	connection->ended = true;
	if (number != EPIPE && number != ECONNRESET && !connection->failure)
		connection->failure = number;
}

static void transmit(struct connection *connection, const char *bytes, size_t size, bool more)
{
	int failure;

	pthread_mutex_lock(&connection->lock);
	failure = write_all(connection, bytes, size);
	connection->is_awaited = more;
	pthread_mutex_unlock(&connection->lock);
	if (failure)
		note_failure(connection, failure);
}

void tcsi_gdb_open(struct connection *connection, int input, int output)
{
	connection->input = input;
	connection->output = output;
	connection->acknowledges = connection->is_awaited = true;
	pthread_mutex_init(&connection->lock, NULL);
	pthread_cond_init(&connection->closing, NULL);
	tcsi_threads_start(&connection->keeper, 1, keep_alive, connection);
}

struct tcs_error *tcsi_gdb_close(struct connection *connection, struct tcs_error *error)
{
	pthread_mutex_lock(&connection->lock);
	connection->is_closed = true;
	pthread_cond_signal(&connection->closing);
	pthread_mutex_unlock(&connection->lock);
	tcsi_threads_join(&connection->keeper);
	pthread_cond_destroy(&connection->closing);
	pthread_mutex_destroy(&connection->lock);
	free(connection->reply.text.items);
	free(connection->sent.text.items);
	return error || !connection->failure
		       ? error
		       : tcsi_error_errno(connection->failure, "the connection to gdb", "use");
}

static bool has_input(const struct connection *connection)
{
	struct pollfd input = { .fd = connection->input, .events = POLLIN };

	return connection->next < connection->end || poll(&input, 1, 0) > 0;
}

/* EOF at the end. */
static int peek(struct connection *connection)
{
	while (!connection->ended && connection->next == connection->end) {
		ssize_t size =
			read(connection->input, connection->buffer, sizeof(connection->buffer));

		if (!size || (size < 0 && errno != EINTR))
			note_failure(connection, size ? errno : 0);
		connection->next = 0;
		connection->end = (size_t)MAX(size, 0);
	}
	return connection->ended ? EOF : (unsigned char)connection->buffer[connection->next];
}

static int take(struct connection *connection)
{
	int byte = peek(connection);

	connection->next += byte != EOF;
	return byte;
}

/* After its '$'. False if the checksum is wrong. One that is too long becomes an empty one. */
static bool read_packet(struct connection *connection)
{
	unsigned sum = 0, given = 0;
	size_t length = 0;

	for (int byte; (byte = take(connection)) != '#' && byte != EOF; length++) {
		sum += (unsigned)byte;
		if (length < PACKET_SIZE)
			connection->request[length] = (char)byte;
	}
	connection->request[length <= PACKET_SIZE ? length : 0] = '\0';
	for (int i = 0; i < 2; i++)
		given = given << 4 | hex_value((char)take(connection));
	return !connection->ended && given == (sum & 0xff);
}

const char *tcsi_gdb_receive(struct connection *connection)
{
	for (int byte; (byte = take(connection)) != EOF;) {
		if (byte == '-' && connection->acknowledges)
			transmit(connection, connection->sent.text.items,
				 connection->sent.text.count, false);
		if (byte != '$')
			continue;
		if (!read_packet(connection)) {
			transmit(connection, "-", !connection->ended, false);
			continue;
		}
		/* gdb repeats its first request if the input's files take long to open. */
		if (!connection->sent.text.count &&
		    starts_with(connection->request, "qSupported") && has_input(connection) &&
		    connection->next < connection->end && peek(connection) == '$')
			continue;
		transmit(connection, "+", connection->acknowledges, true);
		return connection->request;
	}
	return NULL;
}

static void send_packet(struct connection *connection, struct writer *data, bool more)
{
	struct writer *packet = &connection->sent;
	uint8_t sum = 0;

	for (size_t i = 0; i < data->text.count; i++)
		sum = (uint8_t)(sum + data->text.items[i]);
	packet->text.count = 0;
	put(packet, "$");
	if (data->text.count)
		put_bytes(packet, data->text.items, data->text.count);
	put(packet, "#");
	tcsi_put_hex_bytes(packet, &sum, 1);
	data->text.count = 0;
	if (data->failure || packet->failure)
		note_failure(connection, ENOMEM);
	else
		transmit(connection, packet->text.items, packet->text.count, more);
}

void tcsi_gdb_send(struct connection *connection)
{
	send_packet(connection, &connection->reply, false);
}

void tcsi_gdb_print(struct connection *connection, struct writer *text)
{
	struct writer data = { .failure = text->failure };

	put(&data, "O");
	tcsi_put_hex_bytes(&data, text->text.items, text->text.count);
	if (text->text.count)
		send_packet(connection, &data, true);
	text->text.count = 0;
	free(data.text.items);
}

bool tcsi_gdb_interrupted(struct connection *connection)
{
	while (!connection->ended && has_input(connection) && peek(connection) != '$')
		if (take(connection) == INTERRUPT)
			return true;
	return connection->ended;
}

void tcsi_put_hex_bytes(struct writer *out, const void *bytes, size_t size)
{
	static const char digits[] = "0123456789abcdef";

	for (const uint8_t *byte = bytes; size--; byte++)
		put_bytes(out, (const char[]){ digits[*byte >> 4], digits[*byte & 15] }, 2);
}

void tcsi_put_escaped_bytes(struct writer *out, const void *bytes, size_t size)
{
	for (const char *byte = bytes; size--; byte++) {
		if (*byte == '#' || *byte == '$' || *byte == '}' || *byte == '*')
			put_bytes(out, (const char[]){ '}', (char)(*byte ^ 0x20) }, 2);
		else
			put_bytes(out, byte, 1);
	}
}

uint64_t tcsi_take_hex_number(const char **text)
{
	uint64_t value = 0;

	for (; isxdigit((unsigned char)**text); ++*text)
		value = value << 4 | hex_value(**text);
	*text += **text != '\0';
	return value;
}

void tcsi_take_hex_text(const char **hex, char *text, size_t size)
{
	size_t length = 0;

	for (; isxdigit((unsigned char)(*hex)[0]) && isxdigit((unsigned char)(*hex)[1]); *hex += 2)
		if (length + 1 < size)
			text[length++] = (char)(hex_value((*hex)[0]) << 4 | hex_value((*hex)[1]));
	text[length] = '\0';
	*hex += **hex != '\0';
}
