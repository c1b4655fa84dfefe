// SPDX-License-Identifier: BSD-3-Clause
#include "infer/sources.h"

#include <inttypes.h>
#include <stdlib.h>

#include "infer/dump.h"
#include "infer/registers.h"
#include "infer/reset_ids.h"

/* Loads and stores as elements, and conditional instruction trace: OpenCSD decodes neither. */
#define TRCCONFIGR_UNSUPPORTED 0x706

struct search {
	struct source_list *source_list;
	const struct tcs_capture *capture;
	const struct table *seams;
	const struct selection *selection;
	struct notes *notes;
	unsigned threads;
};

static struct tcs_error *add_source(struct search *search, const struct frame_index *index,
				    unsigned stream_id, const struct unit *unit, int cpu)
{
	struct source found = {
		.public = { index->buffer->name, (int)stream_id, cpu,
			    .bytes = index->bytes[stream_id] },
		.index = index,
		.stream_id = stream_id,
		.config = unit->config,
		.memory = &unit->memory,
		.core = index->buffer->recording
				? tcsi_recording_hints(index->buffer->recording)->cpu
				: unit->core,
	};

	if (unit->reset_id && unit->reset_id == (int)stream_id)
		register_set(&found.config.registers, REG_TRCTRACEIDR, stream_id);
	tcsi_config_override(&found.config, &search->capture->overrides);
	found.public.protocol = found.config.protocol;
	found.clock_hz =
		search->capture->clock_hz ? search->capture->clock_hz : index->buffer->clock_hz;
	if (index->framing == TCS_FRAMING_NONE)
		found.public.id = config_trace_id(&found.config);
	if (!tcsi_selects(search->selection, TCS_SELECT_ID, found.public.id) ||
	    !tcsi_selects(search->selection, TCS_SELECT_CPU, found.public.cpu)) {
		search->source_list->unselected++;
		return NULL;
	}
	if (config_is_etm4(&found.config) &&
	    (found.config.registers.value[REG_TRCCONFIGR] & TRCCONFIGR_UNSUPPORTED))
		return tcsi_error(
			TCS_ERROR_UNSUPPORTED,
			"%s: trace ID 0x%x was set to trace data or conditional instructions "
			"(TRCCONFIGR), which OpenCSD cannot decode; capture again without",
			found.public.buffer, (unsigned)found.public.id);
	return tcsi_source_list_add(search->source_list, &found) ? NULL : tcsi_error_memory();
}

static bool claims(const struct unit *unit, const struct frame_index *index, unsigned id)
{
	return index->framing == TCS_FRAMING_NONE || config_trace_id(&unit->config) == (int)id;
}

/* The first unit that may have written an ID's bytes, or NULL. */
static const struct unit *find_unit(const struct frame_index *index, unsigned id)
{
	for (size_t i = 0; i < index->buffer->units.count; i++)
		if (claims(&index->buffer->units.items[i], index, id))
			return &index->buffer->units.items[i];
	return NULL;
}

static bool decode_alike(const struct unit *a, const struct unit *b)
{
	for (enum trace_register which = 0; which < REG_COUNT; which++)
		if (which != REG_TRCTRACEIDR && which != REG_ETMTRACEIDR &&
		    a->config.registers.value[which] != b->config.registers.value[which])
			return false;
	return a->config.protocol == b->config.protocol && a->config.profile == b->config.profile;
}

/* Several units may claim the same bytes. Which wrote them matters only if they differ. */
static struct tcs_error *add_claimed(struct search *search, const struct frame_index *index,
				     unsigned id, const struct unit *first)
{
	const struct buffer *buffer = index->buffer;
	bool by_cpu = search->selection->values[TCS_SELECT_CPU].count;
	bool shared = false, matters = false;
	bool wanted = tcsi_selects(search->selection, TCS_SELECT_CPU, first->cpu);
	size_t sources = search->source_list->sources.count;
	int cpu = first->cpu;
	struct tcs_error *error;

	for (const struct unit *other = first + 1;
	     other < buffer->units.items + buffer->units.count; other++) {
		bool other_wanted = tcsi_selects(search->selection, TCS_SELECT_CPU, other->cpu);

		if (!claims(other, index, id))
			continue;
		shared = true;
		matters |= wanted != other_wanted || !decode_alike(first, other);
		if (other->cpu != first->cpu && !by_cpu)
			cpu = -1;
		else if (other_wanted && !tcsi_selects(search->selection, TCS_SELECT_CPU, cpu))
			cpu = other->cpu;
	}
	/* Each core has the dumps of all, with its own on top. */
	matters |= shared && tcsi_placements_overlap(&first->memory);
	error = add_source(search, index, id, first, cpu);
	if (error || !matters || search->source_list->sources.count == sources)
		return error;
	search->source_list->misreadings++;
	tcsi_warn(search->notes,
		  "%s: several trace units claim the same bytes, and differ in their registers, "
		  "memory or selected CPU; using the first, so leave only the right one in "
		  "[source_buffers]",
		  buffer->name);
	return NULL;
}

/* STM and ITM have trace IDs that a snapshot need not give, but no sync of ETMv4's. */
static struct tcs_error *drop_source(struct search *search, struct frame_index *index, unsigned id)
{
	const struct buffer *buffer = index->buffer;
	bool traces_code = !buffer->has_other_sources;
	struct tcs_error *error = traces_code ? NULL : tcsi_has_etm4_sync(index, id, &traces_code);

	if (error || !traces_code ||
	    (id != TRACE_ID_NONE && !tcsi_selects(search->selection, TCS_SELECT_ID, id)))
		return error;
	search->source_list->dropped++;
	tcsi_warn(search->notes,
		  "%s: skipped %" PRIu64 " byte%s of trace ID 0x%x, which no trace unit of the "
		  "capture has; %s",
		  buffer->name, index->bytes[id], plural(index->bytes[id]), id,
		  buffer->recording ? "the file is damaged, or another session traced into its sink"
				    : "check the units' trace IDs and [source_buffers], or decode "
				      "the buffer's file as a raw dump");
	return NULL;
}

/* A changed byte of trace can read as a trace ID, and takes the bytes after it with it. */
static void check_stray_ids(struct search *search, const struct frame_index *index)
{
	const struct buffer *buffer = index->buffer;

	for (unsigned id = 1; id < TRACE_ID_COUNT; id++) {
		bool stray = trace_id_is_reserved(id) ||
			     (id <= TRACE_ID_LAST && !index->bytes[id] &&
			      !buffer->has_other_sources && !find_unit(index, id));

		if (!index->named[id] || !stray)
			continue;
		search->source_list->misreadings++;
		tcsi_warn(search->notes,
			  "%s: a frame has the trace ID 0x%x, which no source can have sent, so "
			  "the trace is damaged; copy or capture it again",
			  buffer->blob->name, id);
		return;
	}
}

static bool is_new_id(const struct frame_index *index, unsigned id)
{
	return index->bytes[id] && !index->met[id] && (id || index->framing == TCS_FRAMING_NONE);
}

static struct tcs_error *add_new_ids(struct search *search, struct frame_index *index)
{
	struct id_owner owners[TRACE_ID_COUNT] = { 0 };
	struct tcs_error *error = tcsi_find_reset_ids(index, owners, search->notes);

	for (unsigned id = 0; !error && id <= TRACE_ID_LAST; id++) {
		const struct unit *raw = &search->capture->raw_unit, *unit;

		if (!is_new_id(index, id))
			continue;
		index->met[id] = true;
		unit = find_unit(index, id);
		if (index->buffer->raw)
			error = add_source(search, index, id, raw, raw->cpu);
		else if (owners[id].unit)
			error = add_source(search, index, id, owners[id].unit,
					   owners[id].uncertain ? -1 : owners[id].unit->cpu);
		else if (unit)
			error = add_claimed(search, index, id, unit);
		else
			error = drop_source(search, index, id);
	}
	return error;
}

static struct tcs_error *add_buffer(struct search *search, const struct buffer *buffer)
{
	const struct ring_seam *seam = tcsi_table_find(search->seams, &buffer);
	struct frame_index *index = ARRAY_ADD_NEW(&search->source_list->indexes);
	struct tcs_error *error;

	if (!index)
		return tcsi_error_memory();
	index->threads = search->threads;
	if (!buffer->raw && search->capture->core_given)
		tcsi_note(search->notes, "--core is for raw dumps: the capture's own registers "
					 "are used, and --reg overrides them");
	error = tcsi_dump_index(index, search->capture, buffer, seam ? seam->offset : 0,
				&search->source_list->inferred, search->notes);
	search->source_list->misreadings += index->layout.has_slipped;
	if (!error)
		error = add_new_ids(search, index);
	if (!error && buffer->units.count && !buffer->growing)
		check_stray_ids(search, index);
	return error;
}

static struct tcs_error *add_new_buffers(struct search *search)
{
	struct source_list *list = search->source_list;
	struct tcs_error *error = NULL;

	while (!error && list->buffer_count < search->capture->buffers.count) {
		const struct buffer *buffer = search->capture->buffers.items[list->buffer_count++];

		if (tcsi_selects_buffer(search->selection, buffer->name))
			error = add_buffer(search, buffer);
		else
			list->unselected++;
	}
	return error;
}

struct tcs_error *tcsi_sources_find(struct source_list *source_list,
				    const struct tcs_capture *capture, const struct table *seams,
				    const struct selection *selection, unsigned threads,
				    struct notes *notes)
{
	struct tcs_error *error = add_new_buffers(
		&(struct search){ source_list, capture, seams, selection, notes, threads });

	return error ? error : tcsi_registers_from_packets(source_list, capture);
}

struct tcs_error *tcsi_sources_find_more(struct source_list *source_list,
					 const struct tcs_capture *capture,
					 const struct selection *selection, struct notes *notes)
{
	struct search search = { source_list, capture, &NO_SEAMS, selection, notes, 1 };
	struct tcs_error *error = NULL;

	for (size_t i = 0; !error && i < source_list->indexes.count; i++) {
		struct frame_index *index = source_list->indexes.items[i];
		unsigned id = 0;

		while (id <= TRACE_ID_LAST && !is_new_id(index, id))
			id++;
		if (id <= TRACE_ID_LAST)
			error = add_new_ids(&search, index);
		if (!error && index->buffer->units.count && !index->buffer->growing)
			check_stray_ids(&search, index);
	}
	return error ? error : add_new_buffers(&search);
}
