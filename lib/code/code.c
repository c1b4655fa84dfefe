// SPDX-License-Identifier: BSD-3-Clause
#include "code/code.h"

#include <stdlib.h>

#include "code/dump_kernel.h"
#include "code/overlays.h"
#include "code/uses.h"
#include "image/kernel/trampoline.h"

/* A module is given by its start alone; the kernel keeps each within a branch's reach. */
#define LARGEST_MODULE (UINT64_C(128) << 20)

struct given_entry {
	const struct recording *recording;
	size_t claimed_maps;
	struct placements placements;
	struct code_list listed; /* by kallsyms and /proc/modules */
};

static const struct wanted_code guest = { CODE_GUEST, "[KVM guest]", .end = UINT64_MAX, .pid = -1 };

struct space_entry {
	struct code_view view;
	struct space *space;
};

void tcsi_code_init(struct code *code, const struct tcs_capture *capture, struct notes *notes)
{
	*code = (struct code){
		.capture = capture,
		.notes = notes,
		.given = TABLE_OF(struct given_entry, const void *),
		.spaces = TABLE_OF(struct space_entry, struct code_view),
		.sought = TABLE_OF(struct sought_entry, const void *),
		.uses = USES_EMPTY,
	};
}

void tcsi_code_clear(struct code *code)
{
	for (size_t i = 0; i < code->given.count; i++) {
		struct given_entry *entry = table_entry(&code->given, i);

		free(entry->placements.list.items);
		free(entry->listed.maps.items);
	}
	for (size_t i = 0; i < code->patchings.count; i++)
		tcsi_patching_free(code->patchings.items[i]);
	for (size_t i = 0; i < code->texts.count; i++)
		tcsi_patched_text_free(code->texts.items[i]);
	free(code->patchings.items);
	free(code->texts.items);
	free(code->overlays.list.items);
	for (size_t i = 0; i < code->spaces.count; i++)
		tcsi_space_free(((struct space_entry *)table_entry(&code->spaces, i))->space);
	tcsi_table_clear(&code->given);
	tcsi_table_clear(&code->spaces);
	tcsi_table_clear(&code->sought);
	tcsi_table_clear(&code->uses);
	tcsi_loads_clear(&code->loads);
	tcsi_code_init(code, code->capture, code->notes);
}

static const struct code_hints *hints_of(const struct recording *recording)
{
	static const struct code_hints none;

	return recording ? tcsi_recording_hints(recording) : &none;
}

/* Marks the user's files that the recording's new mappings place, and has JIT code named. */
static struct tcs_error *claim_maps(struct code *code, struct given_entry *entry)
{
	const struct recording *recording = entry->recording;
	const struct layout *all = tcsi_recording_all_maps(recording);
	const struct tcs_capture *capture = code->capture;
	struct tcs_error *error = NULL;

	while (!error && capture->given.count && entry->claimed_maps < all->count) {
		const struct wanted_code *wanted = all->maps[entry->claimed_maps++];
		struct tcs_image *image = NULL;

		error = tcsi_finder_claim(capture->finder, wanted, hints_of(recording), &image);
		if (!error && image && !tcsi_uses_mark(&code->uses, code->capture, image))
			error = tcsi_error_memory();
		for (size_t j = 0;
		     !error && wanted->kind == CODE_ANONYMOUS && j < capture->given.count; j++) {
			const struct given_file *file = &capture->given.items[j];

			if (file->is_memory && file->address >= wanted->start &&
			    file->address < wanted->end)
				error = tcsi_finder_name_jit(capture->finder, wanted->pid,
							     hints_of(recording), file->image);
		}
	}
	return error;
}

struct tcs_error *tcsi_code_place_module(struct code *code, const struct recording *recording,
					 const char *path, uint64_t address,
					 struct placements *placements, struct notes *notes)
{
	struct wanted_code wanted = {
		.kind = CODE_MODULE,
		.path = path,
		.start = address,
		.end = address + MIN(LARGEST_MODULE, UINT64_MAX - address),
		.pid = -1,
	};
	const char *sought;

	return tcsi_finder_place(code->capture->finder, &wanted, hints_of(recording), placements,
				 &sought, notes);
}

static struct tcs_error *place_module(struct code *code, const struct recording *recording,
				      const struct given_file *file, struct placements *placements)
{
	size_t before = placements->list.count;
	struct tcs_error *error = tcsi_code_place_module(code, recording, file->path, file->address,
							 placements, code->notes);

	if (!error && placements->list.count == before)
		tcsi_warn(code->notes,
			  "%s was given an address, but has no code to put there; give the program "
			  "or module itself",
			  file->path);
	return error;
}

static struct tcs_error *place_inferred(struct code *code, const struct given_file *file,
					struct placements *placements)
{
	for (size_t i = 0; i < code->loads.list.count; i++) {
		const struct load *load = &code->loads.list.items[i];
		/* For want of a better place a kernel keeps its own, as other fixed code does. */
		bool placed =
			load->verdict == LOAD_PLACED || !tcsi_image_needs_address(file->image);

		if (load->file == file && placed &&
		    !place_image(placements, file->image, load->bias))
			return tcsi_error_memory();
	}
	tcsi_finder_name(code->capture->finder, file->image);
	return NULL;
}

static struct tcs_error *place_given(struct code *code, const struct recording *recording,
				     const struct given_file *file, struct placements *placements)
{
	struct use *use;

	if (!file->image && file->has_address)
		return place_module(code, recording, file, placements);
	if (!file->image)
		return NULL;
	use = tcsi_table_get(&code->uses, &file->image);
	if (!use)
		return tcsi_error_memory();
	/* At its own addresses it could hide the code of some other process. */
	if (recording && !file->has_address)
		return NULL;
	use->placed = true;
	if (tcsi_loads_find(&code->loads, file))
		return place_inferred(code, file, placements);
	if (!place_image(placements, file->image, file->bias))
		return tcsi_error_memory();
	if (!file->is_memory)
		tcsi_finder_name(code->capture->finder, file->image);
	return NULL;
}

/* Once the finder has met vmlinux, it can link modules with it and take the vDSO out of it. */
static struct tcs_error *find_kernel(struct code *code, const struct recording *recording)
{
	const struct layout *kernel = tcsi_recording_kernel(recording);
	struct placements unused = { 0 };
	struct tcs_error *error = NULL;
	const char *sought;

	for (size_t i = 0; !error && i < kernel->count; i++)
		if (kernel->maps[i]->kind == CODE_KERNEL)
			error = tcsi_finder_place(code->capture->finder, kernel->maps[i],
						  hints_of(recording), &unused, &sought,
						  code->notes);
	free(unused.list.items);
	return error;
}

static struct tcs_error *place_wanted(struct code *code, const struct recording *recording,
				      const struct wanted_code *wanted,
				      struct placements *placements)
{
	size_t before = placements->list.count + 1;
	struct sought_entry *entry;
	const char *sought = NULL;
	struct tcs_error *error;

	/* What was mapped there before is gone, even if the new file cannot be found. */
	if (!place_hole(placements, wanted->start, wanted->end))
		return tcsi_error_memory();
	error = wanted->kind == CODE_VDSO ? find_kernel(code, recording) : NULL;
	if (!error)
		error = tcsi_finder_place(code->capture->finder, wanted, hints_of(recording),
					  placements, &sought, code->notes);
	if (!error && wanted->kind == CODE_ANONYMOUS && placements->list.count == before &&
	    !tcsi_uses_place_copy(&code->uses, code->capture, wanted, placements, code->notes))
		error = tcsi_error_memory();
	/* A kernel's map may begin at _stext, and its entry code lie before that. */
	if (!error && wanted->kind == CODE_KERNEL && placements->list.count > before)
		placements->list.items[before].start = 0;
	if (error)
		return error;
	if (placements->list.count > before)
		return tcsi_uses_mark(&code->uses, code->capture,
				      placements->list.items[before].image)
			       ? NULL
			       : tcsi_error_memory();
	entry = tcsi_table_get(&code->sought, &wanted);
	if (!entry)
		return tcsi_error_memory();
	entry->text = sought ? sought : "";
	return NULL;
}

/* Modules get their code; of the rest, only why it is missing is noted. */
static struct tcs_error *place_listed(struct code *code, const struct recording *recording,
				      struct given_entry *entry)
{
	struct tcs_error *error =
		tcsi_finder_list_code(code->capture->finder, !recording, &entry->listed);
	struct placements found = { 0 };

	for (size_t i = 0; !error && i < entry->listed.maps.count; i++)
		error = place_wanted(code, recording, &entry->listed.maps.items[i], &found);
	for (size_t i = 0; !error && i < found.list.count; i++)
		if (found.list.items[i].image &&
		    !ARRAY_PUSH(&entry->placements.list, found.list.items[i]))
			error = tcsi_error_memory();
	free(found.list.items);
	return error;
}

struct tcs_error *tcsi_code_prepare(struct code *code, struct source_list *source_list,
				    const struct recording *recording)
{
	struct given_entry *entry = tcsi_table_find(&code->given, &recording);
	struct tcs_error *error;

	if (entry)
		return recording ? claim_maps(code, entry) : NULL;
	entry = tcsi_table_get(&code->given, &recording);
	if (!entry)
		return tcsi_error_memory();
	error = recording ? claim_maps(code, entry) : tcsi_dump_kernel_meet(code, source_list);
	if (!error && recording && !hints_of(recording)->user_only)
		error = find_kernel(code, recording);
	if (!error && !hints_of(recording)->user_only)
		error = place_listed(code, recording, entry);
	for (size_t i = 0; !error && i < code->capture->given.count; i++)
		error = place_given(code, recording, &code->capture->given.items[i],
				    &entry->placements);
	if (!error && !recording)
		error = tcsi_dump_modules_infer(code, source_list, &entry->listed,
						&entry->placements);
	if (!error && !tcsi_overlays_find(&code->overlays, &entry->placements))
		error = tcsi_error_memory();
	return error;
}

void tcsi_code_kernel_view(const struct source *source, struct code_view *view)
{
	memset(view, 0, sizeof(*view));
	view->recording = source->index->buffer->recording;
	view->memory = view->recording ? NULL : source->memory;
	view->layouts[0] = view->recording ? tcsi_recording_kernel(view->recording) : NULL;
	view->overlays = source->overlays;
	view->spaces = SPACE_ANY;
	view->aarch64 = true;
}

/* A guest sees only what the user gave with an address, other than the host's kernel. */
static bool choose_for_guest(const struct code *code, struct placements *chosen)
{
	for (size_t i = 0; i < code->capture->given.count; i++) {
		const struct given_file *file = &code->capture->given.items[i];

		if (file->image && file->has_address && !image_is_kernel(file->image) &&
		    !place_image(chosen, file->image, file->bias))
			return false;
	}
	return true;
}

/* Beside a snapshot's memory, only those of the user's files count that may name the code in it. */
static bool choose_given(struct code *code, const struct code_view *view, struct placements *chosen)
{
	const struct given_entry *entry = tcsi_table_find(&code->given, &view->recording);
	const struct placements *given = &entry->placements;
	struct space *memory =
		view->recording ? NULL
				: tcsi_space_new(view->memory, chosen, view->spaces, view->aarch64);
	bool ok = view->recording || memory;

	for (size_t i = 0; ok && i < given->list.count; i++)
		if (!memory || tcsi_uses_compare(&code->uses, &given->list.items[i], memory) ||
		    code->capture->ignore_build_id)
			ok = ARRAY_PUSH(&chosen->list, given->list.items[i]);
	tcsi_space_free(memory);
	return ok;
}

/* `files` may be `aliases` itself. */
static bool add_trampolines(const struct placements *files, struct placements *aliases)
{
	struct placement alias;

	for (size_t i = 0, count = files->list.count; i < count; i++)
		if (files->list.items[i].image &&
		    tcsi_trampoline_alias(files->list.items[i].image, &alias) &&
		    !ARRAY_PUSH(&aliases->list, alias))
			return false;
	return true;
}

/* A copy of memory would hide an ELF file's bytes, even a later one's, so a file gets a hole first.
 */
static bool add_changes(const struct tcs_capture *capture, uint64_t count, struct placements *given)
{
	for (size_t i = 0; i < count; i++) {
		const struct code_change *change = &capture->changes.items[i];
		size_t segments;
		const struct image_segment *segment = tcsi_image_segments(change->image, &segments);

		for (; tcsi_image_machine(change->image) != IMAGE_MACHINE_UNKNOWN && segments--;
		     segment++)
			if (!place_hole(given, segment->address + change->bias,
					segment->address + change->bias + segment->size))
				return false;
		if (!place_image(given, change->image, change->bias))
			return false;
	}
	return true;
}

/* Once the caller has changed to a file, it is known to be the one that runs. */
static bool is_changed_to(const struct tcs_capture *capture, uint64_t count,
			  const struct tcs_image *image)
{
	for (size_t i = 0; i < count; i++)
		if (capture->changes.items[i].image == image)
			return true;
	return false;
}

static bool add_overlays(const struct code *code, const struct code_view *view,
			 const struct placement *files, size_t count, struct space *space)
{
	for (size_t i = 0; code->overlays.list.count && i < count; i++)
		if (!is_changed_to(code->capture, view->changes, files[i].image) &&
		    !tcsi_overlays_add(&code->overlays, view->overlays, &files[i], space))
			return false;
	return true;
}

static struct tcs_error *make_space(struct code *code, const struct code_view *view,
				    struct space **space)
{
	struct placements found = { 0 }, given = { 0 };
	size_t file_count;
	bool ok;
	struct tcs_error *error =
		view->in_guest ? place_wanted(code, view->recording, &guest, &found) : NULL;

	for (size_t i = 0; i < COUNT_OF(view->layouts); i++)
		for (size_t j = 0;
		     !error && view->layouts[i] && j < layout_shown(view->layouts[i]).count; j++)
			error = place_wanted(code, view->recording,
					     layout_shown(view->layouts[i]).maps[j], &found);
	ok = !error &&
	     (view->in_guest ? choose_for_guest(code, &given) : choose_given(code, view, &given));
	file_count = given.list.count;
	if (ok && tcsi_overlays_raise(&code->overlays, view->overlays, &given) &&
	    add_trampolines(&given, &given) && add_trampolines(&found, &given) &&
	    add_changes(code->capture, view->changes, &given))
		*space = tcsi_space_new(view->recording || view->in_guest ? &found : view->memory,
					&given, view->spaces, view->aarch64);
	ok = *space && add_overlays(code, view, given.list.items, file_count, *space);
	if (ok)
		tcsi_patching_apply(view->patching, *space);
	free(found.list.items);
	free(given.list.items);
	return error || ok ? error : tcsi_error_memory();
}

struct tcs_error *tcsi_code_space(struct code *code, const struct code_view *view,
				  const struct tcs_context *context, const struct space **space)
{
	struct space_entry *entry = tcsi_table_get(&code->spaces, view);
	struct tcs_error *error;

	if (!entry)
		return tcsi_error_memory();
	error = entry->space ? NULL : make_space(code, view, &entry->space);
	if (!error && context && capture_supplies_code(code->capture) && !entry->space->supplied) {
		entry->space->supplied = tcsi_supplied_new(code->capture->supplier, context);
		error = entry->space->supplied ? NULL : tcsi_error_memory();
	}
	*space = entry->space;
	return error;
}

const struct wanted_code *tcsi_code_wanted(const struct code *code, const struct code_view *view,
					   uint64_t address)
{
	const struct given_entry *entry = tcsi_table_find(&code->given, &view->recording);
	const struct code_list *listed = &entry->listed;

	if (view->in_guest)
		return &guest;
	for (size_t i = 0; i < listed->maps.count; i++)
		if (address >= listed->maps.items[i].start && address < listed->maps.items[i].end)
			return &listed->maps.items[i];
	for (size_t i = COUNT_OF(view->layouts); i--;) {
		for (size_t j = view->layouts[i] ? layout_shown(view->layouts[i]).count : 0; j--;) {
			const struct wanted_code *wanted = layout_shown(view->layouts[i]).maps[j];

			if (address >= wanted->start && address < wanted->end)
				return wanted;
		}
	}
	return NULL;
}

const char *tcsi_code_sought(const struct code *code, const struct wanted_code *wanted)
{
	const struct sought_entry *entry = tcsi_table_find(&code->sought, &wanted);

	return entry ? entry->text : NULL;
}
