// SPDX-License-Identifier: BSD-3-Clause
#include "infer/dump.h"

#include <inttypes.h>

#include "infer/framing.h"
#include "infer/older_setups.h"
#include "protocol/packet.h"
#include "protocol/sync.h"

#define BLOCK_SIZE 4096
#define WORD 4
#define SHORTEST_FILL 32
/* A tight loop repeats its packets too, but not for this long without a sync. */
#define LONGEST_LOOP 16384
/* Trace memory comes in multiples of this. */
#define BUFFER_GRAIN 512
/* Trace IDs without a sync: so many come from noise, or fewer beside reserved ones. */
#define MANY_IDS 64
#define SEVERAL_IDS 4

struct dump {
	struct frame_index *index;
	const struct buffer *buffer;
	struct trace_config config;
	struct trace_layout layout;
	uint8_t fill_word[WORD];
	bool noise;
	bool any_protocol; /* it may be another than that of `config` */
};

/* Sets `fill` to where one word starts to repeat up to the end. */
static struct tcs_error *find_fill(struct dump *dump, uint64_t *fill)
{
	uint64_t size = dump->layout.size;
	uint8_t block[BLOCK_SIZE];

	for (*fill = size; *fill;) {
		size_t count = (size_t)MIN(*fill, sizeof(block));
		struct tcs_error *error = tcsi_layout_read(&dump->layout, dump->buffer->blob,
							   *fill - count, block, count);

		if (error)
			return error;
		for (; count; count--, --*fill) {
			uint8_t *expected = &dump->fill_word[(*fill - 1) % WORD];

			if (size - *fill < WORD)
				*expected = block[count - 1];
			else if (*expected != block[count - 1])
				return NULL;
		}
	}
	return NULL;
}

/* Without frames, zeros may end the last packet, and are then passed over as padding anyway. */
static bool may_be_packets(const struct dump *dump, uint64_t length)
{
	uint32_t word = dump->fill_word[0];
	uint8_t bytes[2 * ETM4_LONGEST_PACKET];
	struct etm4_parser parser;
	struct etm4_packet packet;

	for (size_t i = 0; i < sizeof(bytes); i++) {
		bytes[i] = dump->fill_word[i % WORD];
		word = word << 8 | bytes[i];
	}
	if (!word)
		return true;
	if (word == UINT32_MAX || length > LONGEST_LOOP)
		return false;
	if (!config_is_etm4(&dump->config))
		return true;
	for (size_t start = 0; start < WORD; start++) {
		size_t at = start;

		tcsi_etm4_parser_init(&parser, &dump->config);
		do
			tcsi_etm4_parse(&parser, bytes + at, sizeof(bytes) - at, &packet);
		while (!etm4_loses_sync(packet.kind) && (at += packet.size) < ETM4_LONGEST_PACKET);
		if (at >= ETM4_LONGEST_PACKET)
			return true;
	}
	return false;
}

static struct tcs_error *leave_out_fill(struct dump *dump)
{
	struct trace_layout *layout = &dump->layout;
	uint64_t fill;
	struct tcs_error *error = find_fill(dump, &fill);

	if (error || layout->size - fill < SHORTEST_FILL)
		return error;
	if (layout->framing != TCS_FRAMING_NONE)
		layout->fill = fill;
	else if (!may_be_packets(dump, layout->size - fill))
		layout->size = fill;
	return NULL;
}

struct syncs {
	bool at_start; /* only padding comes before the first */
	uint64_t first, last; /* 0 without any */
};

#define FIRST_SYNC_ONLY SIZE_MAX

/* Finds all those from a window on, or the first of all. */
static struct tcs_error *find_syncs(const struct dump *dump, unsigned id, size_t window,
				    struct syncs *syncs)
{
	struct stream *stream = tcsi_stream_new(dump->index, id);
	enum boundary boundary;
	bool clean = !dump->index->before_frames, all = window != FIRST_SYNC_ONLY;
	uint64_t skipped = 0;

	*syncs = (struct syncs){ 0 };
	if (!stream)
		return tcsi_error_memory();
	stream->window = all ? window : 0;
	while ((all || !syncs->last) && tcsi_stream_next_stretch(stream, &boundary)) {
		while ((all || !syncs->last) && tcsi_sync_find(stream, &dump->config, &skipped)) {
			syncs->last = stream_offset(stream, stream->next);
			if (!syncs->first) {
				syncs->first = syncs->last;
				syncs->at_start = clean && !skipped;
			}
		}
		clean = false;
	}
	return tcsi_stream_close(stream);
}

struct tcs_error *tcsi_has_etm4_sync(struct frame_index *index, unsigned id, bool *found)
{
	struct dump dump = { .index = index, .config.protocol = TCS_PROTOCOL_ETMV4 };
	struct syncs syncs;
	struct tcs_error *error = find_syncs(&dump, id, FIRST_SYNC_ONLY, &syncs);

	*found = syncs.last != 0;
	return error;
}

static struct tcs_error *rebuild(struct dump *dump)
{
	return tcsi_index_build(dump->index, dump->buffer, &dump->layout);
}

/* Goes back from the end, since reading all of each source would take as long as decoding it. */
static struct tcs_error *find_last_sync(struct dump *dump, const bool silent[TRACE_ID_COUNT])
{
	size_t window = dump->index->windows.count;
	struct tcs_error *error = NULL;
	uint64_t last = 0;

	for (size_t step = 2; !error && !last && window; step *= 2) {
		window -= MIN(window, step);
		for (unsigned id = 1; !error && id <= TRACE_ID_LAST; id++) {
			struct syncs syncs = { 0 };

			if (dump->index->bytes[id] && !silent[id])
				error = find_syncs(dump, id, window, &syncs);
			last = MAX(last, syncs.last);
		}
	}
	dump->layout.last_sync = MAX(dump->layout.last_sync, last);
	return error;
}

/* Noise spreads evenly over the trace IDs, the reserved ones too. */
static struct tcs_error *find_noise(struct dump *dump, bool at_end, bool *noise,
				    bool silent[TRACE_ID_COUNT])
{
	const struct frame_index *index = dump->index;
	unsigned count = 0, limit = index->damaged ? SEVERAL_IDS : MANY_IDS;
	struct tcs_error *error = NULL;

	for (unsigned id = 1; id <= TRACE_ID_LAST; id++)
		count += index->bytes[id] != 0;
	/* In noise, a port soon falls out of step for good, and so shows only a few. */
	if (at_end && index->ends_in_loss && index->lost > BUFFER_GRAIN)
		limit = 1;
	*noise = false;
	if (count < limit)
		return NULL;
	count = 0;
	for (unsigned id = 1; !error && id <= TRACE_ID_LAST; id++) {
		struct syncs syncs = { 0 };

		if (index->bytes[id])
			error = find_syncs(dump, id, FIRST_SYNC_ONLY, &syncs);
		silent[id] = index->bytes[id] && !syncs.last;
		count += silent[id];
	}
	*noise = count >= limit;
	return error ? error : find_last_sync(dump, silent);
}

static struct tcs_error *leave_out_noise(struct dump *dump, bool find_end, struct notes *notes)
{
	struct frame_index *index = dump->index;
	bool silent[TRACE_ID_COUNT] = { false }, noise;
	struct tcs_error *error = find_noise(dump, find_end, &noise, silent);
	uint64_t end = index->end, dropped = 0;

	if (!error && noise && find_end && dump->layout.last_sync) {
		error = rebuild(dump);
		dump->noise = index->end < end;
		if (!error)
			error = find_noise(dump, false, &noise, silent);
	}
	for (unsigned id = 1; !error && noise && id <= TRACE_ID_LAST; id++) {
		if (!silent[id])
			continue;
		dropped += index->bytes[id];
		index->bytes[id] = 0;
	}
	index->lost += dropped;
	index->damaged += dropped != 0;
	if (dropped)
		tcsi_warn(notes,
			  "%s: skipped %" PRIu64 " bytes in many trace IDs that never synchronise; "
			  "part of the dump is not trace",
			  dump->buffer->name, dropped);
	return error;
}

/* A trace unit begins with a sync, so the first byte of a buffer that has not wrapped is one. */
static struct tcs_error *starts_with_sync(const struct dump *dump, bool *starts)
{
	const struct frame_index *index = dump->index;
	unsigned framed = index->framing != TCS_FRAMING_NONE;
	struct tcs_error *error = NULL;

	*starts = false;
	for (unsigned id = framed; !error && id <= TRACE_ID_LAST; id++) {
		struct syncs syncs;

		if (!index->bytes[id] || (framed && id != index->first_id))
			continue;
		error = find_syncs(dump, id, FIRST_SYNC_ONLY, &syncs);
		*starts = syncs.at_start;
	}
	return error;
}

static struct tcs_error *index_as_given(struct dump *dump, const struct dump_settings *settings,
					bool find_end)
{
	struct tcs_error *error = tcsi_framing_detect(
		dump->buffer,
		(struct framing_request){ &dump->config, dump->any_protocol,
					  settings->has_frame_offset,
					  !settings->has_write_pointer && !dump->buffer->growing },
		&dump->layout);

	/* From here on only syncs are sought, which are the same in all three. */
	if (dump->layout.has_short_syncs && config_is_etm4(&dump->config))
		dump->config.protocol = TCS_PROTOCOL_ETMV3;
	if (!error && find_end)
		error = leave_out_fill(dump);
	return error ? error : rebuild(dump);
}

/* What follows the write pointer is the oldest trace if the buffer has wrapped, or else stale. */
static struct tcs_error *index_circular(struct dump *dump, const struct dump_settings *settings,
					bool *wrapped)
{
	struct trace_layout given = dump->layout;
	struct tcs_error *error = NULL;
	bool starts = false;

	if (!settings->trace_size && settings->write_pointer) {
		dump->layout.size = settings->write_pointer;
		error = index_as_given(dump, settings, false);
		if (!error)
			error = starts_with_sync(dump, &starts);
	}
	*wrapped = !starts;
	if (error || starts)
		return error;
	dump->layout = given;
	dump->layout.rotation = settings->write_pointer;
	return index_as_given(dump, settings, false);
}

/* Linux marks a buffer that it has put in order. */
static struct tcs_error *doubt_order(const struct dump *dump)
{
	struct frame_index *index = dump->index;
	uint64_t size = dump->buffer->blob->size;
	bool starts = true;
	struct tcs_error *error = NULL;

	if (size % BUFFER_GRAIN == 0 && !index->layout.saved_as && !index->slips &&
	    index->end == size && index->windows.count &&
	    index->windows.items[0].boundary != BOUNDARY_LOSS &&
	    (index->framing == TCS_FRAMING_NONE || index->framing == TCS_FRAMING_FRAMES))
		error = starts_with_sync(dump, &starts);
	index->order = starts ? ORDER_KNOWN : ORDER_UNKNOWN;
	return error;
}

static void report_end(const struct dump *dump, bool unwrapped, struct inferred *inferred,
		       struct notes *notes)
{
	uint64_t end = dump->index->end, rest = dump->buffer->blob->size - end;

	if (rest <= (dump->layout.saved_as == SAVED_HALF_A_BYTE_LATE) || !end)
		return;
	if (unwrapped)
		tcsi_note(&inferred->phrases,
			  "a buffer that has not wrapped, with %" PRIu64 " stale byte%s", rest,
			  plural(rest));
	else
		tcsi_note(&inferred->phrases, "%" PRIu64 " byte%s of %s after the trace", rest,
			  plural(rest), dump->noise ? "stale memory" : "fill");
	tcsi_note(&inferred->options, "--trace-size=%" PRIu64, end);
	/* The padding of a flush shows the end exactly. */
	if (dump->noise && dump->index->unflushed)
		tcsi_warn(notes,
			  "%s: what follows offset %" PRIu64 " is not trace, and the last frames "
			  "before it may not be; give --write-pointer to be sure of the end",
			  dump->buffer->name, end);
}

static struct tcs_error *index_raw(struct dump *dump, const struct dump_settings *settings,
				   struct inferred *inferred, struct notes *notes)
{
	const struct blob *blob = dump->buffer->blob;
	bool find_end = !settings->trace_size && !settings->has_write_pointer &&
			!dump->buffer->growing,
	     wrapped = true;
	struct tcs_error *error;
	struct trace_layout given;

	if (settings->write_pointer > blob->size || settings->trace_size > blob->size)
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "%s: the %s is beyond its %" PRIu64
				  " bytes; count bytes from the start of the dump",
				  blob->name,
				  settings->trace_size > blob->size ? "trace size"
								    : "write pointer",
				  blob->size);
	if (settings->has_frame_offset && dump->layout.framing == TCS_FRAMING_AUTO)
		dump->layout.framing = TCS_FRAMING_FRAMES;
	dump->layout.checks_ids = true;
	dump->layout.frame_offset = settings->frame_offset;
	dump->layout.size = settings->trace_size ? settings->trace_size : blob->size;
	given = dump->layout;
	if (dump->buffer->text_form)
		tcsi_note(&inferred->phrases, "%s", dump->buffer->text_form);
	error = settings->has_write_pointer ? index_circular(dump, settings, &wrapped)
					    : index_as_given(dump, settings, find_end);
	if (!error && !dump->buffer->growing)
		error = leave_out_noise(dump, find_end, notes);
	if (!error && find_end)
		error = doubt_order(dump);
	if (error)
		return error;
	dump->index->unflushed = find_end && ends_unflushed(dump->index);
	if (dump->layout.has_slipped)
		tcsi_warn(
			notes,
			"%s: its first frames begin at byte 0 and the rest do not, so bytes were "
			"dropped or "
			"added early on, and the trace before that is lost; read the buffer again",
			dump->buffer->name);
	tcsi_framing_report(&given, &dump->layout, inferred);
	if (!settings->trace_size && !dump->buffer->growing)
		report_end(dump, !wrapped, inferred, notes);
	return NULL;
}

struct tcs_error *tcsi_dump_index(struct frame_index *index, const struct tcs_capture *capture,
				  const struct buffer *buffer, uint64_t seam,
				  struct inferred *inferred, struct notes *notes)
{
	struct dump_settings with_seam = capture->dump;
	const struct dump_settings *settings = seam ? &with_seam : &capture->dump;
	struct dump dump = { index, buffer, capture->raw_unit.config, LAYOUT_WHOLE,
			     .any_protocol = buffer->raw && tcsi_protocol_is_open(capture) };
	struct tcs_error *error = NULL;

	tcsi_config_override(&dump.config, &capture->overrides);
	dump.layout.framing =
		capture->framing != TCS_FRAMING_AUTO ? capture->framing : buffer->framing;
	dump.layout.window_size = settings->window_size;
	if (seam) {
		with_seam.has_write_pointer = true;
		with_seam.write_pointer = seam;
		tcsi_note(&inferred->phrases, "a circular buffer whose oldest byte is %" PRIu64,
			  seam);
		tcsi_note(&inferred->options, "--write-pointer=%" PRIu64, seam);
	}
	if (buffer->raw)
		return index_raw(&dump, settings, inferred, notes);
	if (settings->has_write_pointer || settings->has_frame_offset || settings->trace_size)
		tcsi_warn(notes,
			  "%s: --write-pointer, --trace-size and --frame-offset are for raw dumps, "
			  "and were ignored",
			  buffer->name);
	if (dump.layout.framing == TCS_FRAMING_AUTO) {
		error = tcsi_framing_detect(
			buffer, (struct framing_request){ &dump.config, .offset_given = true },
			&dump.layout);
		tcsi_framing_report(&LAYOUT_WHOLE, &dump.layout, inferred);
	}
	if (!error)
		error = rebuild(&dump);
	index->unflushed = !buffer->recording && ends_unflushed(index);
	return error;
}
