// SPDX-License-Identifier: BSD-3-Clause
/* Marks the trace that CPUs lost by meeting at a shared sink, and drops what it delivered twice. */
#include "input/perf/file.h"

#include <inttypes.h>
#include <stdlib.h>

#include "util/sink_watch.h"
#include "util/sources.h"

/* A unit writes a timestamp as soon as it traces anything. */
#define SEARCHED_FOR_TIME 4096

struct watched_sink {
	int64_t id;
	struct sink_watch watch;
	struct perf_piece last; /* place for a loss at the end */
};

struct watched_cpu {
	int64_t number;
	struct sink_user user;
	bool seen;
};

struct collision_search {
	struct perf_file *file;
	struct table sinks;
	struct table cpus; /* filled first, since the watches point into it */
	bool begun, raw, follows_switches;
	uint64_t blind_until; /* the file does not tell which CPUs had the sink before then */
	uint64_t losses, repeats;
};

static int compare_events(const void *left, const void *right)
{
	const struct cpu_event *a = left, *b = right;

	return FIRST_ORDER(COMPARE(a->time, b->time), COMPARE(a->number, b->number));
}

/* In a stream, a CPU's sink is known only once the CPU has traced. */
static bool list_cpus(struct collision_search *search)
{
	const struct table *cpus = &search->file->cpus;

	for (size_t i = 0; i < cpus->count; i++) {
		int64_t number = ((const struct perf_cpu *)table_entry(cpus, i))->cpu;
		int64_t id = tcsi_perf_sink_of(search->file, number);

		if ((!search->begun && !tcsi_table_get(&search->cpus, &number)) ||
		    !tcsi_table_get(&search->sinks, &id))
			return false;
	}
	return true;
}

static struct watched_sink *sink_of(const struct collision_search *search,
				    const struct watched_cpu *cpu)
{
	int64_t id = tcsi_perf_sink_of(search->file, cpu->number);

	return tcsi_table_find(&search->sinks, &id);
}

static struct watched_cpu *find_cpu(const struct collision_search *search, int64_t number)
{
	return tcsi_table_find(&search->cpus, &number);
}

/* A file that begins in the middle has CPUs that leave the sink without having entered. */
static void find_blind_start(struct collision_search *search)
{
	const struct perf_file *file = search->file;

	if (search->begun || !file->recording->begins_late || !file->pieces.count)
		return;
	search->blind_until = file->pieces.items[0].time;
	for (size_t i = 0; i < file->history.cpus.count; i++) {
		const struct cpu_event *event = &file->history.cpus.items[i];
		struct watched_cpu *cpu = find_cpu(search, event->cpu);

		if (cpu && !cpu->seen && event->kind == CPU_SWITCH_OUT)
			search->blind_until = MAX(search->blind_until, event->time);
		if (cpu)
			cpu->seen = true;
	}
}

static bool add_loss(struct collision_search *search, struct perf_piece place)
{
	if (place.time <= search->blind_until)
		return true;
	search->losses++;
	place.from = place.to = place.time;
	return ARRAY_PUSH(&search->file->pieces, place);
}

static bool follow_event(struct collision_search *search, const struct cpu_event *event)
{
	struct watched_cpu *cpu = find_cpu(search, event->cpu);
	enum sink_event kind = event->is_start                ? SINK_START
			       : event->kind == CPU_SWITCH_IN ? SINK_SWITCH_IN
							      : SINK_SWITCH_OUT;

	if (!cpu || event->kind == CPU_RECORDS_LOST ||
	    (!event->is_start && !search->follows_switches))
		return true;
	sink_of(search, cpu)->last = (struct perf_piece){
		.time = event->time, .number = event->number, .cpu = event->cpu, .tid = -1
	};
	return !tcsi_sink_follow(&sink_of(search, cpu)->watch, &cpu->user, kind) ||
	       add_loss(search, sink_of(search, cpu)->last);
}

/* The last `size` bytes of the pieces before `end`. */
static struct tcs_error *read_tail(const struct perf_file *file, const struct perf_piece *end,
				   uint8_t *tail, size_t size)
{
	struct tcs_error *error = NULL;

	while (!error && size) {
		const struct perf_piece *piece = --end;
		size_t part = (size_t)MIN(piece->size, size);

		size -= part;
		error = tcsi_blob_read(file->trace, piece->offset + piece->size - part, tail + size,
				       part);
	}
	return error;
}

static bool source_has_time(const byte_array *bytes, unsigned vmid_size)
{
	const uint8_t *end = bytes->items + bytes->count;
	uint64_t time = 0;
	size_t size = 1;

	for (const uint8_t *next = tcsi_etm4_find_sync(bytes->items, end);
	     next < end && size && !time; next += size) {
		size = tcsi_etm4_packet_size(next, vmid_size);
		if (*next >> 1 == 1)
			tcsi_etm4_read_timestamp(next, &time);
	}
	return time != 0;
}

/* Without a timestamp other than 0, a program can well leave the same trace twice. */
static struct tcs_error *has_time(const struct perf_file *file, const struct perf_piece *piece,
				  bool *found)
{
	int64_t number = piece->cpu;
	const struct perf_cpu *cpu = tcsi_table_find(&file->cpus, &number);
	size_t size = (size_t)MIN(piece->size, SEARCHED_FOR_TIME);
	struct sources sources = { 0 };
	uint8_t frames[SEARCHED_FOR_TIME];
	struct tcs_error *error = tcsi_blob_read(file->trace, piece->offset, frames, size);

	if (!error && !tcsi_sources_add_frames(&sources, frames, size))
		error = tcsi_error_memory();
	for (size_t id = 1; !error && config_is_etm4(&cpu->config) && id <= TRACE_ID_LAST; id++)
		*found |= sources.bytes[id].count &&
			  source_has_time(&sources.bytes[id],
					  VMID_SIZE(cpu->config.registers.value[REG_TRCIDR2]));
	tcsi_sources_release(&sources);
	return error;
}

/* The pieces of one AUX record. */
static struct tcs_error *follow_run(struct collision_search *search, struct perf_piece *first,
				    struct perf_piece *end)
{
	struct watched_cpu *cpu = find_cpu(search, first->cpu);
	struct run_sample sample = { 0 };
	enum run_likeness likeness;
	struct tcs_error *error;
	bool truncated = false, repeats;
	const struct perf_piece *start = NULL;

	for (const struct perf_piece *piece = first; piece < end; piece++) {
		start = start || !piece->size ? start : piece;
		sample.size += piece->size;
		truncated |= !piece->size;
	}
	/* The recorder's own mark of a collision says nothing of who has the sink. */
	if (!cpu || first->raw || !start)
		return NULL;
	error = read_tail(search->file, end, sample.tail, tcsi_run_tail_size(sample.size));
	if (!error)
		error = tcsi_blob_read(search->file->trace, start->offset, sample.first_frame,
				       (size_t)MIN(start->size, FRAME_SIZE));
	if (error)
		return error;
	likeness = tcsi_sink_take_run(&sink_of(search, cpu)->watch, &cpu->user, &sample, truncated);
	repeats = likeness == RUN_REPEATS;
	if (likeness == RUN_IS_ALIKE)
		error = has_time(search->file, start, &repeats);
	search->repeats += repeats;
	for (; repeats && first < end; first++) {
		first->size = 0;
		first->continues = false;
	}
	return error;
}

static struct tcs_error *follow_all(struct collision_search *search)
{
	struct perf_file *file = search->file;
	size_t count = file->pieces.count, next_event = 0;
	const struct history *history = &file->history;
	struct tcs_error *error = NULL;

	for (size_t first = 0, end; !error && first <= count; first = end) {
		struct cpu_event until = { .time = TIME_LATEST, .number = UINT64_MAX };

		if (first < count)
			until = (struct cpu_event){ .time = file->pieces.items[first].time,
						    .number = file->pieces.items[first].number };
		for (; next_event < history->cpus.count &&
		       compare_events(&history->cpus.items[next_event], &until) < 0;
		     next_event++)
			if (!follow_event(search, &history->cpus.items[next_event]))
				return tcsi_error_memory();
		for (end = first + 1;
		     end < count && file->pieces.items[end].number == until.number;)
			end++;
		if (first < count)
			error = follow_run(search, file->pieces.items + first,
					   file->pieces.items + end);
	}
	for (size_t i = 0; !error && !file->more_follows && i < search->sinks.count; i++) {
		const struct watched_sink *sink = table_entry(&search->sinks, i);

		if (tcsi_sink_ends_with_loss(&sink->watch) && !add_loss(search, sink->last))
			error = tcsi_error_memory();
	}
	return error;
}

static struct tcs_error *search_on(struct collision_search *search)
{
	struct perf_file *file = search->file;

	if (!list_cpus(search))
		return tcsi_error_memory();
	search->follows_switches =
		file->history.has_switches && !file->has_cpu_switches && !search->raw;
	tcsi_perf_sort_pieces(file);
	if (file->history.cpus.count)
		qsort(file->history.cpus.items, file->history.cpus.count, sizeof(struct cpu_event),
		      compare_events);
	find_blind_start(search);
	search->begun = true;
	return follow_all(search);
}

struct tcs_error *tcsi_perf_find_collisions(struct perf_file *file)
{
	struct collision_search *search = file->collision_search;
	struct tcs_error *error = NULL;
	uint64_t places;

	if (!search) {
		search = file->collision_search = malloc(sizeof(*search));
		if (!search)
			return tcsi_error_memory();
		*search =
			(struct collision_search){ .file = file,
						   .sinks = TABLE_OF(struct watched_sink, int64_t),
						   .cpus = TABLE_OF(struct watched_cpu, int64_t) };
	}
	search->raw = file->pieces.count ? file->pieces.items[0].raw : search->raw;
	/* In a file with a ring for each thread, the records do not say which CPU they are from. */
	if (!file->per_thread && !file->untimed_runs)
		error = search_on(search);
	places = MAX(search->losses + search->repeats, file->collisions);
	if (!error && places && !file->more_follows)
		tcsi_warn(
			&file->capture->notes,
			"%s: trace may be missing at %" PRIu64
			" place%s, where threads on two CPUs met at a shared sink; record as root "
			"with csrecord, or with -a, or keep the program on one CPU with taskset",
			file->blob->name, places, plural(places));
	return error;
}

void tcsi_perf_collisions_free(struct perf_file *file)
{
	if (!file->collision_search)
		return;
	tcsi_table_clear(&file->collision_search->sinks);
	tcsi_table_clear(&file->collision_search->cpus);
	free(file->collision_search);
}
