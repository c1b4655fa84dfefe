// SPDX-License-Identifier: BSD-3-Clause
#include "input/snapshot.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "input/snapshot_device.h"

#define MOST_DEVICES 4096
#define MOST_BUFFERS 1024

struct snapshot {
	struct tcs_capture *capture;
	const char *directory;
	struct ini_file index; /* snapshot.ini */
	struct ini_file trace;
	ARRAY(struct device) devices;
	bool has_source; /* of some buffer */
};

/* Steps through "a, b, c": returns the next item's length, and 0 at the end. */
static size_t next_item(const char **list, const char **item)
{
	size_t length;

	*item = *list + strspn(*list, ", \t");
	length = strcspn(*item, ",");
	*list = *item + length;
	while (length && strchr(" \t", (*item)[length - 1]))
		length--;
	return length;
}

static bool list_holds(const char *list, const char *name)
{
	const char *item;
	size_t length;

	while ((length = next_item(&list, &item)))
		if (length == strlen(name) && strncasecmp(item, name, length) == 0)
			return true;
	return false;
}

static struct tcs_error *read_named(const struct snapshot *snapshot, const char *name,
				    struct ini_file *file)
{
	char *path = tcsi_snapshot_path(snapshot->directory, name, strlen(name));
	struct tcs_error *error;

	if (!path)
		return tcsi_error_memory();
	if (file == &snapshot->index && access(path, F_OK) != 0 && errno == ENOENT)
		error = tcsi_error(TCS_ERROR_FORMAT,
				   "%s: this directory has no snapshot.ini; give a snapshot "
				   "directory, or the trace file itself",
				   snapshot->directory);
	else
		error = tcsi_ini_read(path, file);
	if (!error)
		error = tcsi_capture_remember(snapshot->capture, path);
	free(path);
	return error;
}

/* A core named cpu_3 is CPU 3; others are numbered in the order of the device list. */
static int cpu_number(const char *name, int position)
{
	const char *digits;

	if (strncasecmp(name, "cpu", 3) != 0)
		return position;
	digits = name + 3 + (name[3] == '_');
	if (!*digits || strlen(digits) > 5 || digits[strspn(digits, "0123456789")])
		return position;
	return (int)strtol(digits, NULL, 10);
}

static struct tcs_error *read_devices(struct snapshot *snapshot)
{
	struct dumps dumps = { .capture = snapshot->capture, .directory = snapshot->directory };
	const struct ini_entry *entry = NULL;
	struct tcs_error *error = NULL;
	int cores = 0;

	while (!error && (entry = tcsi_ini_next(&snapshot->index, "device_list", entry))) {
		char *path;

		if (snapshot->devices.count == MOST_DEVICES) {
			error = tcsi_error(TCS_ERROR_UNSUPPORTED,
					   "%s:%u: there are more than %d devices; list fewer",
					   snapshot->index.path, entry->line, MOST_DEVICES);
			break;
		}
		path = tcsi_snapshot_path(snapshot->directory, entry->value, strlen(entry->value));
		if (path && ARRAY_RESERVE(&snapshot->devices, 1)) {
			struct device *device = &snapshot->devices.items[snapshot->devices.count++];

			error = tcsi_device_read(path, &dumps, device);
			if (!error && device->is_core)
				device->cpu = cpu_number(device->name, cores++);
		} else {
			error = tcsi_error_memory();
		}
		free(path);
	}
	free(dumps.opened.items);
	return error;
}

static const struct device *find_device(const struct snapshot *snapshot, const char *name)
{
	for (size_t i = 0; i < snapshot->devices.count; i++)
		if (strcasecmp(snapshot->devices.items[i].name, name) == 0)
			return &snapshot->devices.items[i];
	return NULL;
}

static const struct device *core_of(const struct snapshot *snapshot, const struct device *source)
{
	const struct ini_entry *entry = NULL;

	while ((entry = tcsi_ini_next(&snapshot->trace, "core_trace_sources", entry)))
		if (list_holds(entry->value, source->name))
			return find_device(snapshot, entry->key);
	return NULL;
}

/* Debuggers save shared memory under one core only, so a core's own dumps lie over all others. */
static bool collect_memory(const struct snapshot *snapshot, const struct device *core,
			   struct placements *memory)
{
	for (size_t i = 0; i <= snapshot->devices.count; i++) {
		const struct device *device =
			i < snapshot->devices.count ? &snapshot->devices.items[i] : core;

		for (size_t j = 0; device && j < device->memory.list.count; j++)
			if (!ARRAY_PUSH(&memory->list, device->memory.list.items[j]))
				return false;
	}
	return true;
}

static struct tcs_error *add_unit(struct snapshot *snapshot, struct buffer *buffer,
				  const struct device *source)
{
	const struct device *core = core_of(snapshot, source);
	struct unit unit = { .cpu = core ? core->cpu : -1 };
	struct tcs_error *error;

	snapshot->has_source = true;
	if (!tcsi_device_protocol(source, &unit.config.protocol)) {
		tcsi_note(&snapshot->capture->notes,
			  "%s: skipped the source %s, whose type (%s) does not trace instructions",
			  buffer->name, source->name, source->type);
		buffer->has_other_sources = true;
		return NULL;
	}
	unit.config.profile = core ? tcsi_profile_of_core(core->type) : PROFILE_A;
	unit.core = core ? tcsi_intern(&snapshot->capture->labels, strdup(core->type)) : NULL;
	error = core && !unit.core ? tcsi_error_memory()
				   : tcsi_device_registers(source, &unit.config);
	if (!error &&
	    (!collect_memory(snapshot, core, &unit.memory) || !ARRAY_PUSH(&buffer->units, unit))) {
		free(unit.memory.list.items);
		error = tcsi_error_memory();
	}
	return error;
}

static struct tcs_error *add_units(struct snapshot *snapshot, struct buffer *buffer)
{
	const struct ini_file *trace = &snapshot->trace;
	const struct ini_entry *entry = tcsi_ini_next(trace, "source_buffers", NULL);
	struct tcs_error *error = NULL;

	/* With one buffer the section may be left out: all sources wrote to it. */
	for (size_t i = 0; !entry && !error && i < snapshot->devices.count; i++)
		if (core_of(snapshot, &snapshot->devices.items[i]))
			error = add_unit(snapshot, buffer, &snapshot->devices.items[i]);
	for (; !error && entry; entry = tcsi_ini_next(trace, "source_buffers", entry)) {
		const struct device *source = find_device(snapshot, entry->key);

		if (!list_holds(entry->value, buffer->name))
			continue;
		if (source)
			error = add_unit(snapshot, buffer, source);
		else
			tcsi_warn(&snapshot->capture->notes,
				  "%s:%u: no device is named %s; add its file to snapshot.ini",
				  trace->path, entry->line, entry->key);
	}
	return error;
}

static struct tcs_error *read_framing(const struct ini_file *trace, const char *section,
				      enum tcs_framing *framing)
{
	const struct ini_entry *format = tcsi_ini_find(trace, section, "format");

	if (!format || strcasecmp(format->value, "coresight") == 0)
		*framing = TCS_FRAMING_FRAMES;
	else if (strcasecmp(format->value, "source_data") == 0)
		*framing = TCS_FRAMING_NONE;
	else if (strcasecmp(format->value, "dstream_coresight") == 0)
		*framing = TCS_FRAMING_DSTREAM;
	else
		return tcsi_error(TCS_ERROR_FORMAT,
				  "%s:%u: '%s' is not a buffer format; use coresight, source_data "
				  "or dstream_coresight",
				  trace->path, format->line, format->value);
	return NULL;
}

/* A buffer may be saved as a list of files, to be joined. */
static struct tcs_error *open_files(const struct snapshot *snapshot, const char *list,
				    struct blob **blob)
{
	bool several = strchr(list, ',') != NULL;
	struct tcs_error *error = NULL;
	const char *item;
	size_t length;

	while (!error && (length = next_item(&list, &item))) {
		char *path = tcsi_snapshot_path(snapshot->directory, item, length);

		if (!path)
			return tcsi_error_memory();
		if (!*blob)
			error = several ? tcsi_blob_temporary(path, blob)
					: tcsi_blob_open(path, blob);
		if (!error && several)
			error = tcsi_blob_append_file(*blob, path);
		if (!error && several)
			error = tcsi_capture_remember(snapshot->capture, path);
		free(path);
	}
	if (!error && !*blob)
		error = tcsi_error(TCS_ERROR_FORMAT,
				   "%s: a buffer's file= is empty; name its trace file",
				   snapshot->trace.path);
	return error;
}

static struct tcs_error *add_buffer(struct snapshot *snapshot, const char *section)
{
	const struct ini_entry *name, *files, *frequency;
	enum tcs_framing framing = TCS_FRAMING_AUTO;
	struct blob *blob = NULL;
	struct buffer *buffer;
	struct tcs_error *error = tcsi_ini_require(&snapshot->trace, section, "name", &name);

	if (!error)
		error = tcsi_ini_require(&snapshot->trace, section, "file", &files);
	if (!error)
		error = read_framing(&snapshot->trace, section, &framing);
	if (!error)
		error = open_files(snapshot, files->value, &blob);
	if (error) {
		tcsi_blob_free(blob);
		return error;
	}
	error = tcsi_capture_add_buffer(snapshot->capture, name->value, blob, &buffer);
	if (error)
		return error;
	buffer->framing = framing;
	frequency = tcsi_ini_find(&snapshot->trace, "timestamp", "frequency");
	if (frequency)
		error = tcsi_ini_number(&snapshot->trace, frequency, FASTEST_CLOCK,
					&buffer->clock_hz);
	return error ? error : add_units(snapshot, buffer);
}

static struct tcs_error *add_buffers(struct snapshot *snapshot)
{
	const struct ini_entry *buffers;
	const char *list, *item;
	size_t length, count = 0;
	struct tcs_error *error =
		tcsi_ini_require(&snapshot->trace, "trace_buffers", "buffers", &buffers);

	if (error)
		return error;
	for (list = buffers->value; next_item(&list, &item);)
		if (++count > MOST_BUFFERS)
			return tcsi_error(TCS_ERROR_UNSUPPORTED,
					  "%s:%u: there are more than %d buffers; list fewer",
					  snapshot->trace.path, buffers->line, MOST_BUFFERS);
	for (list = buffers->value; !error && (length = next_item(&list, &item));) {
		char *section = strndup(item, length);

		error = section ? add_buffer(snapshot, section) : tcsi_error_memory();
		free(section);
	}
	if (error || snapshot->has_source)
		return error;
	return tcsi_error(TCS_ERROR_FORMAT,
			  "%s: no source writes to any buffer; [source_buffers] needs a line "
			  "SOURCE=BUFFER, with the name= of a device and of a buffer",
			  snapshot->trace.path);
}

struct tcs_error *tcsi_snapshot_read(struct tcs_capture *capture, const char *directory)
{
	struct snapshot snapshot = { .capture = capture, .directory = directory };
	const struct ini_entry *metadata;
	struct tcs_error *error = read_named(&snapshot, "snapshot.ini", &snapshot.index);

	if (!error)
		error = tcsi_ini_require(&snapshot.index, "trace", "metadata", &metadata);
	if (!error)
		error = read_named(&snapshot, metadata->value, &snapshot.trace);
	if (!error)
		error = read_devices(&snapshot);
	if (!error)
		error = add_buffers(&snapshot);
	for (size_t i = 0; i < snapshot.devices.count; i++)
		tcsi_device_free(&snapshot.devices.items[i]);
	free(snapshot.devices.items);
	tcsi_ini_free(&snapshot.trace);
	tcsi_ini_free(&snapshot.index);
	return error;
}
