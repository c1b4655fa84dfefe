// SPDX-License-Identifier: BSD-3-Clause
/* Takes records out of the rings, and follows what they say of CPUs and sinks. */
#include <stdlib.h>
#include <string.h>

#include "record/perf/events.h"

#define HEAD_READS 4
#define TRBE_PADDING 0x70
#define USUAL_RECORD_SIZE 512 /* at most */
#define RUN_START_SIZE 256 /* enough for its first context packet */

/* A 32-bit kernel's positions wrap. No ring is so large that this is ambiguous. */
static uint64_t widen(uint64_t position, uint64_t near)
{
	return near + (uint64_t)(int64_t)(int32_t)(uint32_t)(position - near);
}

static bool follow(uint64_t *known, const uint64_t *head)
{
	uint64_t old = *known;

	*known = widen(__atomic_load_n(head, __ATOMIC_ACQUIRE), old);
	return *known != old;
}

/* Heads that all stood still for a moment show no effect without its cause on another CPU. */
static void read_heads(struct events *events)
{
	bool moved = true;

	for (int pass = 0; moved && pass < HEAD_READS; pass++) {
		moved = false;
		for (size_t i = 0; i < events->rings.count; i++) {
			struct ring *ring = &events->rings.items[i];

			/* In this order, because a run's record comes before its head moves. */
			follow(&ring->aux_head, &ring->page->aux_head);
			moved |= follow(&ring->data_head, &ring->page->data_head);
		}
	}
}

static void copy_from_ring(const uint8_t *ring, size_t ring_size, uint64_t position, void *bytes,
			   size_t size)
{
	size_t at = (size_t)position & (ring_size - 1), first = MIN(size, ring_size - at);

	memcpy(bytes, ring + at, first);
	memcpy((uint8_t *)bytes + first, ring, size - first);
}

static void copy_out(const struct events *events, const struct ring *ring, void *bytes, size_t size)
{
	copy_from_ring(ring->data, events->data_size, ring->data_tail, bytes, size);
}

static struct record *new_record(struct ring *ring, size_t size)
{
	struct record *record = malloc(sizeof(*record) + size);

	if (record)
		*record = (struct record){ .ring = ring };
	return record;
}

static bool append(struct events *events, record_list *records, struct record *record)
{
	struct trailer *trailer = record_trailer(record);

	trailer->id = EVENT_ID;
	record->time = trailer->time;
	record->serial = events->serial++;
	events->newest_time = MAX(events->newest_time, record->time);
	if (ARRAY_PUSH(records, record))
		return true;
	free(record);
	return false;
}

/* An AUX record that the kernel did not send, for the bytes after the last run. */
static bool add_run(struct events *events, struct ring *ring, record_list *records, uint64_t size,
		    uint64_t flags, uint64_t time)
{
	struct record *record = new_record(ring, sizeof(struct aux_record));

	if (!record)
		return false;
	*(struct aux_record *)(void *)record->bytes = (struct aux_record){
		.header = { RECORD_AUX, 0, sizeof(struct aux_record) },
		.offset = ring->described,
		.size = size,
		.flags = flags,
		.trailer = { -1, -1, time, (uint32_t)ring->cpu->number, 0, 0 },
	};
	ring->described += size;
	return append(events, records, record);
}

/* A TRBE pads between runs. In a ring that is overwritten, it leaves the old bytes there. */
static bool is_padding(const struct events *events, const struct ring *ring, uint64_t end)
{
	uint64_t at = ring->described;

	if (ring->device->kind != DEVICE_TRBE)
		return false;
	while (at < end && ring->aux[(size_t)at & (events->aux_size - 1)] == TRBE_PADDING)
		at++;
	return at == end || recorder_has(events->recorder, TCS_RECORD_FLIGHT);
}

/* Trace up to `end` that has no record lost it to a full ring. */
static bool describe_up_to(struct events *events, struct ring *ring, record_list *records,
			   uint64_t end, uint64_t time)
{
	if (end <= ring->described || is_padding(events, ring, end))
		return true;
	events->needs_enable = true;
	return add_run(events, ring, records, end - ring->described,
		       AUX_PARTIAL | (ring->device->kind == DEVICE_TRBE ? AUX_FORMAT_RAW : 0),
		       time);
}

static bool take_run(struct events *events, struct ring *ring, record_list *records,
		     struct aux_record *run)
{
	run->offset = widen(run->offset, ring->described);
	if (run->flags & AUX_OVERWRITE)
		run->offset -= MIN(run->size, run->offset);
	run->flags &= ~(uint64_t)AUX_OVERWRITE;
	if (!describe_up_to(events, ring, records, run->offset, run->trailer.time))
		return false;
	ring->described = MAX(ring->described, run->offset + run->size);
	return true;
}

/* Tasks with a higher priority can take a CPU from the thread that restarts its trace. */
static void follow_restart(struct events *events, struct ring *ring,
			   const struct record_header *header)
{
	bool is_switch = header->type == RECORD_SWITCH || header->type == RECORD_SWITCH_CPU_WIDE;

	if (!ring->restarting || ring->data_tail < widen(ring->head_at_stop, ring->data_tail))
		return;
	ring->restarting = header->type != RECORD_ITRACE_START;
	events->ran_untraced |=
		header->type == RECORD_LOST || (is_switch && !(header->misc & MISC_SWITCH_OUT));
}

static bool read_ring(struct events *events, struct ring *ring, record_list *records)
{
	if (ring->data_tail < ring->data_head)
		ring->was_full =
			ring->data_head - ring->data_tail > events->data_size - USUAL_RECORD_SIZE;
	while (ring->data_tail < ring->data_head) {
		struct record_header header;
		struct record *record;

		copy_out(events, ring, &header, sizeof(header));
		if (header.size < sizeof(header) + sizeof(struct trailer) || header.size % 8 ||
		    header.size > MIN(ring->data_head - ring->data_tail, events->data_size)) {
			events->lost_records++;
			ring->data_tail = ring->data_head;
			break;
		}
		record = new_record(ring, header.size);
		if (!record)
			return false;
		copy_out(events, ring, record->bytes, header.size);
		follow_restart(events, ring, &header);
		ring->data_tail += header.size;
		/* It would name whichever task was running when the event was enabled. */
		if (header.type == RECORD_ITRACE_START && events->filters_tasks) {
			free(record);
			continue;
		}
		if (record_run(record) && !take_run(events, ring, records, record_run(record))) {
			free(record);
			return false;
		}
		if (!append(events, records, record))
			return false;
	}
	__atomic_store_n(&ring->page->data_tail, ring->data_tail, __ATOMIC_SEQ_CST);
	return true;
}

static void note_run(struct events *events, struct ring *ring, struct aux_record *run)
{
	const struct board_device *device = ring->device;
	struct sink_state *sink = ring->sink;

	/* The driver does not say when it finds no contiguous memory as large as the ring. */
	if (device->kind == DEVICE_ETR && run->size && run->size == device->buffer_size &&
	    run->size < events->aux_size &&
	    (run->flags & AUX_TRUNCATED || recorder_has(events->recorder, TCS_RECORD_FLIGHT)))
		events->short_etr = device;
	if (run->size) {
		if (sink->interrupted && sink->has_run)
			run->flags |= AUX_PARTIAL;
		*sink = (struct sink_state){ .has_run = true, .emptied = true };
	}
	if (!(run->flags & AUX_TRUNCATED))
		return;
	/* The kernel turns the event off, so what comes next is lost too. */
	events->needs_enable = true;
	events->failed_starts += !run->size;
	events->overflowed_with_others |= run->size && events->filters_tasks;
	sink->interrupted = device->kind != DEVICE_TRBE;
}

static void note_record(struct events *events, struct record *record)
{
	const struct record_header *header = record_header(record);
	struct ring *ring = record->ring;
	enum cpu_use use = ring->use;

	switch (header->type) {
	case RECORD_AUX:
		note_run(events, ring, record_run(record));
		break;
	case RECORD_HW_ID:
		memcpy(&ring->hw_id, header, MIN(header->size, sizeof(ring->hw_id)));
		break;
	case RECORD_LOST:
		events->lost_records += ((const struct lost_record *)header)->count;
		events->needs_enable = true;
		use = CPU_UNKNOWN;
		if (ring->sink)
			ring->sink->interrupted = true;
		break;
	case RECORD_SWITCH:
		use = header->misc & MISC_SWITCH_OUT ? CPU_IDLE : CPU_BUSY;
		events->switch_ins += use == CPU_BUSY;
		break;
	case RECORD_COMM:
		use = CPU_BUSY;
		break;
	case RECORD_EXIT:
		use = CPU_IDLE;
		break;
	}
	if (!traces_cpus(events))
		ring->use = use;
}

/* Empties a run that only repeats the one before it. */
static void watch_run(struct events *events, struct ring *ring, struct aux_record *run)
{
	size_t size = tcsi_run_tail_size(run->size);
	struct run_sample sample = { .size = run->size };

	copy_from_ring(ring->aux, events->aux_size, run->offset, sample.first_frame, FRAME_SIZE);
	copy_from_ring(ring->aux, events->aux_size, run->offset + run->size - size, sample.tail,
		       size);
	if (tcsi_sink_take_run(ring->watch, &ring->user, &sample, run->flags & AUX_TRUNCATED) !=
	    RUN_REPEATS)
		return;
	events->needs_enable |= run->flags & AUX_TRUNCATED;
	events->collisions++;
	run->size = 0;
	run->flags = AUX_COLLISION;
}

/* False if the CPUs have collided at their sink. */
static bool watch_sink(struct events *events, struct record *record)
{
	const struct record_header *header = record_header(record);
	enum sink_event event = SINK_TASK_SEEN;
	struct ring *ring = record->ring;

	if (!ring->watch || traces_cpus(events) || header->type == RECORD_HW_ID ||
	    header->type == RECORD_LOST)
		return true;
	if (header->type == RECORD_AUX) {
		watch_run(events, ring, record_run(record));
		return true;
	}
	if (header->type == RECORD_ITRACE_START)
		event = SINK_START;
	else if (header->type == RECORD_SWITCH)
		event = header->misc & MISC_SWITCH_OUT ? SINK_SWITCH_OUT : SINK_SWITCH_IN;
	else if (header->type == RECORD_EXIT)
		event = SINK_SWITCH_OUT;
	return !tcsi_sink_follow(ring->watch, &ring->user, event);
}

static bool add_collision(struct events *events, struct ring *ring, record_list *records,
			  uint64_t time)
{
	events->collisions++;
	return add_run(events, ring, records, 0, AUX_COLLISION, time);
}

/* The driver leaves them out whenever it enables a unit for a task in a PID namespace. */
static bool look_for_thread_ids(struct events *events, struct record *record)
{
	const struct aux_record *run = record_run(record);
	struct ring *ring = record->ring;
	uint8_t start[RUN_START_SIZE];
	size_t size = (size_t)MIN(run->size, sizeof(start));

	if (events->targets.filter.saw_no_thread || ring->cpu->protocol < UNIT_ETM4)
		return true;
	copy_from_ring(ring->aux, events->aux_size, run->offset, start, size);
	return tcsi_targets_inspect(&events->targets, start, size,
				    ring->device->kind != DEVICE_TRBE);
}

static int compare_records(const void *left, const void *right)
{
	const struct record *a = *(const struct record *const *)left;
	const struct record *b = *(const struct record *const *)right;

	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->serial, b->serial);
}

static void sort_from(record_list *records, size_t first)
{
	if (records->count > first)
		qsort(records->items + first, records->count - first, sizeof(*records->items),
		      compare_records);
}

void tcsi_sinks_mark_missed(struct events *events)
{
	for (size_t i = 0; i < events->traced; i++)
		events->rings.items[i].sink->interrupted = events->rings.items[i].sink->missed =
			true;
	events->ran_untraced = false;
}

bool tcsi_rings_collect(struct events *events, record_list *records)
{
	size_t first = records->count, end;
	bool ok = true;

	read_heads(events);
	for (size_t i = 0; ok && i < events->rings.count; i++)
		ok = read_ring(events, &events->rings.items[i], records);
	for (size_t i = 0; ok && i < events->traced; i++)
		ok = describe_up_to(events, &events->rings.items[i], records,
				    events->rings.items[i].aux_head, MAX(events->newest_time, 1));
	sort_from(records, first);
	end = records->count;
	for (size_t i = first; i < end; i++) {
		struct record *record = records->items[i];

		if (!watch_sink(events, record))
			ok &= add_collision(events, record->ring, records, record->time);
		note_record(events, record);
		if (record_run(record) && events->setup.context_ids && !traces_cpus(events))
			ok &= look_for_thread_ids(events, record);
	}
	if (records->count > end)
		sort_from(records, first);
	for (size_t i = first; ok && events->filters_tasks && i < end; i++)
		ok = tcsi_targets_take(&events->targets, records->items[i], events->aux_size);
	if (events->ran_untraced)
		tcsi_sinks_mark_missed(events);
	return ok;
}

/* The kernel tells of the records that it has dropped only when it writes the next one. */
static bool add_lost_record(struct events *events, struct ring *ring, record_list *records)
{
	struct lost_record lost = { { RECORD_LOST, 0, sizeof(lost) + sizeof(struct trailer) },
				    EVENT_ID,
				    1 };
	struct record *record = new_record(ring, lost.header.size);

	if (!record)
		return false;
	memcpy(record->bytes, &lost, sizeof(lost));
	*record_trailer(record) =
		(struct trailer){ -1, -1, events->newest_time, (uint32_t)ring->cpu->number, 0, 0 };
	events->lost_records++;
	return append(events, records, record);
}

bool tcsi_rings_mark_last_losses(struct events *events, record_list *records)
{
	bool ok = true;

	for (size_t i = 0; ok && i < events->rings.count; i++)
		if (events->rings.items[i].was_full)
			ok = add_lost_record(events, &events->rings.items[i], records);
	for (size_t i = 0; ok && i < events->traced; i++) {
		struct ring *ring = &events->rings.items[i];

		if (tcsi_sink_ends_with_loss(&ring->own_watch))
			ok = add_collision(events, ring, records, events->newest_time);
		if (ok && ring->own_sink.missed && ring->own_sink.has_run)
			ok = add_run(events, ring, records, 0, AUX_PARTIAL, events->newest_time);
	}
	return ok;
}

void tcsi_rings_release_trace(struct events *events)
{
	for (size_t i = 0; i < events->traced; i++) {
		const struct ring *ring = &events->rings.items[i];

		__atomic_store_n(&ring->page->aux_tail, MAX(ring->described, ring->aux_head),
				 __ATOMIC_SEQ_CST);
	}
}

uint64_t tcsi_rings_fullest(const struct events *events)
{
	uint64_t most = 0;

	for (size_t i = 0; i < events->traced; i++) {
		const struct ring *ring = &events->rings.items[i];

		if (ring->described > ring->page->aux_tail)
			most = MAX(most, ring->described - ring->page->aux_tail);
	}
	return most;
}
