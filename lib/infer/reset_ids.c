// SPDX-License-Identifier: BSD-3-Clause
/*
 * Before Linux 6.3, a reset through sysfs changes a unit's trace ID to CPU + 1, and perf goes on
 * describing it as 0x10 + 2 * CPU. The IDs in the frames show which units have been reset. From CPU
 * 15 on, a unit's new ID may be another's old one.
 */
#include "infer/reset_ids.h"

#include "infer/dump.h"

static unsigned described_id(const struct unit *unit)
{
	return (unsigned)config_trace_id(&unit->config);
}

static const struct unit *described_with(const struct buffer *buffer, unsigned id)
{
	for (size_t i = 0; i < buffer->units.count; i++)
		if (described_id(&buffer->units.items[i]) == id)
			return &buffer->units.items[i];
	return NULL;
}

/* A CPU on which nothing ran takes no ID from one that was in use. */
static bool may_take_reset_id(const struct buffer *buffer, const struct unit *unit)
{
	const struct unit *rival = described_with(buffer, (unsigned)unit->reset_id);

	return unit->reset_id && (unit->was_used || !rival || !rival->was_used);
}

static bool is_reset_id(const struct buffer *buffer, unsigned id)
{
	for (size_t i = 0; i < buffer->units.count; i++)
		if (buffer->units.items[i].reset_id == (int)id &&
		    may_take_reset_id(buffer, &buffer->units.items[i]))
			return true;
	return false;
}

/* A unit has one ID at a time, so trace that can only be under its old one rules out the new. */
static bool may_be_reset(const struct frame_index *index, const struct unit *unit)
{
	return index->bytes[unit->reset_id] && may_take_reset_id(index->buffer, unit) &&
	       (!index->bytes[described_id(unit)] ||
		is_reset_id(index->buffer, described_id(unit)));
}

static bool has_lost_trace(const struct buffer *buffer)
{
	for (size_t i = 0; i < buffer->fragments.count; i++)
		if (buffer->fragments.items[i].after_loss)
			return true;
	return tcsi_recording_begins_late(buffer->recording);
}

/* Whether the frames contradict the description of a unit that may be reset. */
static bool shows_reset(const struct frame_index *index, const struct unit *unit)
{
	const struct unit *rival = described_with(index->buffer, (unsigned)unit->reset_id);

	return !rival ||
	       (unit->was_used && !index->bytes[described_id(unit)] &&
		((rival->reset_id && !rival->was_used) || !has_lost_trace(index->buffer)));
}

/* A rival has a lower CPU, and so a lower new ID, whose owner has been settled by now. */
static void claim_id(const struct buffer *buffer, const struct unit *unit,
		     struct id_owner owners[TRACE_ID_COUNT], struct notes *notes)
{
	const struct unit *rival = described_with(buffer, (unsigned)unit->reset_id);
	const struct id_owner *moved = rival ? &owners[rival->reset_id] : NULL;
	struct id_owner *owner = &owners[unit->reset_id];

	owner->uncertain = owner->unit || (rival && (moved->unit != rival || moved->uncertain));
	owner->unit = unit;
	if (owner->uncertain)
		tcsi_warn(notes,
			  "%s: after a reset through sysfs, trace ID 0x%x may be that of two CPUs, "
			  "so its trace is credited to none; restart the board and record again",
			  buffer->name, (unsigned)unit->reset_id);
	else
		tcsi_note(notes,
			  "%s: the trace IDs are taken to be CPU + 1, as after a reset through "
			  "sysfs before Linux 6.3, and not those in the file's header",
			  buffer->name);
}

struct tcs_error *tcsi_find_reset_ids(struct frame_index *index,
				      struct id_owner owners[TRACE_ID_COUNT], struct notes *notes)
{
	const struct buffer *buffer = index->buffer;
	bool possible[TRACE_ID_COUNT] = { false }, shown = false;

	for (size_t i = 0; i < buffer->units.count; i++) {
		const struct unit *unit = &buffer->units.items[i];
		unsigned id = (unsigned)unit->reset_id;
		struct tcs_error *error;

		if (!may_be_reset(index, unit))
			continue;
		/* An STM has ID 1 in those kernels, and a damaged frame can have any. */
		error = tcsi_has_etm4_sync(index, id, &possible[id]);
		if (error)
			return error;
		shown |= possible[id] && shows_reset(index, unit);
	}
	for (size_t i = 0; shown && i < buffer->units.count; i++) {
		const struct unit *unit = &buffer->units.items[i];

		if (possible[unit->reset_id] && may_be_reset(index, unit))
			claim_id(buffer, unit, owners, notes);
	}
	return NULL;
}
