// SPDX-License-Identifier: BSD-3-Clause
/* How far a coverage can be believed: what is missing, contradicted, or taken on trust. */
#include <stdarg.h>
#include <stdio.h>

#include "code/uses.h"
#include "coverage/model.h"
#include "flow/check.h"
#include "image/image_private.h"
#include "pass/pass.h"

/* ELFCOMPRESS_ZSTD, which older headers lack. */
#define COMPRESSED_WITH_ZSTD 2

/* An image, and the buffer of trace that ran in it. */
struct image_use {
	const struct tcs_image *image;
	const struct buffer *buffer;
};

static struct binary *in_scope(const struct tcs_coverage *coverage, const struct tcs_image *image)
{
	for (size_t i = 0; i < coverage->objects.list.count; i++) {
		struct binary *object = &coverage->objects.list.items[i];

		if (object->in_scope &&
		    (object->image == image || tcsi_same_build(object->image, image)))
			return object;
	}
	return NULL;
}

/* Whether the input has the file's build ID, or a copy of memory that agrees with it. */
static bool is_verified(const struct tcs_decoder *decoder, struct image_use use)
{
	const struct build_id *id = tcsi_image_build_id(use.image);
	const struct use *given = tcsi_table_find(&tcsi_pass_trace(decoder)->code.uses, &use.image);
	const struct layout *maps;

	if (use.buffer->raw)
		return false;
	if (!use.buffer->recording)
		return given && given->compared &&
		       (!given->best.different || image_is_kernel(use.image));
	maps = tcsi_recording_all_maps(use.buffer->recording);
	for (size_t i = 0; tcsi_build_id_known(id) && i < maps->count; i++)
		if (tcsi_build_id_equal(id, &maps->maps[i]->build_id))
			return true;
	return false;
}

/* Saved counts are passed over: they are used with no other build than they were made with. */
static bool mark_unverified(struct tcs_coverage *coverage)
{
	struct table seen = TABLE_OF(struct image_use, struct image_use);
	const struct tcs_count *count;
	bool ok = true;

	for (size_t i = 0; ok && (count = tcs_decoder_count_at(coverage->decoder, i)); i++) {
		const struct source *source = (const struct source *)count->context->source;
		struct image_use use = { count->range.mapping->image, NULL };
		struct binary *object;

		if (source->public.protocol == TCS_PROTOCOL_COUNTS || !use.image->code)
			continue;
		use.buffer = source->index->buffer;
		if (tcsi_table_find(&seen, &use))
			continue;
		ok = tcsi_table_get(&seen, &use);
		object = in_scope(coverage, use.image);
		if (object && !is_verified(coverage->decoder, use))
			object->unverified = true;
	}
	tcsi_table_clear(&seen);
	return ok;
}

/*
 * A range is also suspect if it only follows a kernel's open patch site or a stale return address.
 * That says nothing against the code, and leaving it out can only lower the coverage.
 */
static bool contradicts_code(const struct tcs_count *count)
{
	return tcsi_range_contradicts(context_of(count->context)->space, count->range);
}

static const struct tcs_image *find_contradicted(const struct tcs_coverage *coverage)
{
	const struct table *suspects = &tcsi_pass_diagnostics(coverage->decoder)->suspect_images;
	const struct tcs_count *count;

	for (size_t i = 0; i < suspects->count; i++) {
		const struct suspect_image *suspect = table_entry(suspects, i);

		if ((suspect->strays || suspect->blanks) && in_scope(coverage, suspect->image))
			return suspect->image;
	}
	for (size_t i = 0; (count = tcs_decoder_count_at(coverage->decoder, i)); i++)
		if (count->range.flags & TCS_RANGE_SUSPECT && contradicts_code(count) &&
		    in_scope(coverage, count->range.mapping->image))
			return count->range.mapping->image;
	return NULL;
}

bool tcsi_has_zstd_lines(const struct tcs_image *image)
{
	const struct elf_section *section =
		image->names ? tcsi_elf_section(image->names, ".debug_line") : NULL;
	GElf_Chdr header;

	return section && gelf_getchdr(section->handle, &header) &&
	       header.ch_type == COMPRESSED_WITH_ZSTD;
}

/* Its lines are in no total, and by default it is left out of the scope for want of them. */
static const struct tcs_image *find_unreadable_lines(const struct binaries *objects)
{
	for (size_t i = 0; i < objects->list.count; i++) {
		const struct binary *object = &objects->list.items[i];

		if ((object->in_scope || (object->ran && objects->rule != SCOPE_NAMED &&
					  !tcsi_is_system_library(object))) &&
		    tcsi_has_zstd_lines(object->image))
			return object->image;
	}
	return NULL;
}

static const struct tcs_image *find_partial_dwarf(const struct binaries *objects)
{
	for (size_t i = 0; i < objects->list.count; i++)
		if (objects->list.items[i].in_scope && objects->list.items[i].image->lacks_part)
			return objects->list.items[i].image;
	return NULL;
}

static const struct missing_file *find_missing(const struct tcs_decoder *decoder,
					       const char *const *names)
{
	const struct table *files = &tcsi_pass_diagnostics(decoder)->missing_files;

	for (size_t i = 0; i < files->count; i++) {
		const struct missing_file *file = table_entry(files, i);

		if (tcsi_missing_may_be_in_scope(file, names))
			return file;
	}
	return NULL;
}

/* Counts do not keep the names of the binaries that were missing when they were saved. */
static const char *find_counts_that_lacked_code(const struct tcs_capture *capture)
{
	for (size_t i = 0; i < capture->saved.count; i++)
		if (capture->saved.items[i].health.gaps[TCS_GAP_MISSING_CODE])
			return capture->saved.items[i].blob->name;
	return NULL;
}

/* Whether the scope could take in a binary of which not even the name is known. */
static bool is_open_ended(const char *const *names)
{
	if (!names || !*names)
		return true;
	while (*names && !strpbrk(*names, "*?["))
		names++;
	return *names != NULL;
}

static bool set_uncertain(struct tcs_coverage *coverage, const char *format, ...) PRINTF_LIKE(2, 3);

static bool set_uncertain(struct tcs_coverage *coverage, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&coverage->doubt, format, arguments) < 0)
		coverage->doubt = NULL;
	va_end(arguments);
	coverage->accuracy = TCS_COVERAGE_UNCERTAIN;
	return coverage->doubt != NULL;
}

static bool assess_incomplete(struct tcs_coverage *coverage, const char *const *names)
{
	const struct tcs_decoder *decoder = coverage->decoder;
	const struct tcs_image *contradicted = find_contradicted(coverage);
	const struct missing_file *missing = find_missing(decoder, names);
	const char *counts = find_counts_that_lacked_code(tcsi_pass_capture(decoder));

	if (contradicted)
		return set_uncertain(coverage, "the trace contradicts the code of %s; %s",
				     tcs_image_name(contradicted),
				     tcs_decoder_health(decoder)->gaps[TCS_GAP_MISSING_CODE]
					     ? "give the code that is missing, without which "
					       "returns can go astray, and check the build"
					     : "give the build that ran");
	if (missing)
		return set_uncertain(coverage,
				     "%s ran but %s, so it is in no total; give it with "
				     "--elf, --sysroot or --symdir, or name only the binaries to "
				     "measure with --object",
				     missing->key.path,
				     missing->unusable ? "the file that was found cannot be used"
						       : "was not found");
	if (tcsi_pass_diagnostics(decoder)->unmapped && is_open_ended(names))
		return set_uncertain(
			coverage, "code ran that no file was given for, so it is in no total; give "
				  "it with --elf, or name each binary to measure with --object");
	if (counts && is_open_ended(names))
		return set_uncertain(
			coverage,
			"code was missing when %s was saved, so it is in no total; save "
			"again with all binaries, or name each one to measure with "
			"--object",
			counts);
	if (tcs_decoder_health(decoder)->gaps[TCS_GAP_CORRUPT])
		return set_uncertain(
			coverage,
			"the trace is corrupt in places, and what was decoded just before "
			"those may not have run; check the build and the registers, or "
			"capture again");
	coverage->accuracy = TCS_COVERAGE_LOWER_BOUND;
	return true;
}

/* A kernel patches itself, and its copy is what is decoded. */
static const struct tcs_image *find_other_build(const struct tcs_coverage *coverage)
{
	const struct table *uses = &tcsi_pass_trace(coverage->decoder)->code.uses;

	for (size_t i = 0;
	     !tcsi_pass_capture(coverage->decoder)->ignore_build_id && i < uses->count; i++) {
		const struct use *use = table_entry(uses, i);

		if (use->best.different && !image_is_kernel(use->image) &&
		    in_scope(coverage, use->image))
			return use->image;
	}
	return NULL;
}

bool tcsi_coverage_assess(struct tcs_coverage *coverage, const char *const *names)
{
	const struct tcs_image *unreadable = find_unreadable_lines(&coverage->objects);
	const struct tcs_image *partial = find_partial_dwarf(&coverage->objects);
	const struct tcs_image *other = find_other_build(coverage);
	const struct covered_file *merged = tcsi_find_merged_file(coverage);
	const struct covered_file *stale = tcsi_find_stale_file(coverage, true);

	if (!mark_unverified(coverage))
		return false;
	if (unreadable)
		return set_uncertain(
			coverage,
			"this libelf cannot read the zstd-compressed line tables of %s; "
			"run objcopy --decompress-debug-sections on their file",
			tcs_image_name(unreadable));
	if (partial)
		return set_uncertain(
			coverage,
			"part of the DWARF of %s is missing, so the totals lack inlined "
			"functions; give its dwz, .dwp or .dwo files",
			tcs_image_name(partial));
	if (other)
		return set_uncertain(
			coverage,
			"the code of %s differs from the snapshot's memory; give the build that "
			"ran, or --ignore-build-id if a debugger changed it",
			tcs_image_name(other));
	if (merged)
		return set_uncertain(coverage,
				     "different functions have the same lines of %s, which may be "
				     "several files; build with a prefix map that keeps folders "
				     "apart, or if it is one file, give --source-map",
				     merged->path);
	if (stale)
		return set_uncertain(coverage, STALE_SOURCE, stale->path, stale->misfit_line);
	return tcs_decoder_health(coverage->decoder)->complete ||
	       assess_incomplete(coverage, names);
}
