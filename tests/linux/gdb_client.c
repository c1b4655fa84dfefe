// SPDX-License-Identifier: BSD-3-Clause
#include "gdb_client.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define LONGEST_STRING 32

static bool read_byte(const struct gdb_client *client, char *byte)
{
	return recv(client->socket, byte, 1, 0) == 1;
}

/* Leaves the reply empty if QEMU has gone. */
static void receive(struct gdb_client *client)
{
	size_t length = 0;
	char byte = 0;

	while (read_byte(client, &byte) && byte != '$')
		;
	while (read_byte(client, &byte) && byte != '#' && length + 1 < sizeof(client->reply))
		client->reply[length++] = byte;
	client->reply[length] = '\0';
	for (int checksum_digits = 2; checksum_digits--;)
		if (!read_byte(client, &byte))
			return;
	send(client->socket, "+", 1, MSG_NOSIGNAL);
}

/* Frees the request. */
static void ask(struct gdb_client *client, char *request)
{
	unsigned sum = 0;
	char *packet;

	for (const char *c = request; *c; c++)
		sum += (unsigned char)*c;
	packet = format_text("$%s#%02x", request, sum % 256);
	send(client->socket, packet, strlen(packet), MSG_NOSIGNAL);
	free(packet);
	free(request);
	receive(client);
}

static uint8_t reply_byte(const struct gdb_client *client, size_t index)
{
	char digits[3] = { 0 };

	if (strlen(client->reply) < 2 * index + 2)
		fail("QEMU's debugger stub answered '%s'", client->reply);
	memcpy(digits, client->reply + 2 * index, 2);
	return (uint8_t)strtoul(digits, NULL, 16);
}

void gdb_breakpoint(struct gdb_client *client, uint64_t address, bool set)
{
	ask(client, format_text("%c1,%" PRIx64 ",4", set ? 'Z' : 'z', address));
	if (strcmp(client->reply, "OK") != 0)
		fail("QEMU refuses a breakpoint at %#" PRIx64, address);
}

bool gdb_continue(struct gdb_client *client)
{
	ask(client, format_text("s"));
	ask(client, format_text("c"));
	return strncmp(client->reply, "T05", 3) == 0;
}

uint64_t gdb_register(struct gdb_client *client, unsigned number)
{
	uint64_t value = 0;

	ask(client, format_text("g"));
	for (unsigned i = 0; i < 8; i++)
		value |= (uint64_t)reply_byte(client, 8 * number + i) << 8 * i;
	return value;
}

void gdb_write_pointer(struct gdb_client *client, uint64_t address, uint64_t value)
{
	ask(client, format_text("M%" PRIx64 ",8:%016" PRIx64, address, __builtin_bswap64(value)));
	if (strcmp(client->reply, "OK") != 0)
		fail("QEMU cannot write to %#" PRIx64, address);
}

char *gdb_string(struct gdb_client *client, uint64_t address)
{
	char text[LONGEST_STRING + 1] = { 0 };

	ask(client, format_text("m%" PRIx64 ",%x", address, LONGEST_STRING));
	for (size_t i = 0; i < LONGEST_STRING; i++)
		text[i] = (char)reply_byte(client, i);
	return format_text("%s", text);
}

bool gdb_monitor(struct gdb_client *client, const char *format, ...)
{
	char command[1024], digits[2 * sizeof(command)] = "";
	bool silent = true;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(command, sizeof(command), format, arguments);
	va_end(arguments);
	for (size_t i = 0; command[i]; i++)
		snprintf(digits + 2 * i, 3, "%02x", (unsigned char)command[i]);
	ask(client, format_text("qRcmd,%s", digits));
	for (; client->reply[0] == 'O' && client->reply[1] != 'K'; receive(client))
		silent = false;
	return silent;
}
