// SPDX-License-Identifier: BSD-3-Clause
#include "pass/restore.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "flow/count_table.h"
#include "pass/decoder.h"

static const char other_build[] = "found only another build, which saved counts cannot use";

struct context_entry {
	struct context_key {
		const struct source *source;
		const char *command, *test;
		struct tcs_image *image;
		uintptr_t aarch64;
	} key;
	struct context *context;
	struct space *space;
};

struct restored_context {
	struct context context; /* first, so that its address leads here */
	const char *test;
};

struct build_entry {
	struct identity identity;
	struct tcs_image *image;
	const char *sought; /* set once the finder was asked in vain */
};

void tcsi_restored_clear(struct restored *restored)
{
	for (size_t i = 0; i < restored->contexts.count; i++) {
		struct context_entry *entry = table_entry(&restored->contexts, i);

		tcsi_space_free(entry->space);
		free(entry->context);
	}
	for (size_t i = 0; i < restored->images.count; i++)
		tcsi_portable_image_clear(table_entry(&restored->images, i));
	tcsi_table_clear(&restored->contexts);
	tcsi_table_clear(&restored->images);
	tcsi_table_clear(&restored->builds);
	tcsi_table_clear(&restored->paths);
	free(restored->sources);
	*restored = (struct restored){
		.contexts = TABLE_OF(struct context_entry, struct context_key),
		.images = TABLE_OF(struct portable_image, const void *),
		.builds = TABLE_OF(struct build_entry, struct identity),
		.health.complete = true,
		.paths = TABLE_OF(struct decision_path, struct decision_path_key),
		.test = restored->test,
	};
}

struct restored *tcsi_pass_restored(struct tcs_decoder *decoder)
{
	return &decoder->restored;
}

const char *tcsi_test_of(const struct tcs_decoder *decoder, const struct tcs_context *context)
{
	const struct restored_context *restored = (const void *)context;

	return context->source->protocol == TCS_PROTOCOL_COUNTS && restored->test
		       ? restored->test
		       : decoder->restored.test;
}

struct tcs_error *tcsi_refuse_saved(const struct tcs_decoder *decoder, bool needs_order)
{
	const struct selection *selection = &decoder->selection;
	const char *name;

	if (!decoder->trace.capture->saved.count)
		return NULL;
	name = decoder->trace.capture->saved.items[0].blob->name;
	if (needs_order)
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "%s: saved counts do not say in which order code ran, and this "
				  "report needs that, as --function does; give the trace itself, "
				  "or ask for a flat "
				  "profile, --format=annotate, --diff or coverage",
				  name);
	if (selects_part(selection) || selects_by_thread(selection) || selection->buffers.count ||
	    selection->values[TCS_SELECT_ID].count || selection->values[TCS_SELECT_CPU].count)
		return tcsi_error(
			TCS_ERROR_UNSUPPORTED,
			"%s: saved counts know no order, source or thread, so nothing can "
			"be selected from them; select when saving them",
			name);
	return NULL;
}

struct tcs_error *tcsi_describe_image(struct tcs_decoder *decoder, struct tcs_image *image,
				      const struct portable_image **result)
{
	struct portable_image *entry = tcsi_table_get(&decoder->restored.images, &image), made;
	struct tcs_error *error;

	*result = entry;
	if (!entry || entry->path)
		return entry ? NULL : tcsi_error_memory();
	error = tcsi_portable_image(decoder->trace.capture->finder, image, &made);
	if (error)
		tcsi_portable_image_clear(&made);
	else
		*entry = made;
	return error;
}

/* The first image of a build serves for all its counts, so that they add up in reports. */
static struct tcs_error *offer(struct tcs_decoder *decoder, struct tcs_image *image)
{
	const struct portable_image *portable;
	struct tcs_error *error = tcsi_describe_image(decoder, image, &portable);
	struct build_entry *entry;

	if (error)
		return error;
	entry = tcsi_table_get(&decoder->restored.builds, &portable->build.identity);
	if (entry && !entry->image)
		entry->image = image;
	return entry ? NULL : tcsi_error_memory();
}

/* Those that the trace ran, and those of the user's that the finder could not match by their ID. */
static struct tcs_error *offer_known(struct tcs_decoder *decoder)
{
	const struct tcs_capture *capture = decoder->trace.capture;
	struct tcs_error *error = NULL;

	for (size_t i = 0; !error && i < decoder->count_table.count; i++) {
		const struct tcs_count *count = table_entry(&decoder->count_table, i);

		error = offer(decoder, count->range.mapping->image);
	}
	for (size_t i = 0; !error && i < capture->given.count; i++) {
		struct tcs_image *image = capture->given.items[i].image;

		if (image && !tcsi_build_id_known(tcsi_image_build_id(image)))
			error = offer(decoder, image);
	}
	return error;
}

static struct tcs_error *find_build(struct tcs_decoder *decoder, const struct build *build)
{
	struct build_entry *entry = tcsi_table_get(&decoder->restored.builds, &build->identity);
	struct tcs_image *image;
	struct tcs_error *error;
	const char *sought;

	if (!entry || entry->image)
		return entry ? NULL : tcsi_error_memory();
	error = tcsi_find_build(decoder->trace.capture->finder, build, &image, &sought);
	if (!error && image)
		error = offer(decoder, image);
	entry = tcsi_table_find(&decoder->restored.builds, &build->identity);
	entry->sought = image ? other_build : sought;
	return error;
}

static const struct context *context_for(struct tcs_decoder *decoder, struct context_key key)
{
	struct context_entry *entry = tcsi_table_get(&decoder->restored.contexts, &key);
	struct placement placement = { .image = key.image, .spaces = SPACE_ANY };
	struct placements image = { .list = { &placement, 1, 1 } }, none = { 0 };
	struct restored_context *made;

	if (!entry || entry->context)
		return entry ? entry->context : NULL;
	entry->space = tcsi_space_new(&image, &none, SPACE_ANY, key.aarch64);
	made = entry->space ? malloc(sizeof(*made)) : NULL;
	if (!made)
		return NULL;
	made->test = key.test;
	entry->context = &made->context;
	*entry->context = (struct context){
		.public = { .source = &key.source->public,
			    .command = tcsi_contexts_command(&decoder->trace.contexts, key.command),
			    .pid = -1,
			    .tid = -1,
			    .context_id = -1,
			    .vmid = -1,
			    .exception_level = -1,
			    .aarch64 = key.aarch64 },
		.space = entry->space,
		.counted_as = entry->context,
		.selected = true,
	};
	return entry->context;
}

static bool note_missing(struct diagnostics *diagnostics, const struct build *build,
			 const char *sought, uint64_t times)
{
	struct missing_file *file =
		tcsi_diagnostics_missing(diagnostics, build->path, &build->identity.build_id);

	if (file) {
		file->sought = sought;
		file->unusable = sought == other_build ? other_build : NULL;
		file->public.entered += times;
	}
	return file != NULL;
}

/* `placed` is false if the image has no such code. */
static bool add_count(struct tcs_decoder *decoder, const struct source *source,
		      const struct portable_image *portable, const struct saved_count *count,
		      bool *placed)
{
	const struct portion *portion = tcsi_portion_at(portable, count->range.start, true);
	struct tcs_range range = count->range;
	const struct context *context = context_for(
		decoder, (struct context_key){ source, count->command, count->test, portable->image,
					       range.isa == TCS_ISA_A64 });

	*placed = false;
	if (!context || !portion || range.end - portion->portable > portion->size)
		return context != NULL;
	range.start += portion->address - portion->portable;
	range.end += portion->address - portion->portable;
	range.mapping = tcsi_space_find(context->space, range.start);
	*placed = range.mapping &&
		  tcsi_space_extent(context->space, range.start, range.end) == range.end;
	decoder->diagnostics.ran_selected |= *placed;
	return !*placed ||
	       tcsi_count_table_add(&decoder->count_table, &context->public, &range, count->times);
}

static bool restore_paths(struct tcs_decoder *decoder, const struct saved *saved)
{
	struct restored *restored = &decoder->restored;

	for (size_t i = 0; i < saved->paths.count; i++) {
		const struct saved_path *from = &saved->paths.items[i];
		const struct build_entry *build = tcsi_table_find(
			&restored->builds, &saved->builds.items[from->build].identity);
		const struct portion *portion = NULL;
		struct decision_path *path;

		if (build && build->image)
			portion = tcsi_portion_at(tcsi_table_find(&restored->images, &build->image),
						  from->address, true);
		if (!portion)
			continue;
		path = tcsi_table_get(&restored->paths,
				      &(struct decision_path_key){
					      from->address + portion->address - portion->portable,
					      from->ways, (uintptr_t)build->image });
		if (!path)
			return false;
		path->image = build->image;
		path->times += from->times;
	}
	return true;
}

/* Takes the counts of one build from `*next` on. */
static struct tcs_error *restore_build(struct tcs_decoder *decoder, size_t file, size_t *next)
{
	const struct saved *saved = &decoder->trace.capture->saved.items[file];
	size_t index = saved->counts.items[*next].build;
	const struct build *build = &saved->builds.items[index];
	struct tcs_error *error = find_build(decoder, build);
	const struct portable_image *portable = NULL;
	uint64_t times = 0, instructions = 0;
	const struct build_entry *entry;

	if (error)
		return error;
	entry = tcsi_table_find(&decoder->restored.builds, &build->identity);
	if (entry->image)
		portable = tcsi_table_find(&decoder->restored.images, &entry->image);
	for (; *next < saved->counts.count && saved->counts.items[*next].build == index; ++*next) {
		const struct saved_count *count = &saved->counts.items[*next];
		bool placed = false;

		if (portable &&
		    !add_count(decoder, &decoder->restored.sources[file], portable, count, &placed))
			return tcsi_error_memory();
		times += placed ? 0 : count->times;
		instructions += placed ? 0 : count->times * count->range.count;
	}
	if (!times)
		return NULL;
	decoder->restored.health.complete = false;
	decoder->restored.health.gaps[TCS_GAP_MISSING_CODE]++;
	if (!portable)
		return note_missing(&decoder->diagnostics, build, entry->sought, times)
			       ? NULL
			       : tcsi_error_memory();
	tcsi_warn(&decoder->trace.notes,
		  "%s: left out %" PRIu64 " instruction%s that ran where %s has no code, such as "
		  "in stubs that the kernel made for a module",
		  saved->blob->name, instructions, plural(instructions),
		  tcs_image_path(entry->image));
	return NULL;
}

/* A file that was emptied, or lost its start, would else be passed over as a dump of nothing. */
static struct tcs_error *refuse_strays(const struct tcs_decoder *decoder)
{
	const struct source_list *source_list = &decoder->trace.source_list;

	for (size_t i = 0; i < source_list->indexes.count; i++) {
		const struct frame_index *index = source_list->indexes.items[i];
		bool is_trace = !index->buffer->raw;

		for (size_t j = 0; j < source_list->sources.count; j++)
			is_trace |= source_list->sources.items[j]->index == index &&
				    !source_list->sources.items[j]->unsynchronised;
		if (!is_trace)
			return tcsi_error(TCS_ERROR_FORMAT,
					  "%s: it holds neither saved counts nor trace; copy the "
					  "file again, or leave it out",
					  index->buffer->blob->name);
	}
	return NULL;
}

static struct tcs_error *explain_no_code(const struct tcs_decoder *decoder)
{
	const struct table *files = &decoder->diagnostics.missing_files;
	const char *name = decoder->trace.capture->saved.items[0].blob->name;
	const struct missing_file *file = files->count ? table_entry(files, 0) : NULL;

	if (!file)
		return tcsi_error(TCS_ERROR_NOTHING_DECODED,
				  "%s: no count lies in the code of its binaries; save them again",
				  name);
	return tcsi_error(
		TCS_ERROR_NOTHING_DECODED,
		"%s: none of its binaries %s, such as %s (%s); give them with "
		"--sysroot, --symdir, --elf or --raw-image",
		name,
		file->unusable || tcsi_finder_unusable(decoder->trace.capture->finder, file->sought)
			? "can be used"
			: "was found",
		file->key.path, file->sought);
}

struct tcs_error *tcsi_restore_counts(struct tcs_decoder *decoder)
{
	const struct tcs_capture *capture = decoder->trace.capture;
	struct restored *restored = &decoder->restored;
	struct tcs_error *error;

	if (!capture->saved.count)
		return NULL;
	restored->sources = calloc(capture->saved.count, sizeof(*restored->sources));
	error = restored->sources ? refuse_strays(decoder) : tcsi_error_memory();
	if (!error)
		error = offer_known(decoder);
	for (size_t i = 0; !error && i < capture->saved.count; i++) {
		const struct saved *saved = &capture->saved.items[i];

		restored->sources[restored->source_count++].public = (struct tcs_source){
			.buffer = saved->blob->name,
			.cpu = -1,
			.protocol = TCS_PROTOCOL_COUNTS,
			.bytes = saved->blob->size,
			.index = decoder->trace.source_list.sources.count + i,
		};
		tcsi_health_add(&restored->health, &saved->health);
		for (size_t next = 0; !error && next < saved->counts.count;)
			error = restore_build(decoder, i, &next);
		if (!error && !restore_paths(decoder, saved))
			error = tcsi_error_memory();
	}
	return error || decoder->diagnostics.ran_selected ? error : explain_no_code(decoder);
}

void tcsi_restore_health(struct tcs_decoder *decoder)
{
	const struct tcs_capture *capture = decoder->trace.capture;
	const char *first = NULL;
	size_t count = 0;

	decoder->restored.traced = decoder->diagnostics.health;
	tcsi_health_add(&decoder->diagnostics.health, &decoder->restored.health);
	for (size_t i = 0; i < capture->saved.count; i++)
		if (!capture->saved.items[i].health.complete && !count++)
			first = capture->saved.items[i].blob->name;
	if (count)
		tcsi_warn(&decoder->trace.notes,
			  "%zu file%s of counts, first %s, came from an incomplete decode, so some "
			  "of what ran is not counted",
			  count, plural(count), first);
}
