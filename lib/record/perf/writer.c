// SPDX-License-Identifier: BSD-3-Clause
#include "record/perf/writer.h"

#include <stdlib.h>
#include <string.h>

#include "record/output/uplink.h"

/* An AUXTRACE record, its padding and its entry in the index. */
#define CHUNK_OVERHEAD (sizeof(struct auxtrace_record) + 8 + sizeof(struct file_section))

static const struct tcs_record_settings *settings_of(const struct perf_writer *writer)
{
	return &writer->events->recorder->settings;
}

static bool has_kcore(const struct perf_writer *writer)
{
	return recorder_has(writer->events->recorder, TCS_RECORD_KCORE);
}

static struct tcs_error *flush(struct perf_writer *writer)
{
	struct pack *pack = &writer->pack;
	size_t size = pack->bytes.count;
	bool whole = !pack->out_of_memory;

	pack->bytes.count = 0;
	pack->out_of_memory = false;
	return whole ? tcsi_output_append(&writer->output, pack->bytes.items, size)
		     : tcsi_error_memory();
}

/* perf reads a file whose recorder was killed only as far as its header says. */
static struct tcs_error *end_round(struct perf_writer *writer, struct tcs_error *error)
{
	uint64_t size;

	if (!error)
		error = flush(writer);
	size = writer->output.size - RECORDS_OFFSET;
	if (!error && !writer->output.stream)
		error = tcsi_output_rewrite(&writer->output, RECORDS_SIZE_OFFSET, &size,
					    sizeof(size));
	writer->pack.bytes.count = 0;
	if (error) {
		writer->damaged = true;
		return error;
	}
	writer->sound_size = writer->output.size;
	writer->sound_index_count = writer->index.count;
	return NULL;
}

/* Modules come and go without a record, so they are listed as a file begins and as it ends. */
static struct tcs_error *add_kernel(struct perf_writer *writer)
{
	struct kernel_code *kernel = writer->kernel;
	struct tcs_error *error;

	if (!kernel->maps.count)
		return NULL;
	error = tcsi_kernel_code_scan(kernel, &writer->events->recorder->files);
	if (error || kernel->maps.count == writer->kernel_maps)
		return error;
	tcsi_kernel_code_pack(kernel, writer->kernel_maps, &writer->pack);
	writer->kernel_maps = kernel->maps.count;
	if (!has_kcore(writer))
		return NULL;
	return tcsi_kcore_copy(kernel, settings_of(writer)->uplink, writer->path,
			       &writer->kcore_size, NULL);
}

struct tcs_error *tcsi_perf_writer_open(struct perf_writer *writer, const char *path)
{
	struct tcs_uplink *uplink = settings_of(writer)->uplink;
	struct tcs_error *error = NULL;

	*writer = (struct perf_writer){ .events = writer->events,
					.tasks = writer->tasks,
					.kernel = writer->kernel,
					.interruptions = writer->interruptions };
	for (size_t i = 0; i < writer->events->traced; i++)
		writer->events->rings.items[i].in_file = false;
	if (!uplink && !tcsi_output_is_stream(path, NULL))
		error = tcsi_backup_make(&writer->backup, path);
	if (error)
		return error;
	writer->path = strdup(path);
	if (!writer->path)
		return tcsi_error_memory();
	error = tcsi_output_open(&writer->output, uplink, path, has_kcore(writer) ? "data" : NULL);
	if (error)
		return error;
	tcsi_pack_head(&writer->pack, writer->events,
		       writer->output.stream ? FILE_PIPE : FILE_UNFINISHED, 0);
	tcsi_pack_hardware(&writer->pack, writer->events);
	error = add_kernel(writer);
	tcsi_tasks_pack(writer->tasks, &writer->pack);
	return end_round(writer, error);
}

static uint64_t room_left(const struct perf_writer *writer)
{
	const struct events *events = writer->events;
	uint64_t limit = settings_of(writer)->max_size, used;

	if (!limit)
		return UINT64_MAX;
	used = events->recorder->result.file_bytes + writer->output.size + writer->kcore_size +
	       tcsi_features_size(events, writer->index.count) + events->traced * CHUNK_OVERHEAD;
	return limit - MIN(used, limit);
}

/* Takes as much of a run as there is room for. Returns its record as the file is to have it. */
static struct aux_record take_run(struct record *record, uint64_t *room)
{
	struct aux_record *run = record_run(record), placed;
	struct ring *ring = record->ring;

	if (run->size > *room) {
		run->size = *room / FRAME_SIZE * FRAME_SIZE;
		*room = run->size;
		/* Filtering puts one CPU's trace after another's, so this cut is at no one time. */
		run->flags |= record->filtered ? AUX_PARTIAL : 0;
	}
	*room -= run->size;
	/* A first offset above 0 tells the reader that the file begins in the middle of the trace.
	 */
	if (!ring->in_file && (run->size || record->filtered)) {
		ring->in_file = true;
		ring->written = ring->to_write = run->offset;
	}
	placed = *run;
	placed.offset = ring->to_write;
	ring->to_write += run->size;
	return placed;
}

static struct tcs_error *put_ring_bytes(struct perf_writer *writer, const struct ring *ring,
					uint64_t start, uint64_t end)
{
	size_t ring_size = writer->events->aux_size, at = (size_t)start & (ring_size - 1);
	size_t size = (size_t)MIN(end - start, ring_size), first = MIN(size, ring_size - at);
	struct tcs_error *error = tcsi_output_append(&writer->output, ring->aux + at, first);

	return error ? error : tcsi_output_append(&writer->output, ring->aux, size - first);
}

/* Runs that lie together in the ring are written together. */
static struct tcs_error *put_runs(struct perf_writer *writer, const struct ring *ring,
				  struct record *const *records, size_t count)
{
	struct tcs_error *error = NULL;
	uint64_t start = 0, end = 0;

	for (size_t i = 0; !error && i < count; i++) {
		const struct aux_record *run = record_run(records[i]);

		if (!run || !run->size || records[i]->ring != ring)
			continue;
		if (records[i]->filtered) {
			error = tcsi_output_append(&writer->output, records[i]->filtered,
						   (size_t)run->size);
			continue;
		}
		if (run->offset != end) {
			error = put_ring_bytes(writer, ring, start, end);
			start = run->offset;
		}
		end = run->offset + run->size;
	}
	return error ? error : put_ring_bytes(writer, ring, start, end);
}

static struct tcs_error *put_trace(struct perf_writer *writer, const struct ring *ring,
				   struct record *const *records, size_t count)
{
	uint64_t size = ring->to_write - ring->written;
	size_t padding = (size_t)(-size % 8);
	struct auxtrace_record record = {
		.header = { RECORD_AUXTRACE, 0, sizeof(record) },
		.size = size + padding,
		.offset = ring->written,
		.reference = writer->index.count + 1,
		/* perf finds a buffer by its index here, and its decoder by the CPU's number. */
		.index = (uint32_t)ring->cpu->number,
		.tid = -1,
		.cpu = ring->cpu->number,
	};
	struct tcs_error *error;

	if (!ARRAY_PUSH(&writer->index,
			(struct file_section){ writer->output.size + writer->pack.bytes.count,
					       sizeof(record) }))
		return tcsi_error_memory();
	tcsi_pack(&writer->pack, &record, sizeof(record));
	error = flush(writer);
	if (!error)
		error = put_runs(writer, ring, records, count);
	tcsi_pack(&writer->pack, NULL, padding);
	return error;
}

static void watch_run(struct perf_writer *writer, struct record *record)
{
	const struct aux_record *run = record_run(record);
	size_t ring_size = writer->events->aux_size, at = (size_t)run->offset & (ring_size - 1);
	size_t size = (size_t)MIN(run->size, ring_size), first = MIN(size, ring_size - at);
	bool frames = record->ring->device->kind != DEVICE_TRBE;

	if (record->filtered) {
		tcsi_watch_trace(&writer->watch, record->filtered, (size_t)run->size, true);
		return;
	}
	tcsi_watch_trace(&writer->watch, record->ring->aux + at, first, frames);
	tcsi_watch_trace(&writer->watch, record->ring->aux, size - first, frames);
}

static void count_run(struct tcs_record_result *counts, uint64_t *interruptions,
		      const struct aux_record *run, bool saw_code)
{
	bool truncated = (run->flags & AUX_TRUNCATED) != 0;

	counts->trace_bytes += saw_code ? run->size : 0;
	counts->runs += run->size || truncated;
	counts->truncated_runs += truncated;
	/* A TRBE reports a collision at each of its interrupts, however much room is left. */
	*interruptions += !truncated &&
			  run->flags & (run->flags & AUX_FORMAT_RAW ? AUX_PARTIAL | AUX_COLLISION
								    : AUX_PARTIAL);
}

struct tcs_error *tcsi_perf_writer_put(struct perf_writer *writer, const record_list *records)
{
	struct tcs_record_result counts = writer->counts;
	struct events *events = writer->events;
	uint64_t room = room_left(writer), interruptions = writer->interruptions;
	struct tcs_error *error = NULL;
	size_t taken = 0;

	if ((!records->count && !writer->holds_reader) || writer->full)
		return NULL;
	writer->holds_reader = records->count && writer->output.stream;
	for (; taken < records->count; taken++) {
		struct record *record = records->items[taken];
		struct aux_record *run = record_run(record), placed;
		size_t size = record_header(record)->size;

		if (size > room) {
			writer->full = true;
			break;
		}
		room -= size;
		if (!run) {
			tcsi_pack(&writer->pack, record->bytes, size);
			continue;
		}
		writer->full |= run->size > room;
		placed = take_run(record, &room);
		watch_run(writer, record);
		count_run(&counts, &interruptions, run, writer->watch.saw_code);
		if (run->size || run->flags)
			tcsi_pack(&writer->pack, &placed, sizeof(placed));
	}
	for (size_t i = 0; i < events->traced; i++) {
		struct ring *ring = &events->rings.items[i];

		if (!error && ring->to_write > ring->written)
			error = put_trace(writer, ring, records->items, taken);
		ring->written = ring->to_write;
	}
	tcsi_pack_end(&writer->pack, tcsi_pack_begin(&writer->pack, RECORD_FINISHED_ROUND, 0));
	error = end_round(writer, error);
	if (error)
		return error;
	writer->counts = counts;
	writer->interruptions = interruptions;
	if (counts.trace_bytes)
		tcsi_backup_commit(&writer->backup, writer->path, settings_of(writer)->notify,
				   settings_of(writer)->notify_data);
	return NULL;
}

/* On a full disk the last round goes, and then the features. Readers can do without both. */
static struct tcs_error *finish(struct perf_writer *writer)
{
	struct tcs_error *error = writer->damaged ? NULL : end_round(writer, add_kernel(writer));
	struct pack *pack = &writer->pack;
	enum file_state state = FILE_WHOLE;
	struct tcs_error *later;

	if (writer->output.stream ||
	    (writer->damaged && !tcsi_output_truncate(&writer->output, writer->sound_size)))
		return error;
	tcsi_pack_features(pack, writer->events, writer->sound_size, writer->index.items,
			   writer->sound_index_count);
	later = flush(writer);
	if (later)
		state = FILE_BARE;
	error = tcsi_first_error(error, later);
	if (state == FILE_BARE && !tcsi_output_truncate(&writer->output, writer->sound_size))
		return error;
	tcsi_pack_head(pack, writer->events, state, writer->sound_size - RECORDS_OFFSET);
	return tcsi_first_error(error,
				pack->out_of_memory
					? tcsi_error_memory()
					: tcsi_output_rewrite(&writer->output, 0, pack->bytes.items,
							      pack->bytes.count));
}

static void discard(struct perf_writer *writer)
{
	struct tcs_uplink *uplink = settings_of(writer)->uplink;

	if (uplink) {
		tcs_error_free(tcsi_uplink_remove(uplink, writer->path));
		return;
	}
	tcsi_output_remove(writer->path);
	tcsi_notify_error(writer->events->recorder,
			  tcsi_backup_restore(&writer->backup, writer->path));
}

struct tcs_error *tcsi_perf_writer_close(struct perf_writer *writer, struct tcs_error *error)
{
	struct tcs_record_result *result = &writer->events->recorder->result;
	const struct tcs_record_result *counts = &writer->counts;

	if (!writer->path)
		return error;
	if (counts->trace_bytes) {
		error = tcsi_first_error(error, finish(writer));
		result->trace_bytes += counts->trace_bytes;
		result->runs += counts->runs;
		result->truncated_runs += counts->truncated_runs;
		result->file_bytes += writer->output.size + writer->kcore_size;
		result->files++;
	}
	error = tcsi_output_close(&writer->output, error);
	if (!counts->trace_bytes && !writer->output.stream)
		discard(writer);
	free(writer->pack.bytes.items);
	free(writer->index.items);
	free(writer->path);
	writer->path = NULL;
	return error;
}
