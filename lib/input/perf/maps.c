// SPDX-License-Identifier: BSD-3-Clause
/* MMAP and MMAP2 records, and the build IDs of the files that they name. */
#include "input/perf/file.h"

#include <string.h>

#include "image/find/lists.h"
#include "util/text.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define PROTECTION_EXECUTE 4
#define KSYMBOL_UNREGISTER 1

static struct build_id build_id_of(const uint8_t *bytes, size_t size)
{
	static const uint8_t zeros[BUILD_ID_LONGEST];
	struct build_id id = { 0 };

	if (size <= BUILD_ID_LONGEST && memcmp(bytes, zeros, size) != 0) {
		memcpy(id.bytes, bytes, size);
		id.size = (uint8_t)size;
	}
	return id;
}

/* Older recorders pad with zeros. Linkers make IDs of 8, 16 or 20 bytes. */
static size_t unpadded_size(const uint8_t *bytes)
{
	if (load32(bytes + 16))
		return BUILD_ID_LONGEST;
	return load64(bytes + 8) ? 16 : 8;
}

static enum code_kind kind_of_user_map(const char *path)
{
	static const char *const without_file[] = { "//anon",      "/anon_hugepage", "/dev/zero",
						    "/dev/ashmem", MEMFD_PREFIX,     "/SYSV" };

	if (strcmp(path, "[vdso]") == 0)
		return CODE_VDSO;
	for (size_t i = 0; i < COUNT_OF(without_file); i++)
		if (starts_with(path, without_file[i]))
			return CODE_ANONYMOUS;
	return !*path || *path == '[' ? CODE_ANONYMOUS : CODE_FILE;
}

/* simpleperf marks the data maps that it reads from /proc only by their protection. */
static bool is_executable(const struct perf_file *file, const struct perf_record *record)
{
	if (record->misc & MISC_DATA_MAP)
		return false;
	if (record->type == RECORD_MMAP || load32(record->body + 56) & PROTECTION_EXECUTE)
		return true;
	return !file->simpleperf && !load64(record->body + 56);
}

static struct tcs_error *add_kernel_map(struct perf_file *file, struct wanted_code *map)
{
	map->kind = CODE_MODULE;
	map->pid = -1;
	if (starts_with(map->path, KERNEL_NAME)) {
		const char *anchor = map->path + strlen(KERNEL_NAME);

		map->kind = CODE_KERNEL;
		map->path =
			tcsi_recording_string(file->recording, KERNEL_NAME, sizeof(KERNEL_NAME));
		map->anchor = *anchor ? anchor : NULL;
		map->anchor_address = map->file_offset ? map->file_offset : map->start;
		if (!map->start)
			map->start = map->anchor_address;
	}
	map->file_offset = 0;
	if (!map->start || map->start >= map->end) {
		file->hidden_maps++;
		return NULL;
	}
	return memory_error_unless(map->path && tcsi_recording_add_map(file->recording, map));
}

struct tcs_error *tcsi_perf_on_map(struct perf_file *file, struct perf_record *record)
{
	const uint8_t *body = record->body;
	size_t path_at = record->type == RECORD_MMAP ? 32 : 64;
	unsigned mode = record->misc & MISC_MODE;
	struct task_event event = { .kind = TASK_MAP,
				    .pid = (int32_t)load32(body),
				    .tid = (int32_t)load32(body + 4) };
	struct wanted_code map = { .start = load64(body + 8),
				   .file_offset = load64(body + 24),
				   .pid = event.pid };

	if (mode >= MISC_GUEST_KERNEL || (mode != MISC_KERNEL && !is_executable(file, record)))
		return NULL;
	map.end = map.start + MIN(load64(body + 16), UINT64_MAX - map.start);
	map.path = perf_string(file, body + path_at, record->size - path_at);
	if (!map.path)
		return tcsi_error_memory();
	if (record->type == RECORD_MMAP2 && record->misc & MISC_BUILD_ID)
		map.build_id = build_id_of(body + 36, body[32]);
	if (mode == MISC_KERNEL)
		return add_kernel_map(file, &map);
	if (map.start == map.end)
		return NULL;
	map.kind = kind_of_user_map(map.path);
	/* For these the kernel reports an address, not an offset. */
	if (map.kind != CODE_FILE && map.file_offset == map.start)
		map.file_offset = 0;
	event.map = tcsi_recording_add_map(file->recording, &map);
	return memory_error_unless(event.map && tcsi_perf_add_task_event(file, record, event));
}

/* A program that is freed keeps its name here until other code takes its place. */
struct tcs_error *tcsi_perf_on_ksymbol(struct perf_file *file, struct perf_record *record)
{
	const char *symbol = perf_string(file, record->body + 16, record->size - 16);
	struct wanted_code map = { .kind = CODE_GENERATED,
				   .start = load64(record->body),
				   .pid = -1 };

	if (symbol && (load16(record->body + 14) & KSYMBOL_UNREGISTER || !map.start))
		return NULL;
	map.end = saturating_end(map.start, load32(record->body + 8));
	map.path = symbol ? tcsi_intern(&file->recording->strings, tcsi_generated_code_name(symbol))
			  : NULL;
	return memory_error_unless(map.path && tcsi_recording_add_map(file->recording, &map));
}

struct tcs_error *tcsi_perf_on_build_id(struct perf_file *file, struct perf_record *record)
{
	const uint8_t *bytes = record->body + 4;
	struct build_id id =
		build_id_of(bytes, record->misc & MISC_BUILD_ID_SIZE ? bytes[BUILD_ID_LONGEST]
								     : unpadded_size(bytes));
	const char *path = perf_string(file, record->body + 28, record->size - 28);
	unsigned mode = record->misc & MISC_MODE;
	struct perf_build_id *entry;

	if (mode >= MISC_GUEST_KERNEL || !id.size)
		return NULL;
	/* perf lists the kernel under the path of its vmlinux, if it found one. */
	if (path && mode == MISC_KERNEL && *path != '[' && !strstr(path, ".ko") &&
	    strstr(path, "vmlinux"))
		path = tcsi_recording_string(file->recording, KERNEL_NAME, sizeof(KERNEL_NAME));
	entry = path ? tcsi_table_get(&file->build_ids, &path) : NULL;
	if (!entry)
		return tcsi_error_memory();
	entry->conflicting |= entry->id.size && memcmp(&entry->id, &id, sizeof(id)) != 0;
	entry->id = id;
	return NULL;
}

void tcsi_perf_apply_build_ids(struct perf_file *file)
{
	while (file->identified_maps < file->recording->maps.count) {
		struct wanted_code *map = file->recording->maps.items[file->identified_maps++];
		const struct perf_build_id *entry = tcsi_table_find(&file->build_ids, &map->path);

		if (entry && !entry->conflicting && !map->build_id.size)
			map->build_id = entry->id;
		/* A build ID shows that a memfd holds a program or library. */
		if (map->build_id.size && starts_with(map->path, MEMFD_PREFIX))
			map->kind = CODE_FILE;
	}
}
