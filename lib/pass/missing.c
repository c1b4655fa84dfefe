// SPDX-License-Identifier: BSD-3-Clause
#include "pass/missing.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ADVICE_SIZE 2048

static int compare_files(const void *left, const void *right)
{
	const struct missing_file *a = left, *b = right;

	if (a->public.entered != b->public.entered)
		return COMPARE(b->public.entered, a->public.entered);
	return strcmp(a->key.path, b->key.path);
}

void tcsi_rank_missing_files(struct diagnostics *diagnostics, const struct finder *finder)
{
	struct table *files = &diagnostics->missing_files;

	if (files->count)
		qsort(files->entries, files->count, sizeof(struct missing_file), compare_files);
	for (size_t i = 0; i < files->count; i++) {
		struct missing_file *file = table_entry(files, i);

		file->build_id = tcsi_build_id_text(&file->key.build_id);
		file->public.path = file->key.path;
		file->public.build_id = file->key.build_id.size ? file->build_id.text : NULL;
		file->public.sought = file->sought;
		if (!file->unusable)
			file->unusable = tcsi_finder_unusable(finder, file->sought);
		file->public.anonymous =
			file->kind == CODE_ANONYMOUS || file->kind == CODE_GENERATED;
	}
}

static bool is_other_machine(const struct tcs_image *image, bool aarch64)
{
	return image &&
	       tcsi_image_machine(image) == (aarch64 ? IMAGE_MACHINE_ARM : IMAGE_MACHINE_AARCH64);
}

static const char *machine_name(bool aarch64)
{
	return aarch64 ? "AArch64" : "32-bit Arm";
}

/* Whether a file that the user gave shows, by itself, why it did not help. */
static bool advise_on_file(const struct loads *loads, const struct given_file *file, bool aarch64,
			   char advice[ADVICE_SIZE])
{
	const struct load *load = tcsi_loads_find(loads, file);
	bool unplaced = !file->has_address && !(load && load->verdict == LOAD_PLACED);

	if (is_other_machine(file->image, aarch64))
		snprintf(advice, ADVICE_SIZE,
			 "%s is %s code, but the trace is of %s; give the build that ran",
			 file->path, machine_name(!aarch64), machine_name(aarch64));
	else if (unplaced && load && tcsi_image_needs_address(file->image))
		snprintf(advice, ADVICE_SIZE,
			 "give that code with --elf or --raw-image, or if it is in %s, say where "
			 "that was loaded: --elf FILE@0xADDRESS",
			 file->path);
	else if (unplaced && !file->image)
		snprintf(advice, ADVICE_SIZE,
			 "%s is a module, a debug file or an archive: a module that the trace does "
			 "not place needs @0xADDRESS, --modules or --kallsyms, a debug file its "
			 "program, and an archive unpacking",
			 file->path);
	else if (unplaced && tcsi_image_needs_address(file->image))
		snprintf(advice, ADVICE_SIZE,
			 "%s is position-independent, so say where it was loaded: --elf "
			 "FILE@0xADDRESS",
			 file->path);
	else
		return false;
	return true;
}

/* What to do about an address that no missing file explains. */
static void advise_on_address(const struct tcs_decoder *decoder, const struct first_gap *gap,
			      char advice[ADVICE_SIZE])
{
	const struct tcs_capture *capture = decoder->trace.capture;
	const struct given_file *file = capture->given.items;
	const struct loads *loads = &decoder->trace.code.loads;
	const struct image_segment *segments;
	size_t count;

	if (gap->source->index->buffer->recording) {
		snprintf(advice, ADVICE_SIZE,
			 "the recording maps no code there, or does not say which thread ran, as "
			 "in a "
			 "PID namespace; give that code with --elf FILE@0xADDRESS or --raw-image");
		return;
	}
	for (size_t i = 0; i < capture->given.count; i++)
		if (advise_on_file(loads, &file[i], gap->aarch64, advice))
			return;
	if (loads->partial) {
		snprintf(advice, ADVICE_SIZE,
			 "give that code with --elf FILE@0xADDRESS or --raw-image (load addresses "
			 "were sought in %s)",
			 loads->scope);
		return;
	}
	if (decoder->trace.code.patchings.count && gap->address >> 63) {
		snprintf(advice, ADVICE_SIZE,
			 "give a module's file with --elf, or other code with --raw-image; with "
			 "--kallsyms, the gaps say whose code it is");
		return;
	}
	if (!capture->given.count || !file->image || decoder->diagnostics.ran) {
		snprintf(advice, ADVICE_SIZE, "give that code with --elf or --raw-image");
		return;
	}
	segments = tcsi_image_segments(file->image, &count);
	snprintf(advice, ADVICE_SIZE,
		 "%s has code at 0x%" PRIx64 "-0x%" PRIx64
		 ", so give the file that ran, or where it was loaded: FILE@0xADDRESS",
		 file->path, segments[0].address + file->bias,
		 segments[count - 1].address + segments[count - 1].size + file->bias);
}

/* Each kind of missing code has a remedy of its own. */
enum remedy {
	REMEDY_OTHER_FILE,
	REMEDY_FILE,
	REMEDY_COPY,
	REMEDY_KERNEL_COPY,
	REMEDY_GUEST,
	REMEDY_COUNT,
};

static enum remedy remedy_for(const struct missing_file *file)
{
	switch (file->kind) {
	case CODE_ANONYMOUS:
		return REMEDY_COPY;
	case CODE_GENERATED:
		return REMEDY_KERNEL_COPY;
	case CODE_GUEST:
		return REMEDY_GUEST;
	default:
		return file->unusable ? REMEDY_OTHER_FILE : REMEDY_FILE;
	}
}

/* "2 files ... such as X; what to do". False if there are none with that remedy. */
static bool describe_files(const struct diagnostics *diagnostics, enum remedy remedy,
			   char text[ADVICE_SIZE])
{
	const struct missing_file *first = NULL;
	uint64_t entered = 0;
	size_t count = 0;

	for (size_t i = 0; i < diagnostics->missing_files.count; i++) {
		const struct missing_file *file = table_entry(&diagnostics->missing_files, i);

		if (remedy_for(file) != remedy)
			continue;
		first = first ? first : file;
		entered += file->public.entered;
		count++;
	}
	if (first && remedy == REMEDY_KERNEL_COPY)
		snprintf(text, ADVICE_SIZE,
			 "the trace enters code that the kernel generated %" PRIu64
			 " time%s, above all %s; only a copy of its memory has that (perf record "
			 "--kcore, or --raw-image FILE@0xADDRESS)",
			 entered, plural(entered), first->key.path);
	else if (first && remedy == REMEDY_GUEST)
		snprintf(text, ADVICE_SIZE,
			 "the trace enters a KVM guest %" PRIu64 " time%s; to decode that, give "
			 "its code with --elf FILE@0xADDRESS or --raw-image",
			 entered, plural(entered));
	else if (first && remedy == REMEDY_COPY)
		snprintf(text, ADVICE_SIZE,
			 "the trace enters JIT or anonymous code %" PRIu64
			 " time%s; give a copy of it with --raw-image FILE@0xADDRESS",
			 entered, plural(entered));
	else if (first && remedy == REMEDY_OTHER_FILE)
		snprintf(text, ADVICE_SIZE,
			 "%zu file%s that the trace enters %s found but cannot be used, above all "
			 "%s: %s; give the build that ran with --sysroot, --symdir or --elf",
			 count, plural(count), count == 1 ? "was" : "were", first->key.path,
			 first->unusable);
	else if (first)
		snprintf(text, ADVICE_SIZE,
			 "%zu file%s that the trace enters %s not found, above all %s; give %s "
			 "with --sysroot, --symdir or --elf (csdecode --format=summary tells more)",
			 count, plural(count), count == 1 ? "was" : "were", first->key.path,
			 count == 1 ? "it" : "them");
	return first != NULL;
}

struct tcs_error *tcsi_explain_missing_code(const struct tcs_decoder *decoder)
{
	const struct diagnostics *diagnostics = &decoder->diagnostics;
	const struct first_gap *gap = &diagnostics->first[TCS_GAP_MISSING_CODE];
	const char *name = source_file_name(gap->source);
	char advice[ADVICE_SIZE];

	for (enum remedy remedy = 0; remedy < REMEDY_COUNT; remedy++)
		if (describe_files(diagnostics, remedy, advice))
			return tcsi_error(TCS_ERROR_NOTHING_DECODED,
					  "%s: there is no code to decode with: %s", name, advice);
	advise_on_address(decoder, gap, advice);
	return tcsi_error(TCS_ERROR_NOTHING_DECODED,
			  "%s: there is no code for any traced address, such as 0x%" PRIx64 "; %s",
			  name, gap->address, advice);
}

void tcsi_note_missing_code(struct tcs_decoder *decoder)
{
	const struct diagnostics *diagnostics = &decoder->diagnostics;
	const struct tcs_capture *capture = decoder->trace.capture;
	const bool *ran = diagnostics->ran_in_state;
	char advice[ADVICE_SIZE];

	for (enum remedy remedy = 0; remedy < REMEDY_COUNT; remedy++)
		if (describe_files(diagnostics, remedy, advice))
			tcsi_warn(&decoder->trace.notes, "%s", advice);
	if (diagnostics->unmapped) {
		advise_on_address(decoder, &diagnostics->first_unmapped, advice);
		tcsi_warn(&decoder->trace.notes,
			  "%" PRIu64 " gap%s where code is missing, first at 0x%" PRIx64 "; %s",
			  diagnostics->unmapped, plural(diagnostics->unmapped),
			  diagnostics->first_unmapped.address, advice);
	}
	for (size_t i = 0; ran[0] != ran[1] && i < capture->given.count; i++)
		if (is_other_machine(capture->given.items[i].image, ran[1]))
			tcsi_warn(&decoder->trace.notes,
				  "%s was not used: it is %s code, but the trace is of %s",
				  capture->given.items[i].path, machine_name(!ran[1]),
				  machine_name(ran[1]));
}
