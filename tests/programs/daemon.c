// SPDX-License-Identifier: BSD-3-Clause
/*
 * A server with two planted faults. One request rotates the log, and is far slower than the rest.
 * Sessions are never closed, so each search for one takes longer than the last.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef REQUESTS
#define REQUESTS 240
#endif
#define LINE 24
#define LINES_IN_LOG (REQUESTS * 5 / 8)

#define WHOLE __attribute__((noinline))
/* Without this, the compiler inlines the two functions that are at fault. */
#ifdef INLINED
#define FAULTY
#else
#define FAULTY WHOLE
#endif

struct session {
	struct session *next;
	char user[8];
};

static struct session *sessions;
static char log_text[LINES_IN_LOG * LINE];
static size_t log_size;
static volatile unsigned sum;

static WHOLE void add_to_checksum(char byte)
{
	unsigned value = sum ^ (unsigned char)byte;

	for (int bit = 0; bit < 8; bit++)
		value = value >> 1 ^ (value & 1 ? 0xedb88320 : 0);
	sum = value;
}

static FAULTY void rotate_log(void)
{
	for (size_t i = 0; i < log_size; i++)
		add_to_checksum(log_text[i]);
	log_size = 0;
	(void)fsync(-1);
}

static WHOLE void log_line(const char *line, size_t size)
{
	if (log_size == sizeof(log_text))
		rotate_log();
	memcpy(log_text + log_size, line, size);
	log_size += LINE;
}

static FAULTY struct session *find_session(const char *user)
{
	struct session *session = sessions;

	while (session && strcmp(session->user, user) != 0)
		session = session->next;
	return session;
}

static WHOLE void parse(unsigned number, char *user)
{
	for (int i = 0; i < 7; i++, number /= 10)
		user[i] = (char)('0' + number % 10);
	for (int i = 0; i < 7; i++)
		add_to_checksum(user[i]);
}

static WHOLE void handle_request(unsigned number)
{
	struct session *session = calloc(1, sizeof(*session));

	if (!session)
		abort();
	parse(number, session->user);
	log_line(session->user, strlen(session->user));
	if (find_session(session->user))
		abort();
	session->next = sessions;
	sessions = session;
}

int main(void)
{
	for (unsigned number = 0; number < REQUESTS; number++)
		handle_request(number);
	return 0;
}
