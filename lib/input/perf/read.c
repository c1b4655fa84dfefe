// SPDX-License-Identifier: BSD-3-Clause
#include "input/perf/perf.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "input/perf/file.h"

struct tcs_error *tcsi_perf_damaged(const struct perf_file *file, uint64_t offset,
				    const char *cause)
{
	return tcsi_error(TCS_ERROR_FORMAT,
			  "%s: damaged at offset %" PRIu64
			  ": %s; copy the file again in binary mode, or record again",
			  file->blob->name, offset, cause);
}

static struct tcs_error *no_coresight(const struct perf_file *file)
{
	const char *names = file->event_names;
	char numbers[64];

	if (!file->attrs.count)
		return tcsi_perf_damaged(file, file->blob->size,
					 "the file ends before it describes an event");
	if (!*names) {
		snprintf(numbers, sizeof(numbers), "type %" PRIu32 " config 0x%" PRIx64 "%s",
			 file->attrs.items[0].type, file->attrs.items[0].config,
			 file->attrs.count > 1 ? " and others" : "");
		names = numbers;
	}
	return tcsi_error(
		TCS_ERROR_FORMAT,
		"%s: this recording%s has no CoreSight trace (its events: %s); record with "
		"'%s -- COMMAND' on an Arm board",
		file->blob->name, file->cut_short ? " is cut short and" : "", names,
		file->simpleperf ? "simpleperf record -e cs-etm:u" : "perf record -e cs_etm//u");
}

static struct tcs_error *find_kcore(struct perf_file *file, const char *directory)
{
	struct code_hints *hints = &file->recording->hints;
	struct stat status;
	bool ok = true;
	char *path;

	if (asprintf(&path, "%s/kcore_dir", directory) < 0)
		return tcsi_error_memory();
	if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
		hints->kcore_directory = tcsi_recording_string(file->recording, path, strlen(path));
		ok = hints->kcore_directory != NULL;
	}
	free(path);
	return memory_error_unless(ok);
}

static const struct perf_attr *trace_attr(const struct perf_file *file)
{
	for (size_t i = 0; i < file->attrs.count; i++)
		if (file->attrs.items[i].type == file->pmu_type)
			return &file->attrs.items[i];
	return file->attrs.items;
}

bool tcsi_perf_is_pipe_form(const struct blob *blob)
{
	uint8_t size[8] = { 0 };

	tcs_error_free(tcsi_blob_read(blob, PERF_MAGIC_SIZE, size, sizeof(size)));
	return load64(size) == PIPE_HEADER_SIZE;
}

/* A pipe has no length, so the exit of a command that the recorder started shows that it is whole.
 */
static void follow_command(struct perf_file *file)
{
	const struct task_event *events = file->history.tasks.items;

	if (!attr_has(trace_attr(file), ATTR_BIT_ENABLE_ON_EXEC))
		return;
	for (size_t i = 0; !file->command && i < file->history.tasks.count; i++)
		if (events[i].kind == TASK_EXEC && !events[i].synthetic)
			file->command = events[i].tid;
	for (size_t i = 0; file->command && i < file->history.tasks.count; i++)
		file->command_ended |=
			events[i].kind == TASK_EXIT && events[i].tid == file->command;
}

/* Returns whether records are missing. */
static bool warn_of_flaws(const struct perf_file *file)
{
	bool ends_early = file->is_pipe && file->command && !file->command_ended;
	struct notes *notes = &file->capture->notes;
	const char *name = file->blob->name;

	if (file->unfinished)
		tcsi_warn(notes,
			  "%s: the recorder did not finish this file, so its last trace and its "
			  "list of build IDs are missing; stop a recorder with Ctrl-C, not SIGKILL",
			  name);
	else if (file->cut_short)
		tcsi_warn(notes,
			  "%s: the file is cut short at offset %" PRIu64
			  ", so trace or build IDs may be missing; copy it again",
			  name, file->blob->size);
	else if (ends_early)
		tcsi_warn(notes,
			  "%s: the stream ends before the traced command does, so trace may be "
			  "missing; copy it again, or let the command finish, or record to a file",
			  name);
	if (file->lost_records)
		tcsi_warn(notes,
			  "%s: the kernel dropped %" PRIu64
			  " record%s, so threads and mappings may be missing or out of date; "
			  "record with a larger buffer (csrecord --buffer-size, or perf record -m "
			  "1024)",
			  name, file->lost_records, plural(file->lost_records));
	if (file->hidden_maps && !attr_has(trace_attr(file), ATTR_BIT_EXCLUDE_KERNEL))
		tcsi_warn(notes,
			  "%s: the address of %" PRIu64
			  " kernel mapping%s was hidden from the recorder; record as root, with "
			  "kernel.kptr_restrict below 2",
			  name, file->hidden_maps, plural(file->hidden_maps));
	return file->unfinished || file->cut_short || ends_early || file->lost_records;
}

static struct tcs_error *build_model(struct perf_file *file)
{
	const struct perf_attr *attr = trace_attr(file);

	/* TIME_CONV leads to the kernel's own clock, not to one that the user chose. */
	file->recording->clock.usable &=
		file->virtual_timestamps && !attr_has(attr, ATTR_BIT_USE_CLOCKID);
	file->recording->hints.user_only = attr_has(attr, ATTR_BIT_EXCLUDE_KERNEL);
	file->history.starts_at_exec = attr_has(attr, ATTR_BIT_ENABLE_ON_EXEC);
	tcsi_perf_apply_build_ids(file);
	tcsi_perf_apply_hw_ids(file);
	tcsi_perf_settle_times(file);
	return tcsi_recording_replay(file->recording, &file->history, file->blob->name);
}

struct tcs_error *tcsi_perf_digest(struct perf_file *file, const char *directory)
{
	struct tcs_error *error = NULL;

	if (file->auxtrace_type != AUXTRACE_CORESIGHT || !file->attrs.count)
		return no_coresight(file);
	follow_command(file);
	file->recording->lacks_records = !file->more_follows && warn_of_flaws(file);
	if (directory)
		error = find_kcore(file, directory);
	if (!error && file->simpleperf && file->compressed)
		error = tcsi_perf_unpack_trace(file);
	if (!error)
		error = build_model(file);
	if (!error)
		error = tcsi_perf_time_runs(file);
	if (!error)
		error = tcsi_perf_find_pieces(file);
	if (error)
		return error;
	if (!file->pieces.count && !file->dealt && !file->more_follows)
		return tcsi_error(
			TCS_ERROR_NOTHING_DECODED,
			"%s: CoreSight was set up, but the file holds no trace; %s",
			file->blob->name,
			file->unfinished || file->cut_short
				? "it is incomplete, so copy or record it again"
				: "check the address filters, and that the program ran on a CPU "
				  "with a path to the sink");
	error = tcsi_perf_find_collisions(file);
	if (!error)
		error = tcsi_perf_make_buffers(file);
	file->history.tasks.count = file->history.cpus.count = file->runs.count =
		file->pieces.count = 0;
	return error;
}

struct tcs_error *tcsi_perf_file_init(struct perf_file *file, struct tcs_capture *capture,
				      const struct blob *blob)
{
	*file = (struct perf_file){ .capture = capture,
				    .blob = blob,
				    .trace = blob,
				    .recording = tcsi_recording_new(),
				    .is_pipe = tcsi_perf_is_pipe_form(blob),
				    .ids = TABLE_OF(struct perf_id, uint64_t),
				    .targets = TABLE_OF(struct perf_target, uint64_t),
				    .build_ids = TABLE_OF(struct perf_build_id, const char *),
				    .cpus = TABLE_OF(struct perf_cpu, int64_t),
				    .hw_ids = TABLE_OF(struct perf_hw_id, struct perf_hw_id),
				    .rings = TABLE_OF(struct perf_ring, int64_t),
				    .ring_drains = TABLE_OF(struct drain, int64_t),
				    .sink_drains = TABLE_OF(struct drain, int64_t),
				    .groups = TABLE_OF(struct group, struct group_key),
				    .seen_threads = TABLE_OF(int32_t[2], int32_t[2]) };
	return memory_error_unless(file->recording != NULL);
}

void tcsi_perf_file_clear(struct perf_file *file)
{
	struct table *tables[] = { &file->ids,         &file->build_ids, &file->cpus,
				   &file->hw_ids,      &file->rings,     &file->ring_drains,
				   &file->sink_drains, &file->groups,    &file->seen_threads,
				   &file->targets };

	for (size_t i = 0; i < COUNT_OF(tables); i++)
		tcsi_table_clear(tables[i]);
	tcsi_perf_walk_free(file);
	tcsi_perf_collisions_free(file);
	free(file->attrs.items);
	free(file->chunks.items);
	free(file->runs.items);
	free(file->pieces.items);
	free(file->history.tasks.items);
	free(file->history.cpus.items);
}

struct tcs_error *tcsi_perf_read(struct tcs_capture *capture, const struct blob *blob,
				 const char *directory, struct recording **recording)
{
	struct perf_file file;
	struct tcs_error *error = tcsi_perf_file_init(&file, capture, blob);

	if (!error)
		error = tcsi_perf_read_sections(&file);
	if (!error)
		error = tcsi_perf_digest(&file, directory);
	if (error)
		tcsi_recording_free(file.recording);
	else
		*recording = file.recording;
	tcsi_perf_file_clear(&file);
	return error;
}
