// SPDX-License-Identifier: BSD-3-Clause
#include "trace_text.h"

#include <stdlib.h>
#include <string.h>

#include "../sim/formatter.h"
#include "../sim/packet.h"
#include "case_file.h"

#define TRACE_ID 0x10
#define IGNORE_PACKET 0x70
/* The block engine's fast path leaves the last bytes of a stream alone. */
#define PADDING 16

struct encoder {
	struct packet_writer writer;
	byte_list frames;
	bool cut;
};

static void put_byte(struct packet_writer *writer, uint64_t byte)
{
	packet_flush_atoms(writer);
	APPEND(&writer->bytes, (uint8_t)byte);
}

static struct trace_address take_address(const char **text)
{
	struct trace_address address = { .value = take_number(text) };

	address.thumb = take_word(text, "t32");
	return address;
}

static enum address_form take_form(const char **text)
{
	static const char *const names[] = { "shortest", "match", "short", "32-bit", "64-bit" };

	for (enum address_form form = ADDRESS_SHORTEST; form <= ADDRESS_64; form++)
		if (take_word(text, names[form]))
			return form;
	return ADDRESS_SHORTEST;
}

static bool take_context(const char **text, struct trace_context *context)
{
	if (strncmp(*text, "el", 2) != 0)
		return false;
	*text += 2;
	context->level = (uint8_t)take_number(text);
	context->aarch64 = !take_word(text, "aarch32");
	context->non_secure = !take_word(text, "secure");
	context->has_id = take_word(text, "id");
	context->id = context->has_id ? (uint32_t)take_number(text) : 0;
	return true;
}

static void put_address(struct packet_writer *writer, const char **text)
{
	struct trace_address address = take_address(text);
	enum address_form form = take_form(text);
	struct trace_context context = { 0 };

	if (take_context(text, &context))
		packet_address_context(writer, address, form ? form : ADDRESS_64, &context);
	else
		packet_address(writer, address, form);
}

/* A source address is an address packet under another header. */
static void put_source_address(struct packet_writer *writer, const char **text)
{
	static const uint8_t headers[] = {
		0xb0, 0xb1, 0xb2, [0x5] = 0xb4, 0xb5, [0xa] = 0xb6, 0xb7, [0xd] = 0xb8, 0xb9
	};
	struct trace_address address = take_address(text);
	size_t at;

	packet_flush_atoms(writer);
	at = writer->bytes.count;
	packet_address(writer, address, take_form(text));
	writer->bytes.items[at] = headers[writer->bytes.items[at] & 15];
}

static void put_atoms(struct packet_writer *writer, const char **text)
{
	for (; **text && strchr("EN ", **text); ++*text)
		if (**text != ' ')
			packet_atom(writer, **text == 'E');
	packet_flush_atoms(writer);
}

static void put_raw(struct packet_writer *writer, const char **text)
{
	while (**text)
		put_byte(writer, take_number(text));
}

static void put_info(struct packet_writer *writer, const char **text)
{
	packet_trace_info(writer, **text ? (uint32_t)take_number(text) : 0);
}

static void put_sync(struct packet_writer *writer, const char **text)
{
	packet_async(writer);
	put_info(writer, text);
}

static void put_start(struct packet_writer *writer, const char **text)
{
	packet_async(writer);
	packet_trace_info(writer, 0);
	packet_trace_on(writer);
	put_address(writer, text);
}

static void put_context(struct packet_writer *writer, const char **text)
{
	struct trace_context context = { 0 };

	ck_assert_msg(take_context(text, &context), "not a context: '%s'", *text);
	packet_context(writer, &context);
}

static void put_exception(struct packet_writer *writer, const char **text)
{
	unsigned number = (unsigned)take_number(text);

	packet_exception(writer, number, take_word(text, "at-target"));
	put_address(writer, text);
}

static uint32_t take_cycles(const char **text)
{
	return **text ? (uint32_t)take_number(text) : CYCLES_UNKNOWN;
}

static void put_timestamp(struct packet_writer *writer, const char **text)
{
	uint64_t time = take_number(text);

	packet_timestamp(writer, time, take_cycles(text));
}

static void put_cycles(struct packet_writer *writer, const char **text)
{
	packet_cycle_count(writer, take_cycles(text));
}

/* A Q packet with a count below 128, and the address packet that must follow it. */
static void put_q(struct packet_writer *writer, const char **text)
{
	put_byte(writer, 0xac);
	put_byte(writer, take_number(text));
	put_address(writer, text);
}

static const struct {
	const char *name;
	void (*put)(struct packet_writer *writer, const char **text);
	void (*put_plain)(struct packet_writer *writer);
} packets[] = {
	{ "address", put_address, NULL },
	{ "atoms", put_atoms, NULL },
	{ "bytes", put_raw, NULL },
	{ "context", put_context, NULL },
	{ "cycles", put_cycles, NULL },
	{ "exception", put_exception, NULL },
	{ "exception-return", NULL, packet_exception_return },
	{ "overflow", NULL, packet_overflow },
	{ "q", put_q, NULL },
	{ "source", put_source_address, NULL },
	{ "start", put_start, NULL },
	{ "sync", put_sync, NULL },
	{ "timestamp", put_timestamp, NULL },
	{ "trace-on", NULL, packet_trace_on },
};

/* Moves the bytes so far into frames. */
static void frame(struct encoder *encoder)
{
	byte_list *bytes = &encoder->writer.bytes;

	format_source(&encoder->frames, TRACE_ID, bytes->items, bytes->count);
	bytes->count = 0;
}

static void put_barrier(struct encoder *encoder)
{
	uint8_t barrier[FRAME_SIZE];

	frame(encoder);
	format_barrier(barrier);
	put_bytes(&encoder->frames, barrier, FRAME_SIZE);
}

static void put_statement(struct encoder *encoder, const char *statement)
{
	const char *text = statement;

	if (take_word(&text, "barrier"))
		put_barrier(encoder);
	else if (take_word(&text, "cut"))
		encoder->cut = true;
	for (size_t i = 0; text == statement && i < sizeof(packets) / sizeof(*packets); i++) {
		if (!take_word(&text, packets[i].name))
			continue;
		if (packets[i].put)
			packets[i].put(&encoder->writer, &text);
		else
			packets[i].put_plain(&encoder->writer);
	}
	ck_assert_msg(!*text, "cannot read '%s' in '%s'", text, statement);
}

struct encoded_trace encode_trace(const text_list *statements)
{
	struct encoder encoder = { 0 };

	for (size_t i = 0; i < statements->count; i++)
		put_statement(&encoder, statements->items[i]);
	for (unsigned i = 0; !encoder.cut && i < PADDING; i++)
		put_byte(&encoder.writer, IGNORE_PACKET);
	if (!encoder.frames.count)
		return (struct encoded_trace){ encoder.writer.bytes, false };
	frame(&encoder);
	free(encoder.writer.bytes.items);
	return (struct encoded_trace){ encoder.frames, true };
}
