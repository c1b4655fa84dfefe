// SPDX-License-Identifier: BSD-3-Clause
#include "decode/survey.h"

#include <inttypes.h>
#include <stdlib.h>

#include "decode/infer/dump.h"
#include "decode/infer/registers.h"
#include "decode/reset_ids.h"

/* Loads and stores as elements, and conditional instruction trace: OpenCSD decodes neither. */
#define TRCCONFIGR_UNSUPPORTED 0x706

struct surveyor {
	struct survey *survey;
	const struct tcs_capture *capture;
	const struct table *seams;
	const struct selection *selection;
	struct notes *notes;
};

bool tcsi_survey_add(struct survey *survey, const struct source *source)
{
	struct source *copy = malloc(sizeof(*copy));

	if (!copy || !ARRAY_PUSH(&survey->sources, copy)) {
		free(copy);
		return false;
	}
	*copy = *source;
	copy->guests = (struct table){ 0 };
	copy->public.index = survey->sources.count - 1;
	return true;
}

static struct tcs_error *add_source(struct surveyor *surveyor, const struct frame_index *index,
				    unsigned stream_id, struct id_owner owner)
{
	const struct unit *unit = owner.unit;
	struct source found = {
		.public = { index->buffer->name, (int)stream_id, owner.uncertain ? -1 : unit->cpu,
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
	tcsi_config_override(&found.config, &surveyor->capture->overrides);
	found.public.protocol = found.config.protocol;
	found.clock_hz =
		surveyor->capture->clock_hz ? surveyor->capture->clock_hz : index->buffer->clock_hz;
	if (index->framing == TCS_FRAMING_NONE)
		found.public.id = config_trace_id(&found.config);
	if (!tcsi_selects(surveyor->selection, TCS_SELECT_ID, found.public.id) ||
	    !tcsi_selects(surveyor->selection, TCS_SELECT_CPU, found.public.cpu)) {
		surveyor->survey->unselected++;
		return NULL;
	}
	if (config_is_etm4(&found.config) &&
	    (found.config.registers.value[REG_TRCCONFIGR] & TRCCONFIGR_UNSUPPORTED))
		return tcsi_error(
			TCS_ERROR_UNSUPPORTED,
			"%s: trace ID 0x%x was set to trace data or conditional instructions "
			"(TRCCONFIGR), which OpenCSD cannot decode; capture again without",
			found.public.buffer, (unsigned)found.public.id);
	return tcsi_survey_add(surveyor->survey, &found) ? NULL : tcsi_error_memory();
}

/* The unit that wrote an ID's bytes, or NULL. */
static const struct unit *find_unit(struct surveyor *surveyor, const struct frame_index *index,
				    unsigned id)
{
	const struct buffer *buffer = index->buffer;
	const struct unit *found = NULL;

	for (size_t i = 0; i < buffer->units.count; i++) {
		const struct unit *unit = &buffer->units.items[i];

		if (index->framing != TCS_FRAMING_NONE && config_trace_id(&unit->config) != (int)id)
			continue;
		if (found)
			tcsi_warn(surveyor->notes,
				  "%s: several trace units claim the same bytes; using the "
				  "registers of the first",
				  buffer->name);
		else
			found = unit;
	}
	return found;
}

/* STM and ITM have trace IDs that a snapshot need not give, but no sync of ETMv4's. */
static struct tcs_error *drop_source(struct surveyor *surveyor, struct frame_index *index,
				     unsigned id)
{
	const struct buffer *buffer = index->buffer;
	bool traces_code = !buffer->has_other_sources;
	struct tcs_error *error = traces_code ? NULL : tcsi_has_etm4_sync(index, id, &traces_code);

	if (error || !traces_code ||
	    (id != TRACE_ID_NONE && !tcsi_selects(surveyor->selection, TCS_SELECT_ID, id)))
		return error;
	surveyor->survey->dropped++;
	tcsi_warn(surveyor->notes,
		  "%s: skipped %" PRIu64 " byte%s of trace ID 0x%x, which no trace unit of the "
		  "capture has; %s",
		  buffer->name, index->bytes[id], plural(index->bytes[id]), id,
		  buffer->recording ? "the file is damaged, or another session traced into its sink"
				    : "check the units' trace IDs and [source_buffers], or decode "
				      "the buffer's file as a raw dump");
	return NULL;
}

static struct tcs_error *add_buffer(struct surveyor *surveyor, const struct buffer *buffer)
{
	const struct ring_seam *seam = tcsi_table_find(surveyor->seams, &buffer);
	struct frame_index *index = calloc(1, sizeof(*index));
	struct id_owner owners[TRACE_ID_COUNT] = { 0 };
	struct tcs_error *error;

	if (!index || !ARRAY_PUSH(&surveyor->survey->indexes, index)) {
		free(index);
		return tcsi_error_memory();
	}
	if (!buffer->raw && surveyor->capture->core_given)
		tcsi_note(surveyor->notes, "--core is for raw dumps: the capture's own registers "
					   "are used, and --reg overrides them");
	error = tcsi_dump_index(index, surveyor->capture, buffer, seam ? seam->offset : 0,
				&surveyor->survey->inferred, surveyor->notes);
	if (!error)
		error = tcsi_find_reset_ids(index, owners, surveyor->notes);
	for (unsigned id = index->framing != TCS_FRAMING_NONE; !error && id <= TRACE_ID_LAST;
	     id++) {
		if (index->bytes[id] && !owners[id].unit)
			owners[id].unit = buffer->raw ? &surveyor->capture->raw_unit
						      : find_unit(surveyor, index, id);
		if (owners[id].unit)
			error = add_source(surveyor, index, id, owners[id]);
		else if (index->bytes[id])
			error = drop_source(surveyor, index, id);
	}
	return error;
}

struct tcs_error *tcsi_survey_take(struct survey *survey, const struct tcs_capture *capture,
				   const struct table *seams, const struct selection *selection,
				   struct notes *notes)
{
	struct surveyor surveyor = { survey, capture, seams, selection, notes };
	struct tcs_error *error = NULL;

	for (size_t i = 0; !error && i < capture->buffers.count; i++) {
		if (tcsi_selects_buffer(selection, capture->buffers.items[i]->name))
			error = add_buffer(&surveyor, capture->buffers.items[i]);
		else
			survey->unselected++;
	}
	return error ? error : tcsi_registers_from_packets(survey, capture, notes);
}

void tcsi_survey_clear(struct survey *survey)
{
	for (size_t i = 0; i < survey->indexes.count; i++) {
		tcsi_index_free(survey->indexes.items[i]);
		free(survey->indexes.items[i]);
	}
	for (size_t i = 0; i < survey->sources.count; i++) {
		tcsi_table_clear(&survey->sources.items[i]->guests);
		free(survey->sources.items[i]);
	}
	tcsi_inferred_clear(&survey->inferred);
	free(survey->indexes.items);
	free(survey->sources.items);
	*survey = (struct survey){ 0 };
}
