/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INPUT_PERF_FILE_H
#define TCS_INPUT_PERF_FILE_H

#include "input/capture.h"
#include "input/recording/private.h"
#include "util/bytes.h"
#include "util/perf_format.h"

#define RECORD_HEADER_SIZE 8
#define AUXTRACE_SIZE 48
#define READ_SIZE ((size_t)1 << 17)

#define NO_SINK (-1)

/* When a ring, or a sink, was last emptied. */
struct drain {
	int64_t key;
	uint64_t time;
};

/* The pieces that go to one buffer. */
struct group {
	struct group_key {
		int64_t raw;
		int64_t number; /* of the CPU if raw, otherwise of the sink */
	} key;
	struct buffer *buffer;
	struct blob *joined; /* a copy of its trace, if any run lies in several places */
};

struct perf_attr {
	uint32_t type;
	uint64_t config, sample_type, flags;
};

static inline bool attr_has(const struct perf_attr *attr, enum attr_bit bit)
{
	return attr->flags >> bit & 1;
}

struct perf_id {
	uint64_t id;
	size_t attr;
	uint64_t target; /* the same for all events' IDs of one CPU and thread; 0 if not known */
};

/* The CPU that the records of a target have named last. */
struct perf_target {
	uint64_t target;
	int32_t cpu;
};

/* The fields that end each record of the kernel's. Absent ones are -1, or 0 for the time. */
struct perf_trailer {
	int32_t pid, tid, cpu;
	uint64_t time;
	bool has_time;
};

struct perf_record {
	uint32_t type;
	uint16_t misc;
	const uint8_t *body;
	size_t size; /* of the body; without the trailer, once that is read */
	uint64_t offset; /* in the file, of it or of the record that wraps it */
	struct perf_trailer trailer;
};

/* An AUXTRACE record: bytes `start` to `end` of all that went through one AUX ring. */
struct perf_chunk {
	int64_t ring; /* a CPU, or a thread if the file is per_thread */
	uint64_t start, end;
	uint64_t offset; /* in the file's `trace` */
	uint64_t number;
};

/* An AUX record: what one run of the hardware put in a ring. */
struct perf_run {
	int64_t ring;
	uint64_t start, end;
	uint64_t flags;
	uint64_t from, time, number;
	int32_t cpu, tid;
};

/* The part of a run that the file holds. An empty piece stands for a loss. */
struct perf_piece {
	uint64_t offset, size;
	uint64_t from, to;
	uint64_t time, number, serial; /* to sort by */
	int32_t cpu, tid;
	bool raw;
	bool continues; /* the piece before it, from another AUXTRACE record */
};

struct perf_cpu {
	int64_t cpu;
	struct trace_config config;
	int64_t sink;
	bool has_hw_id;
};

struct perf_hw_id {
	int64_t sink;
	int32_t cpu, id;
};

struct perf_build_id {
	const char *path;
	struct build_id id;
	bool conflicting;
};

struct perf_ring {
	int64_t number;
	uint64_t saved; /* the end of its latest chunk */
	uint64_t position; /* all before it is dealt with */
	uint64_t time; /* of the latest run that is */
	struct perf_run last; /* that run */
	bool begun;
};

/* Where a round ended: after that record, and with that time the latest so far. */
struct round_end {
	uint64_t number, time;
};

/*
 * All that is gathered while a file is read. Tasks, CPU events, runs and pieces are used up each
 * time that it is digested: once for a file, and again and again for a stream.
 */
struct perf_file {
	struct tcs_capture *capture;
	const struct blob *blob;
	const struct blob *trace; /* `blob`, unless the trace had to be unpacked */
	struct recording *recording;

	struct walk *walk; /* while more follows */
	struct round_end rounds[4]; /* the latest first */
	uint64_t unclaimed_before; /* chunks up to this record have waited long enough for their
				      runs */
	bool is_pipe, is_live, more_follows;
	bool simpleperf, compressed;
	bool unfinished; /* its recorder never wrote the header's sizes */
	bool cut_short;
	bool trailers_differ;

	uint64_t records;
	ARRAY(struct perf_attr) attrs;
	struct table ids, targets;
	char event_names[256];
	struct table build_ids;
	size_t identified_maps;

	uint32_t auxtrace_type, pmu_type;
	struct table cpus;
	struct table hw_ids;
	bool snapshot;
	bool virtual_timestamps; /* on every CPU */
	bool has_cpu_switches; /* records of all tasks, not only of the traced */

	bool has_chunks, per_thread, several_rings;
	int64_t first_ring;
	struct table rings;
	struct table ring_drains, sink_drains;
	ARRAY(struct perf_chunk) chunks;
	ARRAY(struct perf_run) runs;
	ARRAY(struct perf_piece) pieces;
	uint64_t without_data, without_record, truncated, interrupted; /* runs */
	struct collision_search *collision_search;
	uint64_t collisions; /* of CPUs at a shared sink, that the recorder has marked */
	uint64_t first_start; /* the time of the earliest ITRACE_START, or 0 */

	struct table groups; /* of pieces, one for each buffer */
	size_t known_hw_ids; /* when the buffers got their units */
	uint64_t dealt; /* pieces */

	struct history history;
	struct table seen_threads;
	uint64_t latest_time; /* 0 if no record has one */
	uint64_t lost_records, hidden_maps;
	int64_t command; /* the first thread to exec; or 0 */
	bool command_ended;
	bool untimed_tasks, untimed_runs;
};

static inline const char *perf_string(struct perf_file *file, const uint8_t *bytes, size_t size)
{
	return tcsi_recording_string(file->recording, (const char *)bytes, size);
}

static inline struct tcs_error *memory_error_unless(bool ok)
{
	return ok ? NULL : tcsi_error_memory();
}

/* read.c */
bool tcsi_perf_is_pipe_form(const struct blob *blob);

/* The caller is to own the file's recording. Clear the file unless this fails. */
struct tcs_error *tcsi_perf_file_init(struct perf_file *file, struct tcs_capture *capture,
				      const struct blob *blob);
void tcsi_perf_file_clear(struct perf_file *file);

/* Turns the records so far into the recording, and into buffers. `directory` may be NULL. */
struct tcs_error *tcsi_perf_digest(struct perf_file *file, const char *directory);

struct tcs_error *tcsi_perf_damaged(const struct perf_file *file, uint64_t offset,
				    const char *cause) NEVER_NULL;

/* header.c: reads the header, the features, and then the records. */
struct tcs_error *tcsi_perf_read_sections(struct perf_file *file);
struct tcs_error *tcsi_perf_on_attr(struct perf_file *file, struct perf_record *record);
struct tcs_error *tcsi_perf_on_event_ids(struct perf_file *file, struct perf_record *record);
struct tcs_error *tcsi_perf_on_feature(struct perf_file *file, struct perf_record *record);

/*
 * walk.c: gives each record from `offset` to `end` to tcsi_perf_on_record(). While more follows, it
 * stops before a record that is not whole, and goes on from there next time.
 */
struct tcs_error *tcsi_perf_walk(struct perf_file *file, uint64_t offset, uint64_t end);
uint64_t tcsi_perf_walk_offset(const struct perf_file *file);
void tcsi_perf_walk_free(struct perf_file *file);

/* unpack.c */
struct tcs_error *tcsi_perf_unpack_trace(struct perf_file *file);

/* records.c */
uint64_t tcsi_perf_trailer_fields(const struct perf_attr *attr);
struct tcs_error *tcsi_perf_on_record(struct perf_file *file, struct perf_record *record);
bool tcsi_perf_add_task_event(struct perf_file *file, const struct perf_record *record,
			      struct task_event event);

/* maps.c */
struct tcs_error *tcsi_perf_on_map(struct perf_file *file, struct perf_record *record);
struct tcs_error *tcsi_perf_on_ksymbol(struct perf_file *file, struct perf_record *record);
struct tcs_error *tcsi_perf_on_build_id(struct perf_file *file, struct perf_record *record);
void tcsi_perf_apply_build_ids(struct perf_file *file);

/* units.c */
struct tcs_error *tcsi_perf_on_info(struct perf_file *file, struct perf_record *record);
struct tcs_error *tcsi_perf_on_hw_id(struct perf_file *file, struct perf_record *record);
void tcsi_perf_apply_hw_ids(struct perf_file *file);
int64_t tcsi_perf_sink_of(const struct perf_file *file, int64_t cpu);
struct tcs_error *tcsi_perf_add_raw_unit(struct perf_file *file, struct buffer *buffer, int cpu);
struct tcs_error *tcsi_perf_add_sink_units(struct perf_file *file, struct buffer *buffer,
					   int64_t sink);

/* times.c: the first comes before the history is replayed, the second after. */
void tcsi_perf_settle_times(struct perf_file *file);
struct tcs_error *tcsi_perf_time_runs(struct perf_file *file);
int64_t tcsi_perf_ring_of(const struct perf_file *file, const struct perf_run *run);

/* pieces.c: matches runs with chunks. */
struct tcs_error *tcsi_perf_find_pieces(struct perf_file *file);
void tcsi_perf_sort_pieces(struct perf_file *file); /* by time */

/* collisions.c: adds pieces for what a shared sink has lost, and empties those that it repeated. */
struct tcs_error *tcsi_perf_find_collisions(struct perf_file *file);
void tcsi_perf_collisions_free(struct perf_file *file);

/* buffers.c: deals the pieces out to new buffers of the capture. */
struct tcs_error *tcsi_perf_make_buffers(struct perf_file *file);

#endif
