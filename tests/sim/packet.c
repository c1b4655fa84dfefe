// SPDX-License-Identifier: BSD-3-Clause
#include "packet.h"

#include <inttypes.h>
#include <string.h>

#define MAX_ATOMS 24

static void put(struct packet_writer *writer, uint64_t byte)
{
	APPEND(&writer->bytes, (uint8_t)byte);
}

static void put_header(struct packet_writer *writer, unsigned header)
{
	packet_flush_atoms(writer);
	put(writer, header);
}

static void put_continued(struct packet_writer *writer, uint32_t value)
{
	for (; value > 0x7f; value >>= 7)
		put(writer, value | 0x80);
	put(writer, value);
}

/* Writes one packet of the oldest atoms, and returns how many it took. */
static unsigned put_atoms(struct packet_writer *writer, uint32_t atoms, unsigned count)
{
	static const struct {
		uint8_t count, atoms, header;
	} patterns[] = {
		{ 5, 0x1e, 0xf5 }, { 5, 0x00, 0xd5 }, { 5, 0x0a, 0xd6 }, { 5, 0x15, 0xd7 },
		{ 4, 0x0e, 0xdc }, { 4, 0x00, 0xdd }, { 4, 0x0a, 0xde }, { 4, 0x05, 0xdf },
	};
	static const uint8_t plain_headers[] = { [1] = 0xf6, [2] = 0xd8, [3] = 0xf8 };
	unsigned run = 0;

	while (run + 1 < count && atoms >> run & 1)
		run++;
	if (run >= 3) { /* format 6: a run of E, then one more atom */
		put(writer, (atoms >> run & 1 ? 0xc0 : 0xe0) | (run - 3));
		return run + 1;
	}
	for (size_t i = 0; i < sizeof(patterns) / sizeof(patterns[0]); i++) {
		if (count >= patterns[i].count &&
		    atoms % (1U << patterns[i].count) == patterns[i].atoms) {
			put(writer, patterns[i].header);
			return patterns[i].count;
		}
	}
	if (count > 3)
		count = 3;
	put(writer, plain_headers[count] | atoms % (1U << count));
	return count;
}

static void put_oldest_atoms(struct packet_writer *writer)
{
	unsigned written = put_atoms(writer, writer->atoms, writer->atom_count);

	writer->atoms >>= written;
	writer->atom_count -= written;
}

void packet_atom(struct packet_writer *writer, bool taken)
{
	writer->in_flight = writer->speculates;
	writer->atoms |= (uint32_t)taken << writer->atom_count++;
	if (writer->atom_count == MAX_ATOMS)
		put_oldest_atoms(writer);
}

void packet_flush_atoms(struct packet_writer *writer)
{
	while (writer->atom_count)
		put_oldest_atoms(writer);
}

void packet_async(struct packet_writer *writer)
{
	put_header(writer, 0x00);
	for (unsigned i = 0; i < 10; i++)
		put(writer, 0x00);
	put(writer, 0x80);
}

void packet_trace_info(struct packet_writer *writer, uint32_t cycle_threshold)
{
	put_header(writer, 0x01);
	put(writer, (cycle_threshold ? 0x09 : 0x01) | (writer->in_flight ? 0x04 : 0));
	put(writer, cycle_threshold ? 0x01 : 0x00);
	if (writer->in_flight)
		put(writer, 1);
	if (cycle_threshold)
		put_continued(writer, cycle_threshold);
	*writer = (struct packet_writer){ .bytes = writer->bytes,
					  .cycle_threshold = cycle_threshold,
					  .speculates = writer->speculates,
					  .in_flight = writer->in_flight };
}

void packet_commit(struct packet_writer *writer)
{
	if (!writer->in_flight)
		return;
	put_header(writer, 0x2d);
	put(writer, 1);
	writer->in_flight = false;
}

void packet_trace_on(struct packet_writer *writer)
{
	put_header(writer, 0x04);
}

void packet_overflow(struct packet_writer *writer)
{
	packet_commit(writer);
	put_header(writer, 0x00);
	put(writer, 0x05);
}

static unsigned history_index(const struct packet_writer *writer, struct trace_address address)
{
	for (unsigned i = 0; i < writer->history_count; i++)
		if (writer->history[i].value == address.value &&
		    writer->history[i].thumb == address.thumb)
			return i;
	return ADDRESS_HISTORY;
}

static unsigned alignment_bits(struct trace_address address)
{
	return address.thumb ? 1 : 2;
}

static bool expresses(const struct packet_writer *writer, struct trace_address address,
		      enum address_form form)
{
	uint64_t changed = address.value ^ writer->history[0].value;

	switch (form) {
	case ADDRESS_MATCH:
		return history_index(writer, address) < ADDRESS_HISTORY;
	case ADDRESS_SHORT:
		return !(changed >> (15 + alignment_bits(address)));
	case ADDRESS_32:
		/* The upper half is inherited in AArch64 state, and zero in any other. */
		return !(changed >> 32) && (writer->aarch64 || !(address.value >> 32));
	default:
		return true;
	}
}

static void remember(struct packet_writer *writer, struct trace_address address)
{
	memmove(&writer->history[1], &writer->history[0], (ADDRESS_HISTORY - 1) * sizeof(address));
	writer->history[0] = address;
	if (writer->history_count < ADDRESS_HISTORY)
		writer->history_count++;
}

static void put_short_address(struct packet_writer *writer, struct trace_address address)
{
	uint64_t value = address.value >> alignment_bits(address);
	bool second_byte = (value ^ writer->history[0].value >> alignment_bits(address)) > 0x7f;

	put(writer, (value & 0x7f) | (second_byte ? 0x80 : 0));
	if (second_byte)
		put(writer, value >> 7);
}

static void put_long_address(struct packet_writer *writer, struct trace_address address,
			     enum address_form form)
{
	put(writer, address.value >> alignment_bits(address) & 0x7f);
	put(writer, address.thumb ? address.value >> 8 : address.value >> 9 & 0x7f);
	for (unsigned shift = 16; shift < (form == ADDRESS_64 ? 64 : 32); shift += 8)
		put(writer, address.value >> shift);
}

void packet_address(struct packet_writer *writer, struct trace_address address,
		    enum address_form form)
{
	if (form == ADDRESS_SHORTEST) {
		form = writer->history_count ? ADDRESS_MATCH : ADDRESS_32;
		while (!expresses(writer, address, form))
			form++;
	} else if (!expresses(writer, address, form)) {
		fail("address %#" PRIx64 " needs a longer packet", address.value);
	}
	if (form == ADDRESS_MATCH) {
		put_header(writer, 0x90 + history_index(writer, address));
	} else if (form == ADDRESS_SHORT) {
		put_header(writer, 0x95U + address.thumb);
		put_short_address(writer, address);
	} else {
		put_header(writer, (form == ADDRESS_64 ? 0x9dU : 0x9aU) + address.thumb);
		put_long_address(writer, address, form);
	}
	remember(writer, address);
}

static void put_context(struct packet_writer *writer, const struct trace_context *context)
{
	unsigned id_flag = context->id_is_vmid ? 0x40 : 0x80;

	put(writer, context->level | (context->aarch64 ? 0x10U : 0) |
			    (context->non_secure ? 0x20U : 0) | (context->has_id ? id_flag : 0));
	for (unsigned shift = 0; context->has_id && shift < 32; shift += 8)
		put(writer, context->id >> shift);
	writer->aarch64 = context->aarch64;
}

void packet_address_context(struct packet_writer *writer, struct trace_address address,
			    enum address_form form, const struct trace_context *context)
{
	if (!expresses(writer, address, form))
		fail("address %#" PRIx64 " needs a longer packet", address.value);
	put_header(writer, (form == ADDRESS_64 ? 0x85U : 0x82U) + address.thumb);
	put_long_address(writer, address, form);
	put_context(writer, context);
	remember(writer, address);
}

void packet_context(struct packet_writer *writer, const struct trace_context *context)
{
	put_header(writer, 0x81);
	put_context(writer, context);
}

void packet_exception(struct packet_writer *writer, unsigned number, bool at_target)
{
	put_header(writer, 0x06);
	writer->in_flight = writer->speculates;
	put(writer, (number & 0x1f) << 1 | (at_target ? 0x40 : 0x01) | (number > 0x1f ? 0x80 : 0));
	if (number > 0x1f)
		put(writer, number >> 5);
}

void packet_exception_return(struct packet_writer *writer)
{
	put_header(writer, 0x07);
	writer->in_flight = writer->speculates;
}

void packet_timestamp(struct packet_writer *writer, uint64_t time, uint32_t cycles)
{
	uint64_t changed = time ^ writer->timestamp;
	unsigned shift = 0;

	put_header(writer, cycles == CYCLES_UNKNOWN ? 0x02 : 0x03);
	for (; shift < 56 && changed >> shift > 0x7f; shift += 7)
		put(writer, time >> shift | 0x80);
	/* The ninth byte has no continuation bit. */
	put(writer, time >> shift & (shift == 56 ? 0xff : 0x7f));
	if (cycles != CYCLES_UNKNOWN)
		put_continued(writer, cycles);
	writer->timestamp = time;
}

void packet_cycle_count(struct packet_writer *writer, uint32_t cycles)
{
	uint32_t excess = cycles - writer->cycle_threshold;

	if (cycles == CYCLES_UNKNOWN) {
		put_header(writer, 0x0f);
		if (writer->speculates)
			put(writer, 1);
	} else if (excess < 4) {
		put_header(writer, 0x10 | excess);
	} else if (excess < 16) {
		put_header(writer, 0x0c);
		put(writer, excess);
	} else {
		put_header(writer, 0x0e);
		if (writer->speculates)
			put(writer, 1);
		put_continued(writer, excess);
	}
	/* Each of those forms commits one element. */
	writer->in_flight = false;
}
