// SPDX-License-Identifier: BSD-3-Clause
/* Checks each record's size, reads its trailer, and notes what it says of threads and runs. */
#include "input/perf/file.h"

#define SAMPLE_TID 0x2
#define SAMPLE_TIME 0x4
#define SAMPLE_ID 0x40
#define SAMPLE_CPU 0x80
#define SAMPLE_STREAM_ID 0x200
#define SAMPLE_IDENTIFIER 0x10000

static const uint64_t trailer_order[] = { SAMPLE_TID,       SAMPLE_TIME, SAMPLE_ID,
					  SAMPLE_STREAM_ID, SAMPLE_CPU,  SAMPLE_IDENTIFIER };

uint64_t tcsi_perf_trailer_fields(const struct perf_attr *attr)
{
	uint64_t all = 0;

	for (size_t i = 0; i < COUNT_OF(trailer_order); i++)
		all |= trailer_order[i];
	return attr_has(attr, ATTR_BIT_SAMPLE_ID_ALL) ? attr->sample_type & all : 0;
}

/* What the recorder made up itself has the ID 0, and the trailer of the first event. */
static const struct perf_id *id_of(const struct perf_file *file, const struct perf_record *record)
{
	uint64_t id;

	if (!file->trailers_differ || record->size < 8)
		return NULL;
	id = load64(record->body + record->size - 8);
	return tcsi_table_find(&file->ids, &id);
}

static bool read_trailer(struct perf_file *file, struct perf_record *record,
			 const struct perf_id *id)
{
	uint64_t fields = tcsi_perf_trailer_fields(&file->attrs.items[id ? id->attr : 0]);
	struct perf_trailer *trailer = &record->trailer;

	*trailer = (struct perf_trailer){ -1, -1, -1, 0, (fields & SAMPLE_TIME) != 0 };
	for (size_t i = COUNT_OF(trailer_order); i--;) {
		const uint8_t *word;

		if (!(fields & trailer_order[i]))
			continue;
		if (record->size < 8)
			return false;
		record->size -= 8;
		word = record->body + record->size;
		if (trailer_order[i] == SAMPLE_TID) {
			trailer->pid = (int32_t)load32(word);
			trailer->tid = (int32_t)load32(word + 4);
		} else if (trailer_order[i] == SAMPLE_TIME) {
			trailer->time = load64(word);
		} else if (trailer_order[i] == SAMPLE_CPU) {
			trailer->cpu = (int32_t)load32(word);
		}
	}
	file->latest_time = MAX(file->latest_time, trailer->time);
	return true;
}

/*
 * Without -a or -C, perf asks for the CPU only in the trace event's records. Switches and exits
 * come from another event, but follow an ITRACE_START of the same target, which names the CPU.
 */
static bool settle_cpu(struct perf_file *file, struct perf_record *record, uint64_t key)
{
	struct perf_target *target;

	if (record->type == RECORD_ITRACE_START && record->trailer.cpu >= 0) {
		target = tcsi_table_get(&file->targets, &key);
		if (target)
			target->cpu = record->trailer.cpu;
		return target != NULL;
	}
	target = record->trailer.cpu < 0 ? tcsi_table_find(&file->targets, &key) : NULL;
	if (target)
		record->trailer.cpu = target->cpu;
	return true;
}

static int32_t field(const struct perf_record *record, size_t index)
{
	return (int32_t)load32(record->body + 4 * index);
}

bool tcsi_perf_add_task_event(struct perf_file *file, const struct perf_record *record,
			      struct task_event event)
{
	const struct perf_trailer *trailer = &record->trailer;

	if (event.pid < 0 || event.tid < 0)
		return true;
	event.time = trailer->time;
	event.number = file->records;
	event.synthetic |= !trailer->time && !trailer->tid;
	if (!trailer->has_time && !event.synthetic && event.kind != TASK_SEEN)
		file->untimed_tasks = true;
	return ARRAY_PUSH(&file->history.tasks, event);
}

/* Once is enough, because a FORK record announces each later use of the same numbers. */
static bool see_thread(struct perf_file *file, const struct perf_record *record, int32_t pid,
		       int32_t tid)
{
	int32_t key[2] = { pid, tid };

	if (tcsi_table_find(&file->seen_threads, key))
		return true;
	return tcsi_table_get(&file->seen_threads, key) &&
	       tcsi_perf_add_task_event(
		       file, record,
		       (struct task_event){ .kind = TASK_SEEN, .pid = pid, .tid = tid });
}

static bool add_cpu_event(struct perf_file *file, const struct perf_record *record,
			  enum cpu_event_kind kind, int32_t tid)
{
	const struct perf_trailer *trailer = &record->trailer;

	return trailer->cpu < 0 || !trailer->time ||
	       ARRAY_PUSH(&file->history.cpus,
			  (struct cpu_event){ trailer->time, file->records, kind, trailer->cpu,
					      MAX(tid, -1), record->type == RECORD_ITRACE_START,
					      kind == CPU_SWITCH_OUT &&
						      record->misc & MISC_PREEMPTED });
}

static struct tcs_error *on_lost(struct perf_file *file, struct perf_record *record)
{
	file->lost_records += MIN(load64(record->body + 8), UINT32_MAX);
	return memory_error_unless(add_cpu_event(file, record, CPU_RECORDS_LOST, -1));
}

static struct tcs_error *on_comm(struct perf_file *file, struct perf_record *record)
{
	struct task_event event = { .kind = record->misc & MISC_EXEC ? TASK_EXEC : TASK_NAME,
				    .pid = field(record, 0),
				    .tid = field(record, 1),
				    .command =
					    perf_string(file, record->body + 8, record->size - 8) };

	return memory_error_unless(event.command && tcsi_perf_add_task_event(file, record, event));
}

static struct tcs_error *on_task(struct perf_file *file, struct perf_record *record)
{
	struct task_event event = { .kind = record->type == RECORD_FORK ? TASK_FORK : TASK_EXIT,
				    .synthetic = (record->misc & MISC_SYNTHETIC_FORK) != 0,
				    .pid = field(record, 0),
				    .parent_pid = field(record, 1),
				    .tid = field(record, 2),
				    .parent_tid = field(record, 3) };

	/* A thread's own events end with it, so it may never be seen to leave the CPU. */
	if (event.kind == TASK_EXIT && !add_cpu_event(file, record, CPU_SWITCH_OUT, event.tid))
		return tcsi_error_memory();
	return memory_error_unless(tcsi_perf_add_task_event(file, record, event));
}

static struct tcs_error *on_start(struct perf_file *file, struct perf_record *record)
{
	uint64_t time = record->trailer.time;

	if (time && (!file->first_start || time < file->first_start))
		file->first_start = time;
	return memory_error_unless(see_thread(file, record, field(record, 0), field(record, 1)) &&
				   add_cpu_event(file, record, CPU_SWITCH_IN, field(record, 1)));
}

static struct tcs_error *on_switch(struct perf_file *file, struct perf_record *record)
{
	const struct perf_trailer *trailer = &record->trailer;
	enum cpu_event_kind kind = record->misc & MISC_SWITCH_OUT ? CPU_SWITCH_OUT : CPU_SWITCH_IN;

	file->history.has_switches = true;
	file->has_cpu_switches |= record->type == RECORD_SWITCH_CPU_WIDE;
	if (record->type == RECORD_SWITCH_CPU_WIDE &&
	    !see_thread(file, record, field(record, 0), field(record, 1)))
		return tcsi_error_memory();
	return memory_error_unless(see_thread(file, record, trailer->pid, trailer->tid) &&
				   add_cpu_event(file, record, kind, trailer->tid));
}

static struct tcs_error *on_aux(struct perf_file *file, struct perf_record *record)
{
	const struct perf_trailer *trailer = &record->trailer;
	uint64_t position = load64(record->body), size = load64(record->body + 8);
	struct perf_run run = { .start = position,
				.end = position + size,
				.flags = load64(record->body + 16),
				.time = trailer->time,
				.number = file->records,
				.cpu = MAX(trailer->cpu, -1),
				.tid = trailer->tid };

	if (position > INT64_MAX || size > INT64_MAX)
		return tcsi_perf_damaged(file, record->offset,
					 "an AUX record has an impossible size");
	if (run.flags & AUX_OVERWRITE) {
		run.start = position - MIN(size, position);
		run.end = position;
	}
	if (trailer->tid > 0 && !see_thread(file, record, trailer->pid, trailer->tid))
		return tcsi_error_memory();
	file->untimed_runs |= !trailer->time;
	return memory_error_unless(ARRAY_PUSH(&file->runs, run));
}

static struct tcs_error *on_time_conv(struct perf_file *file, struct perf_record *record)
{
	const uint8_t *body = record->body;
	uint64_t shift = load64(body), multiplier = load64(body + 8);
	struct clock *clock = &file->recording->clock;

	/* Within these limits, which are the kernel's, 64-bit arithmetic is exact. */
	*clock = (struct clock){ .usable = shift <= 32 && multiplier && multiplier <= UINT32_MAX,
				 .shift = (unsigned)shift,
				 .multiplier = multiplier,
				 .zero = load64(body + 16),
				 .mask = UINT64_MAX };
	if (record->size < 42)
		return NULL;
	clock->usable &= body[40] != 0;
	if (body[41]) {
		clock->cycles = load64(body + 24);
		clock->mask = load64(body + 32);
	}
	return NULL;
}

static struct tcs_error *on_kallsyms(struct perf_file *file, struct perf_record *record)
{
	size_t size = MIN(load32(record->body), record->size - 4);

	file->recording->hints.kallsyms = perf_string(file, record->body + 4, size);
	return memory_error_unless(file->recording->hints.kallsyms != NULL);
}

static const struct handler {
	enum record_type type;
	size_t smallest_body;
	struct tcs_error *(*handle)(struct perf_file *file, struct perf_record *record);
} handlers[] = {
	{ RECORD_SWITCH, 0, on_switch },
	{ RECORD_SWITCH_CPU_WIDE, 8, on_switch },
	{ RECORD_AUX, 24, on_aux },
	{ RECORD_ITRACE_START, 8, on_start },
	{ RECORD_MMAP, 32, tcsi_perf_on_map },
	{ RECORD_MMAP2, 64, tcsi_perf_on_map },
	{ RECORD_KSYMBOL, 16, tcsi_perf_on_ksymbol },
	{ RECORD_COMM, 8, on_comm },
	{ RECORD_FORK, 16, on_task },
	{ RECORD_EXIT, 16, on_task },
	{ RECORD_LOST, 16, on_lost },
	{ RECORD_HW_ID, 8, tcsi_perf_on_hw_id },
	{ RECORD_ATTR, 8, tcsi_perf_on_attr },
	{ RECORD_BUILD_ID, 28, tcsi_perf_on_build_id },
	{ RECORD_AUXTRACE_INFO, 8, tcsi_perf_on_info },
	{ RECORD_TIME_CONV, 24, on_time_conv },
	{ RECORD_FEATURE, 8, tcsi_perf_on_feature },
	{ RECORD_KALLSYMS, 4, on_kallsyms },
	{ RECORD_EVENT_IDS, 8, tcsi_perf_on_event_ids },
};

struct tcs_error *tcsi_perf_on_record(struct perf_file *file, struct perf_record *record)
{
	bool from_kernel = record->type < RECORD_ATTR;
	const struct perf_id *id = from_kernel ? id_of(file, record) : NULL;

	file->records++;
	for (size_t i = 0; i < COUNT_OF(handlers); i++) {
		if (handlers[i].type != record->type)
			continue;
		if (from_kernel && !file->attrs.count)
			return tcsi_perf_damaged(file, record->offset,
						 "a record comes before any event is described");
		if ((from_kernel && !read_trailer(file, record, id)) ||
		    record->size < handlers[i].smallest_body)
			return tcsi_perf_damaged(file, record->offset,
						 "a record is too short for its type");
		if (id && id->target && !settle_cpu(file, record, id->target))
			return tcsi_error_memory();
		return handlers[i].handle(file, record);
	}
	return NULL;
}
