// SPDX-License-Identifier: BSD-3-Clause
/* Writes saved counts. Everything is sorted and summed, so the order of the inputs leaves no mark.
 */
#include <lzma.h>
#include <stdlib.h>

#include "flow/pieces.h"
#include "pass/pass.h"
#include "pass/restore.h"
#include "util/bytes.h"
#include "util/writer.h"

/* Where code goes that no file holds: the stubs that the kernel adds to a module. */
#define OUTSIDE (UINT64_C(1) << 40)

struct row {
	const struct build *build; /* set once the table has stopped growing */
	struct saved_count count;
};

struct counted_path {
	struct path_key {
		uint64_t build, address, ways;
	} key;
	uint64_t times;
};

struct saver {
	struct tcs_health health;
	struct table builds;
	ARRAY(struct row) rows;
	struct table paths; /* struct counted_path */
	bool has_paths, has_tests, has_outcomes;
};

static int compare_hints(const struct build *a, const struct build *b)
{
	return FIRST_ORDER(strcmp(a->path, b->path), COMPARE(a->kind, b->kind),
			   COMPARE(a->machine, b->machine), COMPARE(a->address, b->address),
			   COMPARE(a->file_offset, b->file_offset), COMPARE(a->size, b->size));
}

static int compare_groups(const struct row *a, const struct row *b)
{
	const struct identity *x = &a->build->identity, *y = &b->build->identity;

	return FIRST_ORDER(memcmp(&x->build_id, &y->build_id, sizeof(x->build_id)),
			   COMPARE(x->digest, y->digest),
			   compare_texts(a->count.command, b->count.command),
			   compare_texts(a->count.test, b->count.test));
}

static unsigned shape_of(const struct tcs_range *range)
{
	return range->isa | (unsigned)range->branch << SHAPE_BRANCH_SHIFT |
	       (range->last_size == 2 ? SHAPE_SHORT : 0);
}

static int compare_rows(const void *left, const void *right)
{
	const struct tcs_range *a = &((const struct row *)left)->count.range,
			       *b = &((const struct row *)right)->count.range;

	return FIRST_ORDER(compare_groups(left, right), COMPARE(a->start, b->start),
			   COMPARE(a->end, b->end), COMPARE(a->count, b->count),
			   COMPARE(shape_of(a), shape_of(b)), COMPARE(a->flags, b->flags));
}

/* Of the places where one build was seen, the first in sorted order is kept. */
static bool add_row(struct saver *saver, const struct build *build, struct saved_count count)
{
	struct build *known = tcsi_table_get(&saver->builds, &build->identity);

	if (!known)
		return false;
	if (!known->path || compare_hints(build, known) < 0)
		*known = *build;
	saver->has_tests |= count.test != NULL;
	count.build = table_index(&saver->builds, known);
	return ARRAY_PUSH(&saver->rows, (struct row){ .count = count });
}

/* The next piece of a range that lies in one portion of one image, at its portable address. */
static struct tcs_range take_piece(struct pieces *pieces, const struct portable_image *portable)
{
	const struct tcs_mapping *first = pieces->mapping;
	const struct portion *portion =
		tcsi_portion_at(portable, pieces->address - first->bias, false);
	uint64_t start = pieces->address, end = pieces->range->end,
		 shift = (portion ? portion->portable - portion->address : OUTSIDE) - first->bias;
	struct tcs_range piece = *pieces->range;

	if (portion)
		end = start +
		      MIN(end - start, portion->size - (start - first->bias - portion->address));
	/* One image can lie in several mappings, in another way in every run. */
	piece.count = 0;
	do
		piece.count += tcsi_pieces_take(pieces, end);
	while (pieces->mapping && pieces->address < end && pieces->mapping->image == first->image &&
	       pieces->mapping->bias == first->bias);
	piece.start = start + shift;
	piece.end = pieces->address + shift;
	if (pieces->address != pieces->range->end) {
		piece.branch = TCS_BRANCH_NONE;
		piece.flags &= TCS_RANGE_SUSPECT | TCS_RANGE_PASSES_BRANCHES;
		piece.last_size = piece.isa == TCS_ISA_T32 ? 2 : 4;
	}
	return piece;
}

static struct tcs_error *add_traced(struct saver *saver, struct tcs_decoder *decoder,
				    const struct tcs_count *count)
{
	struct pieces pieces = pieces_of(count->context, &count->range);

	while (pieces.mapping) {
		struct saved_count saved = { .command = count->context->command,
					     .test = tcsi_test_of(decoder, count->context),
					     .times = count->times };
		const struct portable_image *portable;
		struct tcs_error *error =
			tcsi_describe_image(decoder, pieces.mapping->image, &portable);

		if (error)
			return error;
		saved.range = take_piece(&pieces, portable);
		/* Only wrong code makes such a range, and it must not spoil the whole file. */
		if (!tcsi_saved_range_is_sound(&saved.range))
			saver->health.gaps[TCS_GAP_CORRUPT] += count->times;
		else if (!add_row(saver, &portable->build, saved))
			return tcsi_error_memory();
	}
	return NULL;
}

/* Saved counts come straight from their files, so none is lost for want of its binary. */
static struct tcs_error *gather(struct saver *saver, struct tcs_decoder *decoder)
{
	const struct tcs_capture *capture = tcsi_pass_capture(decoder);
	struct tcs_error *error = NULL;
	const struct tcs_count *count;

	if (capture->buffers.count || !capture->saved.count) {
		error = tcs_decoder_count(decoder);
		saver->health = *tcsi_pass_traced_health(decoder);
	} else {
		error = tcsi_refuse_saved(decoder, false);
	}
	for (size_t i = 0; !error && (count = tcs_decoder_count_at(decoder, i)); i++)
		if (count->context->source->protocol != TCS_PROTOCOL_COUNTS)
			error = add_traced(saver, decoder, count);
	for (size_t i = 0; !error && i < capture->saved.count; i++) {
		const struct saved *saved = &capture->saved.items[i];

		tcsi_health_add(&saver->health, &saved->health);
		for (size_t j = 0; j < saved->counts.count; j++) {
			struct saved_count run = saved->counts.items[j];

			run.test = run.test ? run.test : tcsi_pass_restored(decoder)->test;
			if (!add_row(saver, &saved->builds.items[run.build], run))
				return tcsi_error_memory();
		}
	}
	return error;
}

static bool add_path(struct saver *saver, const struct build *build, struct saved_path from)
{
	const struct build *known = tcsi_table_find(&saver->builds, &build->identity);
	struct counted_path *path;

	if (!known)
		return true;
	path = tcsi_table_get(&saver->paths, &(struct path_key){ table_index(&saver->builds, known),
								 from.address, from.ways });
	if (path)
		path->times += from.times;
	return path;
}

static int compare_paths(const void *left, const void *right)
{
	const struct path_key *a = left, *b = right;

	return FIRST_ORDER(COMPARE(a->build, b->build), COMPARE(a->address, b->address),
			   COMPARE(a->ways, b->ways));
}

static struct tcs_error *add_traced_path(struct saver *saver, struct tcs_decoder *decoder,
					 const struct decision_path *from)
{
	struct saved_path path = { 0, from->key.address, from->key.ways, from->times };
	const struct portable_image *portable;
	struct tcs_error *error = tcsi_describe_image(decoder, from->image, &portable);
	const struct portion *portion =
		error ? NULL : tcsi_portion_at(portable, path.address, false);

	if (!portion)
		return error;
	path.address += portion->portable - portion->address;
	return add_path(saver, &portable->build, path) ? NULL : tcsi_error_memory();
}

/* The paths of only some runs would not fit the counts of all, so then none are kept. */
static struct tcs_error *gather_paths(struct saver *saver, struct tcs_decoder *decoder)
{
	const struct tcs_capture *capture = tcsi_pass_capture(decoder);
	const struct restored *restored = tcsi_pass_restored(decoder);
	struct tcs_error *error = NULL;

	saver->has_paths = restored->traced_paths || !capture->buffers.count;
	for (size_t i = 0; !error && restored->traced_paths && i < restored->paths.count; i++)
		error = add_traced_path(saver, decoder, table_entry(&restored->paths, i));
	for (size_t i = 0; !error && i < capture->saved.count; i++) {
		const struct saved *saved = &capture->saved.items[i];

		saver->has_paths &= saved->has_paths;
		for (size_t j = 0; j < saved->paths.count; j++)
			if (!add_path(saver, &saved->builds.items[saved->paths.items[j].build],
				      saved->paths.items[j]))
				return tcsi_error_memory();
	}
	if (saver->paths.count)
		qsort(saver->paths.entries, saver->paths.count, sizeof(struct counted_path),
		      compare_paths);
	return error;
}

/* The first is written wherever it will do, since more readers know it. */
static unsigned version_of(const struct saver *saver)
{
	return saver->has_paths || saver->has_tests || saver->has_outcomes ? 2 : 1;
}

static void sum_rows(struct saver *saver)
{
	struct row *rows = saver->rows.items;
	size_t kept = 0;

	for (size_t i = 0; i < saver->rows.count; i++) {
		rows[i].build = table_entry(&saver->builds, rows[i].count.build);
		saver->has_outcomes |= (rows[i].count.range.flags & TCS_RANGE_OUTCOME_TRACED) != 0;
	}
	qsort(rows, saver->rows.count, sizeof(*rows), compare_rows);
	for (size_t i = 1; i < saver->rows.count; i++) {
		if (compare_rows(&rows[kept], &rows[i]))
			rows[++kept] = rows[i];
		else
			rows[kept].count.times += rows[i].count.times;
	}
	saver->rows.count = kept + 1;
}

static void put_fixed(struct writer *out, uint64_t value)
{
	uint8_t bytes[8];

	store64(bytes, value);
	put_bytes(out, (const char *)bytes, sizeof(bytes));
}

static void put_text(struct writer *out, const char *text)
{
	size_t size = text ? strnlen(text, SAVED_LONGEST_TEXT) : 0;

	tcsi_put_varint(out, size);
	put_bytes(out, text ? text : "", size);
}

static const struct row *group_end(const struct row *row, const struct row *end)
{
	const struct row *first = row;

	while (row < end && !compare_groups(first, row))
		row++;
	return row;
}

static void put_group(struct writer *out, const struct saver *saver, const struct row *row,
		      const struct row *end)
{
	uint64_t previous = 0;

	put_text(out, row->count.command);
	if (version_of(saver) > 1)
		put_text(out, row->count.test);
	tcsi_put_varint(out, (uint64_t)(end - row));
	for (; row < end; row++) {
		const struct tcs_range *range = &row->count.range;

		tcsi_put_varint(out, range->start - previous);
		tcsi_put_varint(out, range->end - range->start);
		tcsi_put_varint(out, range->count);
		tcsi_put_varint(out, shape_of(range));
		tcsi_put_varint(out, range->flags);
		tcsi_put_varint(out, row->count.times);
		previous = range->start;
	}
}

static void put_paths(struct writer *out, const struct saver *saver, uint64_t build)
{
	const struct table *paths = &saver->paths;
	size_t end = count_up_to(paths->entries, paths->count, paths->entry_size, build);
	size_t first = build ? count_up_to(paths->entries, end, paths->entry_size, build - 1) : 0;
	uint64_t previous = 0;

	tcsi_put_varint(out, end - first);
	for (; first < end; first++) {
		const struct counted_path *path = table_entry(paths, first);

		tcsi_put_varint(out, path->key.address - previous);
		tcsi_put_varint(out, path->key.ways);
		tcsi_put_varint(out, path->times);
		previous = path->key.address;
	}
}

/* Returns the first row of the next build. */
static const struct row *put_build(struct writer *out, const struct saver *saver,
				   const struct row *row, const struct row *end)
{
	const struct build *build = row->build;
	const struct build_id *id = &build->identity.build_id;
	size_t groups = 0;

	tcsi_put_varint(out, id->size);
	put_bytes(out, (const char *)id->bytes, id->size);
	if (!id->size)
		put_fixed(out, build->identity.digest);
	tcsi_put_varint(out, build->kind);
	tcsi_put_varint(out, build->machine);
	put_text(out, *build->path ? build->path : "-");
	if (build->kind == BUILD_MEMORY) {
		tcsi_put_varint(out, build->address);
		tcsi_put_varint(out, build->file_offset);
		tcsi_put_varint(out, build->size);
	}
	for (const struct row *at = row; at < end && at->build == build; at = group_end(at, end))
		groups++;
	tcsi_put_varint(out, groups);
	for (; groups; groups--, row = group_end(row, end))
		put_group(out, saver, row, group_end(row, end));
	if (saver->has_paths)
		put_paths(out, saver, table_index(&saver->builds, build));
	return row;
}

static struct tcs_error *put_file(const struct saver *saver, FILE *stream)
{
	const struct row *row = saver->rows.items, *end = row + saver->rows.count;
	struct writer out = { 0 };

	put(&out, SAVED_MAGIC);
	tcsi_put_varint(&out, version_of(saver));
	if (version_of(saver) > 1)
		tcsi_put_varint(&out, saver->has_paths);
	tcsi_put_varint(&out, saver->health.suspect);
	for (size_t i = 0; i < SAVED_GAP_REASONS; i++)
		tcsi_put_varint(&out, saver->health.gaps[i]);
	tcsi_put_varint(&out, saver->builds.count);
	while (row < end)
		row = put_build(&out, saver, row, end);
	put_fixed(&out, lzma_crc64((const uint8_t *)out.text.items, out.text.count, 0));
	/* Until now the writer only collected, for the sake of the checksum. */
	out.stream = stream;
	return tcsi_writer_close(&out, NULL);
}

struct tcs_error *tcs_decoder_save(struct tcs_decoder *decoder, FILE *stream)
{
	struct saver saver = { .builds = TABLE_OF(struct build, struct identity),
			       .paths = TABLE_OF(struct counted_path, struct path_key) };
	struct tcs_error *error = gather(&saver, decoder);

	if (!error && !saver.rows.count)
		error = tcsi_error(TCS_ERROR_NOTHING_DECODED,
				   "no range of the decode is fit to be saved; check the code");
	if (!error)
		error = gather_paths(&saver, decoder);
	if (!error) {
		sum_rows(&saver);
		error = put_file(&saver, stream);
	}
	tcsi_table_clear(&saver.builds);
	tcsi_table_clear(&saver.paths);
	free(saver.rows.items);
	return error;
}
