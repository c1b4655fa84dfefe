// SPDX-License-Identifier: BSD-3-Clause
#include "record/perf/tasks.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "record/board/files.h"

/* Entries move when another is added. */
static struct task *add_thread(struct tasks *tasks, int32_t pid, int32_t tid)
{
	struct task *thread, *process;

	if (!tcsi_table_get(&tasks->all, &pid) || !(thread = tcsi_table_get(&tasks->all, &tid)))
		return NULL;
	process = tcsi_table_find(&tasks->all, &pid);
	process->pid = pid;
	process->threads += !thread->alive;
	thread->pid = pid;
	thread->alive = true;
	return thread;
}

static void forget_maps(struct task *process)
{
	free(process->maps.items);
	memset(&process->maps, 0, sizeof(process->maps));
}

static void remove_thread(struct tasks *tasks, int32_t tid)
{
	struct task *thread = tcsi_table_find(&tasks->all, &tid), *process;

	if (!thread || !thread->alive)
		return;
	thread->alive = false;
	process = tcsi_table_find(&tasks->all, &thread->pid);
	if (process->threads && !--process->threads)
		forget_maps(process);
}

/* The kernel reports no unmapping, so a map goes only when another covers it. */
static bool add_map(struct tasks *tasks, const struct map_record *record,
		    const struct mapped_file *file)
{
	struct code_map map = { record->start, record->length, record->offset, file };
	struct task *process = tcsi_table_get(&tasks->all, &record->pid);
	size_t kept = 0;

	if (!process || !file)
		return false;
	for (size_t i = 0; i < process->maps.count; i++) {
		struct code_map old = process->maps.items[i];

		if (old.start < map.start || old.start + old.length > map.start + map.length)
			process->maps.items[kept++] = old;
	}
	process->maps.count = kept;
	return ARRAY_PUSH(&process->maps, map);
}

static bool on_fork(struct tasks *tasks, const struct task_record *record)
{
	const struct task *parent;
	struct task *child;

	remove_thread(tasks, record->tid);
	child = add_thread(tasks, record->pid, record->tid);
	if (!child)
		return false;
	parent = tcsi_table_find(&tasks->all, &record->parent_tid);
	memmove(child->name, parent ? parent->name : (char[COMM_SIZE]){ 0 }, COMM_SIZE);
	if (record->pid != record->tid)
		return true;
	forget_maps(child);
	parent = tcsi_table_find(&tasks->all, &record->parent_pid);
	for (size_t i = 0; parent && i < parent->maps.count; i++)
		if (!ARRAY_PUSH(&child->maps, parent->maps.items[i]))
			return false;
	return true;
}

static bool on_comm(struct tasks *tasks, const struct comm_record *record)
{
	struct task *thread = add_thread(tasks, record->pid, record->tid);

	if (!thread)
		return false;
	snprintf(thread->name, COMM_SIZE, "%s", record->name);
	if (record->header.misc & MISC_EXEC)
		forget_maps(thread);
	return true;
}

bool tcsi_tasks_apply(struct tasks *tasks, const struct record *record)
{
	const void *bytes = record->bytes;

	switch (record_type(record)) {
	case RECORD_FORK:
		return on_fork(tasks, bytes);
	case RECORD_COMM:
		return on_comm(tasks, bytes);
	case RECORD_MMAP2:
		return add_map(tasks, bytes, record->file);
	case RECORD_EXIT:
		remove_thread(tasks, ((const struct task_record *)bytes)->tid);
		return true;
	default:
		return true;
	}
}

/* "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH". NULL unless it is code. */
static const char *parse_map(char *line, struct map_record *map)
{
	uint64_t end;

	line[strcspn(line, "\n")] = '\0';
	map->start = strtoull(line, &line, 16);
	end = *line == '-' ? strtoull(line + 1, &line, 16) : 0;
	if (end <= map->start || strlen(line) < 6 || line[3] != 'x')
		return NULL;
	map->length = end - map->start;
	map->offset = strtoull(line + 5, &line, 16);
	map->identity.file.major = (uint32_t)strtoul(line, &line, 16);
	map->identity.file.minor = (uint32_t)strtoul(line + (*line == ':'), &line, 16);
	map->identity.file.inode = strtoull(line, &line, 10);
	line += strspn(line, " ");
	if (strlen(line) >= PATH_MAX)
		return "//toolong";
	return *line ? line : "//anon";
}

/* Through a thread, because a process whose first thread has exited shows no maps itself. */
static bool scan_maps(struct tasks *tasks, struct mapped_files *files, int pid, int tid, bool *done)
{
	FILE *file = tcsi_board_stream("/proc/%d/task/%d/maps", pid, tid);
	size_t capacity = 0;
	char *line = NULL;
	bool ok = true;

	if (!file) {
		*done = errno == EACCES || errno == EPERM;
		tasks->unreadable += *done;
		return true;
	}
	while (ok && getline(&line, &capacity, file) > 0) {
		struct map_record map = { .pid = pid };
		const char *path = parse_map(line, &map);

		*done = true;
		if (path)
			ok = add_map(tasks, &map, tcsi_mapped_identify(files, &map, path));
	}
	free(line);
	fclose(file);
	return ok;
}

static bool scan_process(struct tasks *tasks, struct mapped_files *files, int pid)
{
	DIR *folder = tcsi_board_folder("/proc/%d/task", pid);
	bool ok = true, has_maps = false;
	const char *name;

	while ((name = tcsi_board_next(folder))) {
		int tid = atoi(name);
		struct task *thread = ok ? add_thread(tasks, pid, tid) : NULL;

		ok = thread != NULL;
		if (ok)
			tcsi_board_text(thread->name, COMM_SIZE, "/proc/%d/task/%d/comm", pid, tid);
		if (ok && !has_maps)
			ok = scan_maps(tasks, files, pid, tid, &has_maps);
	}
	return ok;
}

bool tcsi_tasks_scan(struct tasks *tasks, struct mapped_files *files, int pid)
{
	const char *name;
	bool ok = true;

	if (pid >= 0)
		return scan_process(tasks, files, pid);
	for (DIR *folder = tcsi_board_folder("/proc"); (name = tcsi_board_next(folder));)
		if (ok && atoi(name) > 0)
			ok = scan_process(tasks, files, atoi(name));
	return ok;
}

void tcsi_tasks_pack(const struct tasks *tasks, struct pack *pack)
{
	for (size_t i = 0; i < tasks->all.count; i++) {
		const struct task *task = table_entry(&tasks->all, i);

		if (task->alive || task->threads)
			tcsi_pack_name(pack, task->pid, task->tid, task->name);
		for (size_t k = 0; k < task->maps.count; k++)
			tcsi_pack_map(pack, task->tid, &task->maps.items[k], "");
	}
}

void tcsi_tasks_clear(struct tasks *tasks)
{
	for (size_t i = 0; i < tasks->all.count; i++)
		forget_maps(table_entry(&tasks->all, i));
	tcsi_table_clear(&tasks->all);
}
