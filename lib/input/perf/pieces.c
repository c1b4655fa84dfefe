// SPDX-License-Identifier: BSD-3-Clause
/* Matches AUX records, which say where runs begin and end, with the trace that the file holds. */
#include "input/perf/file.h"

#include <inttypes.h>
#include <stdlib.h>

#define CHUNK_ALIGNMENT 8
#define TRBE_PADDING 0x70

/* The chunks and runs of one ring are taken in the order of their positions. */
struct matcher {
	struct perf_file *file;
	const struct perf_chunk *chunk, *chunks_end;
	struct perf_ring *ring;
};

static int compare_chunks(const void *left, const void *right)
{
	const struct perf_chunk *a = left, *b = right;

	if (a->ring != b->ring)
		return COMPARE(a->ring, b->ring);
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->number, b->number);
}

static int compare_runs(const void *left, const void *right)
{
	const struct perf_run *a = left, *b = right;

	if (a->ring != b->ring)
		return COMPARE(a->ring, b->ring);
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->number, b->number);
}

/* A recorder pads each chunk to eight bytes, and positions do not count that. */
static void clip_padding(struct perf_file *file)
{
	for (size_t i = 1; i < file->chunks.count; i++) {
		struct perf_chunk *next = &file->chunks.items[i], *chunk = next - 1;

		if (chunk->ring == next->ring && chunk->end > next->start &&
		    chunk->end - next->start < CHUNK_ALIGNMENT)
			chunk->end = next->start;
	}
}

/* When a trace unit fails to start, the kernel reports that without the sink's format. */
static void settle_empty_runs(struct perf_file *file)
{
	bool raw = false;

	for (size_t i = 0; i < file->runs.count; i++) {
		const struct perf_run *run = &file->runs.items[i];

		if (run->flags & AUX_FORMAT_RAW)
			raw = true;
		else if (run->end > run->start)
			return;
	}
	for (size_t i = 0; raw && i < file->runs.count; i++)
		file->runs.items[i].flags |= AUX_FORMAT_RAW;
}

/* The chunk with the first byte from `start` to `end` that the file has; snapshots may overlap. */
static const struct perf_chunk *find_chunk(struct matcher *matcher, uint64_t start, uint64_t end)
{
	const struct perf_chunk *best;

	while (matcher->chunk < matcher->chunks_end &&
	       matcher->chunk->end <= MAX(start, matcher->chunk->start))
		matcher->chunk++;
	best = matcher->chunk;
	if (start >= end || best == matcher->chunks_end || best->start >= end)
		return NULL;
	for (const struct perf_chunk *next = best + 1;
	     best->end < end && next < matcher->chunks_end && next->start <= start; next++)
		if (next->end > best->end)
			best = next;
	matcher->chunk = best;
	return best;
}

static bool add_piece(struct perf_file *file, const struct perf_run *run, uint64_t offset,
		      uint64_t size, bool continues)
{
	return ARRAY_PUSH(&file->pieces,
			  (struct perf_piece){ .offset = offset,
					       .size = size,
					       .from = run->from,
					       .to = run->time,
					       .time = run->time,
					       .number = run->number,
					       .serial = file->pieces.count,
					       .cpu = run->cpu,
					       .tid = file->per_thread ? (int32_t)run->ring : -1,
					       .raw = (run->flags & AUX_FORMAT_RAW) != 0,
					       .continues = continues });
}

static bool add_loss(struct perf_file *file, const struct perf_run *run)
{
	return add_piece(file, run, 0, 0, false);
}

static struct tcs_error *is_padding(const struct blob *blob, uint64_t offset, uint64_t end,
				    bool *padding)
{
	uint8_t bytes[4096];

	for (*padding = true; *padding && offset < end; offset += sizeof(bytes)) {
		size_t size = (size_t)MIN(end - offset, sizeof(bytes));
		struct tcs_error *error = tcsi_blob_read(blob, offset, bytes, size);

		if (error)
			return error;
		for (size_t i = 0; i < size; i++)
			*padding &= !bytes[i] || bytes[i] == TRBE_PADDING;
	}
	return NULL;
}

/* Keeps the trace up to `end` that no AUX record describes. `like` stands in for that record. */
static struct tcs_error *match_unclaimed(struct matcher *matcher, struct perf_run like,
					 uint64_t end)
{
	struct perf_file *file = matcher->file;
	const struct perf_chunk *chunk;

	like.from = file->untimed_runs ? TIME_EARLIEST : MIN(matcher->ring->time, like.time);
	like.cpu = file->per_thread ? -1 : (int32_t)like.ring;
	while ((chunk = find_chunk(matcher, matcher->ring->position, end))) {
		uint64_t start = MAX(matcher->ring->position, chunk->start);
		uint64_t offset = chunk->offset + (start - chunk->start);
		uint64_t size = MIN(end, chunk->end) - start;
		bool padding;
		struct tcs_error *error = is_padding(file->trace, offset, offset + size, &padding);

		if (error)
			return error;
		matcher->ring->position = start + size;
		if (padding)
			continue;
		file->without_record++;
		if (end == UINT64_MAX)
			like.number = MAX(like.number, chunk->number);
		if (!add_piece(file, &like, offset, size, false))
			return tcsi_error_memory();
	}
	return NULL;
}

/* Whether a run only seems to begin in a chunk: in its padding, because the next was dropped. */
static bool begins_in_padding(const struct matcher *matcher, const struct perf_run *run)
{
	const struct perf_chunk *chunk = matcher->chunk;

	return run->start > chunk->start && run->end > chunk->end &&
	       chunk->end - run->start < CHUNK_ALIGNMENT &&
	       (chunk + 1 == matcher->chunks_end || chunk[1].start > chunk->end);
}

static bool match_data(struct matcher *matcher, const struct perf_run *run)
{
	struct perf_file *file = matcher->file;
	uint64_t at = MAX(run->start, matcher->ring->position);
	bool snapshot = file->snapshot || run->flags & AUX_OVERWRITE;
	bool missing = false, begun = false;
	const struct perf_chunk *chunk;

	while ((chunk = find_chunk(matcher, at, run->end))) {
		uint64_t start = MAX(at, chunk->start), end = MIN(run->end, chunk->end);
		bool hole = start > at;

		if (begins_in_padding(matcher, run)) {
			matcher->chunk++;
			continue;
		}
		/* Frames count from the start of the run, wherever the data resumes. */
		if ((hole || !begun) && !(run->flags & AUX_FORMAT_RAW))
			start += (run->start - start) % FRAME_SIZE;
		missing |= hole;
		if (hole && !add_loss(file, run))
			return false;
		if (start < end && !add_piece(file, run, chunk->offset + (start - chunk->start),
					      end - start, begun && !hole))
			return false;
		begun = start < end;
		at = end;
	}
	matcher->ring->position = MAX(matcher->ring->position, run->end);
	/* Nobody asked for what came after the last snapshot. */
	if (at < run->end && (!snapshot || matcher->chunk < matcher->chunks_end)) {
		missing = true;
		if (!add_loss(file, run))
			return false;
	}
	file->without_data += missing && !snapshot;
	return true;
}

/* A full TMC or ETB keeps its newest bytes, and a full TRBE its oldest. */
static struct tcs_error *match_run(struct matcher *matcher, const struct perf_run *run)
{
	struct perf_file *file = matcher->file;
	bool raw = (run->flags & AUX_FORMAT_RAW) != 0;
	uint64_t before = run->flags & (raw ? AUX_PARTIAL : AUX_PARTIAL | AUX_TRUNCATED);
	uint64_t after = run->flags & (raw ? AUX_COLLISION | AUX_TRUNCATED : AUX_COLLISION);
	struct tcs_error *error;

	if ((run->flags & AUX_FORMAT) > AUX_FORMAT_RAW)
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "%s: an AUX record has the unknown trace format 0x%" PRIx64
				  "; use a newer libtracecs",
				  file->blob->name, (run->flags & AUX_FORMAT) >> 8);
	error = match_unclaimed(matcher, *run, run->start);
	if (error)
		return error;
	/* No driver of a sink with frames reports a collision, but csrecord does. */
	if (!raw && run->flags & AUX_COLLISION)
		file->collisions++;
	else if (run->flags & (AUX_TRUNCATED | AUX_COLLISION))
		file->truncated++;
	else if (before)
		file->interrupted++;
	matcher->ring->time = run->time;
	return memory_error_unless((!before || add_loss(file, run)) && match_data(matcher, run) &&
				   (!after || add_loss(file, run)));
}

/* Trace that comes after a ring's last run. While more follows, its run may yet come. */
static struct tcs_error *match_rest(struct matcher *matcher)
{
	const struct perf_file *file = matcher->file;
	struct perf_run like = matcher->ring->last;
	uint64_t end = file->more_follows ? 0 : UINT64_MAX;

	for (const struct perf_chunk *chunk = matcher->chunk;
	     file->more_follows && chunk < matcher->chunks_end; chunk++)
		if (chunk->number <= file->unclaimed_before &&
		    chunk->end >= matcher->ring->position + CHUNK_ALIGNMENT)
			end = chunk->end;
	like.ring = matcher->ring->number;
	like.time = TIME_LATEST;
	return end ? match_unclaimed(matcher, like, end) : NULL;
}

static struct tcs_error *match_rings(struct perf_file *file)
{
	const struct perf_chunk *chunks = file->chunks.items;
	const struct perf_run *runs = file->runs.items;
	struct matcher matcher = { .file = file };
	struct tcs_error *error = NULL;

	for (size_t c = 0, r = 0; !error && (c < file->chunks.count || r < file->runs.count);) {
		int64_t number = MIN(c < file->chunks.count ? chunks[c].ring : INT64_MAX,
				     r < file->runs.count ? runs[r].ring : INT64_MAX);
		struct perf_ring *ring = matcher.ring = tcsi_table_get(&file->rings, &number);

		if (!ring)
			return tcsi_error_memory();
		file->recording->begins_late |= file->snapshot;
		matcher.chunk = chunks + c;
		while (c < file->chunks.count && chunks[c].ring == number)
			c++;
		matcher.chunks_end = chunks + c;
		for (; !error && r < file->runs.count && runs[r].ring == number; r++) {
			file->recording->begins_late |= !ring->begun && runs[r].start;
			ring->begun = true;
			ring->last = runs[r];
			error = match_run(&matcher, &runs[r]);
		}
		if (!error)
			error = match_rest(&matcher);
	}
	return error;
}

/* What is left of a chunk that has been matched can only be its padding. */
static void drop_matched_chunks(struct perf_file *file)
{
	size_t kept = 0;

	for (size_t i = 0; i < file->chunks.count; i++) {
		const struct perf_chunk *chunk = &file->chunks.items[i];
		const struct perf_ring *ring = tcsi_table_find(&file->rings, &chunk->ring);

		if (ring->position <= chunk->start ||
		    chunk->end >= ring->position + CHUNK_ALIGNMENT)
			file->chunks.items[kept++] = *chunk;
	}
	file->chunks.count = kept;
}

static void warn_of_losses(struct perf_file *file)
{
	struct notes *notes = &file->capture->notes;
	const char *name = file->blob->name;

	if (file->truncated)
		tcsi_warn(notes,
			  "%s: the kernel reported lost trace %" PRIu64
			  " time%s; record with a larger buffer (%s) or an address filter",
			  name, file->truncated, plural(file->truncated),
			  file->simpleperf ? "simpleperf record --aux-buffer-size 16M"
					   : "csrecord --buffer-size 16M, or perf record -m ,16M");
	if (file->interrupted)
		tcsi_warn(notes,
			  "%s: the trace was off %" PRIu64
			  " time%s (a pause, a window, or a stop to empty the sink), so what ran "
			  "meanwhile is missing",
			  name, file->interrupted, plural(file->interrupted));
	if (file->without_data)
		tcsi_warn(notes,
			  "%s: the recorder did not save all the trace of %" PRIu64
			  " AUX record%s; record with a larger buffer, and let the recorder finish",
			  name, file->without_data, plural(file->without_data));
	file->recording->lacks_records |= file->without_record && !file->snapshot;
	if (file->without_record)
		tcsi_warn(notes,
			  "%s: no AUX record describes %" PRIu64
			  " part%s of the trace, so restarts and losses there may go unnoticed",
			  name, file->without_record, plural(file->without_record));
}

struct tcs_error *tcsi_perf_find_pieces(struct perf_file *file)
{
	struct tcs_error *error;

	/* No array may be NULL, even when it is empty. */
	if (!ARRAY_RESERVE(&file->chunks, 1) || !ARRAY_RESERVE(&file->runs, 1) ||
	    !ARRAY_RESERVE(&file->pieces, 1))
		return tcsi_error_memory();
	qsort(file->chunks.items, file->chunks.count, sizeof(struct perf_chunk), compare_chunks);
	qsort(file->runs.items, file->runs.count, sizeof(struct perf_run), compare_runs);
	clip_padding(file);
	settle_empty_runs(file);
	error = match_rings(file);
	if (!error && file->more_follows)
		drop_matched_chunks(file);
	else if (!error)
		warn_of_losses(file);
	return error;
}

static int compare_pieces(const void *left, const void *right)
{
	const struct perf_piece *a = left, *b = right;

	if (a->time != b->time)
		return COMPARE(a->time, b->time);
	return a->number != b->number ? COMPARE(a->number, b->number)
				      : COMPARE(a->serial, b->serial);
}

void tcsi_perf_sort_pieces(struct perf_file *file)
{
	qsort(file->pieces.items, file->pieces.count, sizeof(struct perf_piece), compare_pieces);
}
