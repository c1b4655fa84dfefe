// SPDX-License-Identifier: BSD-3-Clause
#include "record/perf/store.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/output/uplink.h"
#include "util/files.h"

/* A flight recorder keeps about this much of records, and looks at them as often as the second. */
#define MOST_RECORD_BYTES (16 * MIB)
#define PRUNE_BYTES MIB

struct name {
	char text[PATH_MAX + 16];
};

static void number_name(const struct store *store, unsigned number, struct name *name)
{
	snprintf(name->text, sizeof(name->text), "%s.%04u", store->path, number);
}

/* A flight recorder may run for days before it first writes. */
static struct tcs_error *check_folder(const char *path)
{
	char folder[PATH_MAX];

	snprintf(folder, sizeof(folder), "%.*s.", (int)(base_name(path) - path), path);
	if (access(folder, W_OK) != 0)
		return tcsi_error_errno(errno, path, "create it");
	return tcsi_output_may_replace(path);
}

struct tcs_error *tcsi_store_plan(struct store *store, struct events *events)
{
	struct tcs_recorder *recorder = events->recorder;
	const struct tcs_record_settings *settings = &recorder->settings;
	bool kcore = recorder_has(recorder, TCS_RECORD_KCORE);
	struct tcs_error *error = NULL;

	*store = (struct store){
		.events = events,
		.recorder = recorder,
		.path = settings->output ? settings->output : DEFAULT_OUTPUT,
		.tasks = NO_TASKS,
		.writer = { .events = events, .tasks = &store->tasks, .kernel = &store->kernel },
	};
	if (tcsi_output_is_stream(store->path, settings->uplink)) {
		if (kcore || store_is_flight(store) || store_rotates(store))
			return tcsi_error(TCS_ERROR_ARGUMENT,
					  "--rotate, --flight-recorder and --kcore write several "
					  "files; name a regular file with -o FILE");
	} else if (!settings->uplink) {
		error = check_folder(store->path);
		store->first_number = tcsi_output_last_number(store->path);
	} else {
		store->first_number = tcsi_uplink_last_number(settings->uplink);
	}
	store->next_number = ++store->first_number;
	if (!error && (kcore || events->request.kernel))
		error = tcsi_kernel_code_scan(&store->kernel, &recorder->files);
	return error || !kcore ? error : tcsi_kcore_check();
}

static struct tcs_error *open_numbered(struct store *store)
{
	struct name name;

	number_name(store, store->next_number, &name);
	return tcsi_perf_writer_open(&store->writer, name.text);
}

static struct tcs_error *close_numbered(struct store *store, struct tcs_error *error)
{
	const struct tcs_record_settings *settings = &store->recorder->settings;
	bool kept = store->writer.path && store->writer.counts.trace_bytes;
	struct name name;

	error = tcsi_perf_writer_close(&store->writer, error);
	if (!kept)
		return error;
	number_name(store, store->next_number++, &name);
	tcsi_notify(store->recorder, false, "wrote %s", name.text);
	if (error || !settings->keep || store->next_number - store->first_number <= settings->keep)
		return error;
	number_name(store, store->first_number++, &name);
	if (settings->uplink)
		return tcsi_uplink_remove(settings->uplink, name.text);
	tcsi_output_remove(name.text);
	return NULL;
}

struct tcs_error *tcsi_store_begin(struct store *store)
{
	const struct events *events = store->events;
	struct mapped_files *files = &store->recorder->files;
	bool ok = !events->request.system_wide || tcsi_tasks_scan(&store->tasks, files, -1);

	for (size_t i = 0; ok && i < events->pids.count; i++)
		ok = tcsi_tasks_scan(&store->tasks, files, events->pids.items[i]);
	if (!ok)
		return tcsi_error_memory();
	if (store->tasks.unreadable && recorder_has(store->recorder, TCS_RECORD_USER))
		tcsi_notify(store->recorder, true,
			    "the maps of %u of the processes cannot be read, so their trace will "
			    "not decode; that takes root, with CAP_SYS_PTRACE",
			    store->tasks.unreadable);
	if (store_is_flight(store))
		return NULL;
	return store_rotates(store) ? open_numbered(store)
				    : tcsi_perf_writer_open(&store->writer, store->path);
}

/* Frees the first `count` records, and moves the tasks on past them if a later file needs that. */
static bool forget(struct store *store, size_t count)
{
	record_list *records = &store->records;
	bool needed = store_is_flight(store) || store_rotates(store), ok = true;

	for (size_t i = 0; i < count; i++) {
		if (ok && needed)
			ok = tcsi_tasks_apply(&store->tasks, records->items[i]);
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): each is listed once */
		record_free(records->items[i]);
	}
	records->count -= count;
	if (count)
		memmove(records->items, records->items + count,
			records->count * sizeof(*records->items));
	store->identified = records->count;
	return ok;
}

/* Cuts a run to its last bytes: those that its ring still has, and that fit. */
static bool keep_whole(const struct store *store, struct record *record, uint64_t *room)
{
	const struct ring *ring = record->ring;
	struct aux_record *run = record_run(record);
	uint64_t end = run->offset + run->size, age = MAX(ring->described, ring->aux_head) - end;
	uint64_t most = MIN(*room, store->events->aux_size - MIN(age, store->events->aux_size));
	bool whole = run->size <= most;

	if (!whole) {
		run->size = most / FRAME_SIZE * FRAME_SIZE;
		run->offset = end - run->size;
	}
	*room -= run->size;
	return whole;
}

/*
 * Keeps the newest runs, with no hole among them. A sink's run holds nothing from before its
 * previous one, so with a single sink the records up to then can go as well.
 */
static bool prune(struct store *store)
{
	uint64_t wanted = store->recorder->settings.buffer_size, bytes = 0;
	uint64_t room = wanted ? wanted : store->events->aux_size;
	record_list *records = &store->records;
	size_t stale = 0, kept = 0;
	bool full = false;

	for (size_t i = records->count; i-- && !stale;) {
		struct record *record = records->items[i];
		bool drop = full && record_run(record);

		if (!full && record_run(record) && !keep_whole(store, record, &room)) {
			full = true;
			drop = !record_run(record)->size;
		}
		bytes += drop ? 0 : record_header(record)->size;
		if (bytes > MAX(MOST_RECORD_BYTES, wanted) || (drop && store->events->one_sink)) {
			stale = i + 1;
		} else if (drop) {
			record_free(record);
			records->items[i] = NULL;
		}
	}
	for (size_t i = 0; i < records->count; i++)
		if (records->items[i])
			records->items[kept++] = records->items[i];
	records->count = kept;
	store->unpruned = 0;
	return forget(store, stale);
}

struct tcs_error *tcsi_store_absorb(struct store *store)
{
	record_list *records = &store->records;
	struct tcs_error *error;

	for (; store->identified < records->count; store->identified++) {
		struct record *record = records->items[store->identified];
		struct map_record *map = (void *)record->bytes;

		store->unpruned += record_header(record)->size;
		if (record_type(record) != RECORD_MMAP2)
			continue;
		record->file = tcsi_mapped_identify(&store->recorder->files, map, map->path);
		if (!record->file)
			return tcsi_error_memory();
	}
	if (store_is_flight(store))
		return store->unpruned < PRUNE_BYTES || prune(store) ? NULL : tcsi_error_memory();
	error = tcsi_perf_writer_put(&store->writer, records);
	tcsi_rings_release_trace(store->events);
	return forget(store, records->count) || error ? error : tcsi_error_memory();
}

struct tcs_error *tcsi_store_rotate(struct store *store)
{
	struct tcs_error *error;

	if (!store->writer.counts.trace_bytes || store->writer.full)
		return NULL;
	for (size_t i = 0; i < store->events->traced; i++)
		store->events->rings.items[i].sink->has_run = false;
	error = close_numbered(store, NULL);
	return error ? error : open_numbered(store);
}

struct tcs_error *tcsi_store_save(struct store *store, bool last)
{
	struct perf_writer *writer = &store->writer;
	struct tcs_error *error;
	uint64_t position = 0;

	for (size_t i = 0; i < store->events->traced; i++)
		position += store->events->rings.items[i].described;
	if (!last && position == store->saved_position) {
		tcsi_notify(store->recorder, false, "there is no new trace to save");
		return NULL;
	}
	if (!position)
		return NULL;
	if (!prune(store))
		return tcsi_error_memory();
	error = last ? tcsi_perf_writer_open(writer, store->path) : open_numbered(store);
	if (!error)
		error = tcsi_perf_writer_put(writer, &store->records);
	if (!error)
		store->saved_position = position;
	return last ? tcsi_perf_writer_close(writer, error) : close_numbered(store, error);
}

struct tcs_error *tcsi_store_finish(struct store *store, struct tcs_error *error)
{
	if (!store->recorder)
		return error;
	error = store_rotates(store) ? close_numbered(store, error)
				     : tcsi_perf_writer_close(&store->writer, error);
	for (size_t i = 0; i < store->records.count; i++)
		record_free(store->records.items[i]);
	free(store->records.items);
	free(store->kernel.maps.items);
	tcsi_tasks_clear(&store->tasks);
	return error;
}
