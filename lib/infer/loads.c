// SPDX-License-Identifier: BSD-3-Clause
/* Decides where PIE programs, shared libraries and a kernel were loaded, and says so. */
#include "infer/loads.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "infer/load_search.h"

/* How much trace is read: a glance, a look, and more for as long as a file has no place. */
#define GLANCE (UINT64_C(64) << 10)
#define LOOK (UINT64_C(1) << 20)
#define LONG_LOOK (UINT64_C(16) << 20)
#define LONGEST_LOOK (UINT64_C(256) << 20)
#define CHEAP_FRACTION 8

/* By how many bits a fit must beat one that it overlaps. */
#define CLEAR_LEAD 12
/* With fewer addresses than this, even the right file may find no fit. */
#define FEW_SITES 8

static bool is_sought(const struct given_file *file)
{
	return file->image && !file->has_address &&
	       tcsi_image_machine(file->image) == IMAGE_MACHINE_AARCH64 &&
	       (tcsi_image_needs_address(file->image) || image_is_kernel(file->image));
}

static bool is_same_build(const struct tcs_image *a, const struct tcs_image *b)
{
	return strcmp(tcs_image_path(a), tcs_image_path(b)) == 0 ||
	       tcsi_build_id_equal(tcsi_image_build_id(a), tcsi_image_build_id(b));
}

static enum load_verdict judge(const struct load_search *search, const struct fit *fit)
{
	enum load_verdict verdict = fit->convincing ? LOAD_PLACED : LOAD_THIN;

	for (size_t i = 0; i < search->fits.count; i++) {
		const struct fit *rival = &search->fits.items[i];

		if (!extents_overlap(fit->extent, rival->extent) ||
		    (fit->bias == rival->bias &&
		     is_same_build(fit->file->image, rival->file->image)))
			continue;
		if (rival->bits >= fit->bits + CLEAR_LEAD)
			return LOAD_NO_FIT;
		if (rival->bits > fit->bits - CLEAR_LEAD && fit->convincing)
			verdict = LOAD_TIED;
	}
	return verdict;
}

/* These return false when memory runs out. */
static bool decide_file(struct loads *loads, const struct load_search *search,
			const struct given_file *file)
{
	bool scant = search->sites.count && search->sites.count < FEW_SITES;
	struct load failure = { file, scant ? LOAD_THIN : LOAD_NO_FIT, 0 };
	size_t before = loads->list.count;

	for (size_t i = 0; i < search->fits.count; i++) {
		const struct fit *fit = &search->fits.items[i];
		enum load_verdict verdict = fit->file == file ? judge(search, fit) : LOAD_NO_FIT;

		if (verdict == LOAD_PLACED &&
		    !ARRAY_PUSH(&loads->list, (struct load){ file, verdict, fit->bias }))
			return false;
		failure.verdict = MAX(failure.verdict, verdict);
	}
	return loads->list.count > before || ARRAY_PUSH(&loads->list, failure);
}

static bool decide(struct loads *loads, struct load_search *search, struct load_request request)
{
	const struct given_file *files = request.files;
	bool ok = tcsi_load_search_restart(search);

	loads->list.count = 0;
	for (size_t i = 0; ok && i < request.count; i++)
		ok = !is_sought(&files[i]) || tcsi_load_search_file(search, &files[i]);
	for (size_t i = 0; ok && i < request.count; i++)
		ok = !is_sought(&files[i]) || decide_file(loads, search, &files[i]);
	return ok;
}

/* A copy of memory takes no room: a file may lie over it, to name its code. */
static bool reserve_known(struct load_search *search, struct load_request request)
{
	for (size_t i = 0; i < request.count; i++) {
		const struct given_file *file = &request.files[i];

		if (file->image && !is_sought(file) &&
		    tcsi_image_machine(file->image) == IMAGE_MACHINE_AARCH64 &&
		    !ARRAY_PUSH(&search->taken, tcsi_load_extent(file->image, file->bias)))
			return false;
	}
	for (size_t i = 0; request.placed && i < request.placed->list.count; i++) {
		const struct placement *other = &request.placed->list.items[i];

		if (other->image && tcsi_image_machine(other->image) == IMAGE_MACHINE_AARCH64 &&
		    !ARRAY_PUSH(&search->taken, tcsi_load_extent(other->image, other->bias)))
			return false;
	}
	return true;
}

/* After a mere glance, only files that did not move are settled: others may have a second place. */
static bool is_settled(const struct loads *loads, uint64_t bytes)
{
	for (size_t i = 0; i < loads->list.count; i++)
		if (loads->list.items[i].verdict != LOAD_PLACED ||
		    (loads->list.items[i].bias && bytes < LOOK))
			return false;
	return true;
}

static struct tcs_error *look(struct loads *loads, struct load_sample *sample,
			      struct load_search *search, struct load_request request)
{
	uint64_t limit = MIN(MAX(LONG_LOOK, sample->total / CHEAP_FRACTION), LONGEST_LOOK);

	for (uint64_t bytes = GLANCE;; bytes = MIN(MAX(4 * bytes, LOOK), limit)) {
		struct tcs_error *error = tcsi_load_sample_extend(sample, bytes);

		if (error)
			return error;
		if (!decide(loads, search, request))
			return tcsi_error_memory();
		if (sample->complete || bytes == limit || is_settled(loads, bytes))
			return NULL;
	}
}

static void describe_scope(struct loads *loads, const struct load_sample *sample)
{
	bool small = sample->bytes < LOOK;

	loads->partial = !sample->complete;
	if (loads->partial)
		snprintf(loads->scope, sizeof(loads->scope),
			 "the first %" PRIu64 " %s of the trace",
			 sample->bytes >> (small ? 10 : 20), small ? "KiB" : "MiB");
	else
		snprintf(loads->scope, sizeof(loads->scope), "the trace");
}

static void report_place(const struct fit *fit, struct inferred *inferred, struct notes *notes)
{
	const struct tcs_image *image = fit->file->image;
	uint64_t address = tcsi_image_base(image) + fit->bias;
	const char *path = fit->file->path;

	if (fit->bias) {
		tcsi_note(&inferred->phrases, "%s at 0x%" PRIx64, tcs_image_name(image), address);
		tcsi_note(&inferred->options, "--elf=%s@0x%" PRIx64, path, address);
	}
	if (fit->bias && fit->contradicting && !tcsi_image_is_unpatched_kernel(image))
		tcsi_warn(notes,
			  "%s was placed at 0x%" PRIx64 ", but disagrees with the trace at %zu of "
			  "%zu addresses: the trace is damaged, or another build ran",
			  path, address, fit->contradicting, fit->contradicting + fit->agreeing);
}

/* One line for all the files that one thing kept from being placed. */
static void report_unplaced(const struct loads *loads, enum load_verdict verdict, bool harmless,
			    struct notes *notes)
{
	char *names = NULL;
	size_t size, count = 0;
	FILE *list = open_memstream(&names, &size);

	for (size_t i = 0; list && i < loads->list.count; i++)
		if (loads->list.items[i].verdict == verdict)
			fprintf(list, "%s%s", count++ ? ", " : "", loads->list.items[i].file->path);
	if (!list || fclose(list) != 0)
		notes->out_of_memory = true;
	else if (count)
		(harmless ? tcsi_note : tcsi_warn)(
			notes,
			"no load address was inferred for %s: %s in %s; if %s ran, give --elf "
			"FILE@0xADDRESS",
			names, tcsi_load_obstacle(verdict), loads->scope, count > 1 ? "one" : "it");
	free(names);
}

static void report(const struct loads *loads, const struct load_search *search,
		   struct inferred *inferred, struct notes *notes)
{
	size_t explained = 0;

	for (size_t i = 0; i < search->fits.count; i++) {
		const struct fit *fit = &search->fits.items[i];

		if (judge(search, fit) != LOAD_PLACED)
			continue;
		report_place(fit, inferred, notes);
		explained += tcsi_load_search_count(search, fit->extent);
	}
	report_unplaced(loads, LOAD_NO_FIT, explained >= search->sites.count, notes);
	report_unplaced(loads, LOAD_THIN, false, notes);
	report_unplaced(loads, LOAD_TIED, false, notes);
}

struct tcs_error *tcsi_loads_infer(struct loads *loads, struct load_request request,
				   struct source_list *source_list, struct notes *notes)
{
	struct load_sample sample;
	struct load_search search = { .sample = &sample };
	struct tcs_error *error;
	bool wanted = false;

	for (size_t i = 0; i < request.count; i++)
		wanted |= is_sought(&request.files[i]);
	if (!wanted)
		return NULL;
	error = tcsi_load_sample_init(&sample, source_list);
	if (!error && sample.readers.count)
		error = reserve_known(&search, request) ? look(loads, &sample, &search, request)
							: tcsi_error_memory();
	/* Without A64 trace there was nothing to go by, and other messages say why. */
	if (error || (!sample.sites.count && sample.complete))
		loads->list.count = 0;
	if (loads->list.count) {
		describe_scope(loads, &sample);
		report(loads, &search, &source_list->inferred, notes);
	}
	tcsi_load_search_clear(&search);
	tcsi_load_sample_clear(&sample);
	return error;
}

void tcsi_loads_clear(struct loads *loads)
{
	free(loads->list.items);
	*loads = (struct loads){ 0 };
}

struct load *tcsi_loads_find(const struct loads *loads, const struct given_file *file)
{
	for (size_t i = 0; i < loads->list.count; i++)
		if (loads->list.items[i].file == file)
			return &loads->list.items[i];
	return NULL;
}

const char *tcsi_load_obstacle(enum load_verdict verdict)
{
	if (verdict == LOAD_TIED)
		return "two files or addresses fit equally well";
	return verdict == LOAD_THIN ? "there is too little evidence" : "the code fits nowhere";
}
