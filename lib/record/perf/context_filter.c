// SPDX-License-Identifier: BSD-3-Clause
/*
 * The packets of a kept thread are copied. Addresses and timestamps are compressed against earlier
 * ones, which may be another thread's, so each kept stretch begins with a sync, and the packets
 * that reach back before it are written in full.
 */
#include "record/perf/context_filter.h"

#include <string.h>

#include "util/bytes.h"

#define HISTORY 3
#define NOWHERE SIZE_MAX

enum {
	EXTENSION = 0x00,
	TRACE_INFO = 0x01,
	TIMESTAMP = 0x02,
	TIMESTAMP_WITH_CYCLES = 0x03,
	TRACE_ON = 0x04,
	OVERFLOW = 0x05, /* after EXTENSION */
	EXCEPTION = 0x06,
	CONTEXT = 0x81,
	ADDRESS_32_WITH_CONTEXT = 0x82, /* each of these has the next header for T32 */
	ADDRESS_64_WITH_CONTEXT = 0x85,
	ADDRESS_FROM_HISTORY = 0x90,
	ADDRESS_SHORT = 0x95,
	ADDRESS_32 = 0x9a,
	ADDRESS_64 = 0x9d,
	FIRST_ATOM = 0xc0,
};

#define CONTEXT_AARCH64 0x10
#define CONTEXT_HAS_VMID 0x40
#define CONTEXT_HAS_ID 0x80

struct pass {
	struct context_filter *filter;
	byte_array *out;
	bool out_of_memory;

	/* What a decoder of the input would know. Bit 0 of an address stands for T32. */
	uint64_t history[HISTORY];
	uint64_t time;
	const uint8_t *trace_info;
	size_t trace_info_size;
	uint8_t context; /* with the flag of each ID that has come since the Trace Info */
	uint32_t vmid, context_id;
	bool at_address; /* execution is at the last address */
	bool awaits_return_address;

	bool kept; /* the thread is one to keep */
	const uint8_t *uncopied; /* where the input that goes to the output begins; or NULL */
	unsigned addresses_sent; /* of the history */
	bool time_sent;
	/* From here on, the output is the next thread's if the context now changes. */
	size_t undecided;
};

static void put(struct pass *pass, const void *bytes, size_t size)
{
	pass->out_of_memory |= !ARRAY_RESERVE(pass->out, size + 1);
	if (pass->out_of_memory)
		return;
	memcpy(pass->out->items + pass->out->count, bytes, size);
	pass->out->count += size;
}

static void put_number(struct pass *pass, uint64_t value, size_t size)
{
	uint8_t bytes[sizeof(value)];

	store64(bytes, value);
	put(pass, bytes, size);
}

/* Copies the input up to `end`, and goes on from `next`. */
static void copy(struct pass *pass, const uint8_t *end, const uint8_t *next)
{
	put(pass, pass->uncopied, (size_t)(end - pass->uncopied));
	pass->uncopied = next;
}

static void put_address(struct pass *pass, unsigned header)
{
	uint64_t address = pass->history[0], thumb = address & 1;

	put_number(pass, header + thumb, 1);
	put_number(pass,
		   thumb ? (address & ~UINT64_C(0xff)) | (address >> 1 & 0x7f)
			 : (address & ~UINT64_C(0xffff)) | (address >> 1 & 0x7f00) |
				   (address >> 2 & 0x7f),
		   8);
}

static void put_sync(struct pass *pass)
{
	put(pass, tcsi_etm4_sync, SYNC_SIZE);
	put(pass, pass->trace_info, pass->trace_info_size);
}

static void begin_copying(struct pass *pass, const uint8_t *next)
{
	put_sync(pass);
	put_number(pass, TRACE_ON, 1);
	put_address(pass, ADDRESS_64_WITH_CONTEXT);
	put_number(pass, pass->context, 1);
	put_number(pass, pass->vmid,
		   pass->context & CONTEXT_HAS_VMID ? pass->filter->vmid_size : 0);
	put_number(pass, pass->context_id, pass->context & CONTEXT_HAS_ID ? 4 : 0);
	pass->uncopied = next;
	pass->addresses_sent = 1;
	pass->time_sent = false;
	pass->undecided = NOWHERE;
}

static void leave_thread(struct pass *pass, const uint8_t *packet)
{
	if (pass->uncopied) {
		copy(pass, packet, NULL);
		pass->out->count = MIN(pass->out->count, pass->undecided);
	}
	pass->kept = false;
}

static void note_undecided(struct pass *pass, const uint8_t *packet)
{
	if (pass->uncopied && pass->undecided == NOWHERE)
		pass->undecided = pass->out->count + (size_t)(packet - pass->uncopied);
}

static void take_context(struct pass *pass, const uint8_t *packet, const uint8_t *context)
{
	struct context_filter *filter = pass->filter;
	uint8_t flags = *context++;
	bool has_thread;

	if (flags & CONTEXT_HAS_VMID) {
		pass->vmid = load32(context);
		context += filter->vmid_size;
	}
	if (flags & CONTEXT_HAS_ID)
		pass->context_id = load32(context);
	pass->context = flags | (pass->context & (CONTEXT_HAS_VMID | CONTEXT_HAS_ID));
	has_thread = pass->context & (filter->thread_is_vmid ? CONTEXT_HAS_VMID : CONTEXT_HAS_ID);
	filter->lost |= !has_thread;
	filter->saw_no_thread |= !has_thread;
	pass->kept =
		has_thread &&
		filter->keeps(filter->data, filter->thread_is_vmid ? pass->vmid : pass->context_id);
	if (!pass->kept)
		leave_thread(pass, packet);
	pass->undecided = NOWHERE;
}

static void take_address(struct pass *pass, uint64_t address)
{
	pass->history[2] = pass->history[1];
	pass->history[1] = pass->history[0];
	pass->history[0] = address;
	pass->addresses_sent += pass->addresses_sent < HISTORY;
	pass->at_address = !pass->awaits_return_address;
	pass->awaits_return_address = false;
}

static uint64_t short_address(const struct pass *pass, const uint8_t *packet)
{
	unsigned thumb = *packet != ADDRESS_SHORT, shift = 2 - thumb;
	uint64_t bits = packet[1] & 0x7fU, mask = packet[1] & 0x80 ? 0x7fff : 0x7f;

	bits = (bits | (uint64_t)packet[2] << 7) & mask;
	return ((pass->history[0] >> shift & ~mask) | bits) << shift | thumb;
}

static uint64_t long_address(const struct pass *pass, const uint8_t *packet, unsigned a64_header,
			     size_t size)
{
	uint64_t bits = size == 4 ? load32(packet + 1) : load64(packet + 1);

	if (size == 4 && pass->context & CONTEXT_AARCH64)
		bits |= pass->history[0] & ~(uint64_t)UINT32_MAX;
	if (*packet != a64_header)
		return (bits & ~UINT64_C(0xff)) | (bits & 0x7f) << 1 | 1;
	return (bits & ~UINT64_C(0xffff)) | (bits & 0x7f00) << 1 | (bits & 0x7f) << 2;
}

static void take_address_from_history(struct pass *pass, const uint8_t *packet)
{
	unsigned index = *packet - ADDRESS_FROM_HISTORY;
	bool unknown = pass->uncopied && index >= pass->addresses_sent;

	take_address(pass, pass->history[index]);
	if (unknown) {
		copy(pass, packet, packet + 1);
		put_address(pass, ADDRESS_64);
	}
}

static void take_timestamp(struct pass *pass, const uint8_t *packet)
{
	size_t size = tcsi_etm4_read_timestamp(packet, &pass->time);

	if (!pass->uncopied || pass->time_sent)
		return;
	copy(pass, packet + 1, packet + size);
	for (unsigned shift = 0; shift < 56; shift += 7)
		put_number(pass, pass->time >> shift | 0x80, 1);
	put_number(pass, pass->time >> 56, 1);
	pass->time_sent = true;
}

static void take_trace_info(struct pass *pass, const uint8_t *packet, size_t size)
{
	memset(pass->history, 0, sizeof(pass->history));
	pass->addresses_sent = HISTORY;
	pass->time = 0;
	pass->trace_info = packet;
	pass->trace_info_size = size;
	pass->context &= CONTEXT_AARCH64;
	pass->at_address = false;
}

/* Whoever was running, a kept thread may be among what the unit has dropped. */
static void take_overflow(struct pass *pass, const uint8_t *packet)
{
	leave_thread(pass, packet);
	put_sync(pass);
	put(pass, packet, 2);
	pass->at_address = pass->awaits_return_address = false;
}

static void take_packet(struct pass *pass, const uint8_t *packet, size_t size)
{
	bool ends_exception = pass->awaits_return_address;

	switch (*packet) {
	case EXTENSION:
		if (packet[1] == OVERFLOW && pass->trace_info)
			take_overflow(pass, packet);
		else
			note_undecided(pass, packet);
		return;
	case TRACE_INFO:
		take_trace_info(pass, packet, size);
		return;
	case TIMESTAMP:
	case TIMESTAMP_WITH_CYCLES:
		take_timestamp(pass, packet);
		return;
	case TRACE_ON:
	case EXCEPTION:
		note_undecided(pass, packet);
		pass->at_address = false;
		pass->awaits_return_address = *packet == EXCEPTION;
		return;
	case CONTEXT:
		take_context(pass, packet, packet + 1);
		return;
	case ADDRESS_32_WITH_CONTEXT:
	case ADDRESS_32_WITH_CONTEXT + 1:
		take_address(pass, long_address(pass, packet, ADDRESS_32_WITH_CONTEXT, 4));
		take_context(pass, packet, packet + 5);
		return;
	case ADDRESS_64_WITH_CONTEXT:
	case ADDRESS_64_WITH_CONTEXT + 1:
		take_address(pass, long_address(pass, packet, ADDRESS_64_WITH_CONTEXT, 8));
		take_context(pass, packet, packet + 9);
		return;
	case ADDRESS_FROM_HISTORY:
	case ADDRESS_FROM_HISTORY + 1:
	case ADDRESS_FROM_HISTORY + 2:
		take_address_from_history(pass, packet);
		break;
	case ADDRESS_SHORT:
	case ADDRESS_SHORT + 1:
		take_address(pass, short_address(pass, packet));
		break;
	case ADDRESS_32:
	case ADDRESS_32 + 1:
		take_address(pass, long_address(pass, packet, ADDRESS_32, 4));
		break;
	case ADDRESS_64:
	case ADDRESS_64 + 1:
		take_address(pass, long_address(pass, packet, ADDRESS_64, 8));
		break;
	default:
		return;
	}
	if (ends_exception)
		pass->undecided = NOWHERE;
}

bool tcsi_filter_contexts(struct context_filter *filter, const byte_array *in, byte_array *out)
{
	const uint8_t *end = in->items + in->count, *next = tcsi_etm4_find_sync(in->items, end);
	struct pass pass = { .filter = filter, .out = out };

	out->count = 0;
	while (next < end) {
		size_t size;

		if (*next >= FIRST_ATOM) {
			while (*++next >= FIRST_ATOM)
				;
			pass.at_address = false;
			pass.undecided = NOWHERE;
			continue;
		}
		size = tcsi_etm4_packet_size(next, filter->vmid_size);
		if (!size || size > (size_t)(end - next)) {
			filter->lost = true;
			leave_thread(&pass, next);
			next = tcsi_etm4_find_sync(next + 1, end);
			continue;
		}
		take_packet(&pass, next, size);
		next += size;
		if (!pass.uncopied && pass.kept && pass.at_address && pass.trace_info)
			begin_copying(&pass, next);
	}
	leave_thread(&pass, end);
	return !pass.out_of_memory;
}
