// SPDX-License-Identifier: BSD-3-Clause
#include "decode/code.h"

#include <stdlib.h>

#include "decode/uses.h"

/* A module is given by its start alone; the kernel keeps each within a branch's reach. */
#define LARGEST_MODULE (UINT64_C(128) << 20)

struct given_entry {
	const struct recording *recording;
	struct placements placements;
};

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
	for (size_t i = 0; i < code->given.count; i++)
		free(((struct given_entry *)table_entry(&code->given, i))->placements.list.items);
	for (size_t i = 0; i < code->spaces.count; i++)
		tcsi_space_free(((struct space_entry *)table_entry(&code->spaces, i))->space);
	tcsi_table_clear(&code->given);
	tcsi_table_clear(&code->spaces);
	tcsi_table_clear(&code->sought);
	tcsi_table_clear(&code->uses);
	tcsi_loads_clear(&code->loads);
}

static const struct code_hints *hints_of(const struct recording *recording)
{
	static const struct code_hints none;

	return recording ? tcsi_recording_hints(recording) : &none;
}

/* Collects the images that the recording places, and has JIT code named. */
static struct tcs_error *claim_all(struct code *code, const struct recording *recording,
				   struct table *claimed)
{
	const struct layout *all = tcsi_recording_all_maps(recording);
	const struct tcs_capture *capture = code->capture;
	struct tcs_error *error = NULL;

	for (size_t i = 0; !error && capture->given.count && i < all->count; i++) {
		const struct wanted_code *wanted = all->maps[i];
		struct tcs_image *image = NULL;

		error = tcsi_finder_claim(capture->finder, wanted, hints_of(recording), &image);
		if (!error && image && !tcsi_table_get(claimed, &image))
			error = tcsi_error_memory();
		for (size_t j = 0;
		     !error && wanted->kind == CODE_ANONYMOUS && j < capture->given.count; j++) {
			const struct given_file *file = &capture->given.items[j];

			if (file->is_memory && file->address >= wanted->start &&
			    file->address < wanted->end)
				error = tcsi_finder_name_jit(capture->finder, wanted->pid,
							     file->image);
		}
	}
	return error;
}

static struct tcs_error *place_module(struct code *code, const struct recording *recording,
				      const struct given_file *file, struct placements *placements)
{
	struct wanted_code wanted = {
		.kind = CODE_MODULE,
		.path = file->path,
		.start = file->address,
		.end = file->address + MIN(LARGEST_MODULE, UINT64_MAX - file->address),
		.pid = -1,
	};
	size_t before = placements->list.count;
	const char *sought = NULL;
	struct tcs_error *error =
		tcsi_finder_place(code->capture->finder, &wanted, hints_of(recording), placements,
				  &sought, code->notes);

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
		    !ARRAY_PUSH(&placements->list,
				(struct placement){ file->image, load->bias, SPACE_ANY, 0, 0 }))
			return tcsi_error_memory();
	}
	tcsi_finder_name(code->capture->finder, file->image);
	return NULL;
}

static struct tcs_error *place_given(struct code *code, const struct recording *recording,
				     const struct given_file *file, const struct table *claimed,
				     struct placements *placements)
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
	if (recording && !file->has_address) {
		use->placed |= tcsi_table_find(claimed, &file->image) != NULL;
		return NULL;
	}
	use->placed = true;
	if (tcsi_loads_find(&code->loads, file))
		return place_inferred(code, file, placements);
	if (!ARRAY_PUSH(&placements->list,
			(struct placement){ file->image, file->bias, SPACE_ANY, 0, 0 }))
		return tcsi_error_memory();
	if (!file->is_memory)
		tcsi_finder_name(code->capture->finder, file->image);
	return NULL;
}

struct tcs_error *tcsi_code_prepare(struct code *code, const struct recording *recording)
{
	struct table claimed = TABLE_OF(const void *, const void *);
	struct given_entry *entry;
	struct tcs_error *error;

	if (tcsi_table_find(&code->given, &recording))
		return NULL;
	entry = tcsi_table_get(&code->given, &recording);
	if (!entry)
		return tcsi_error_memory();
	error = recording ? claim_all(code, recording, &claimed) : NULL;
	for (size_t i = 0; !error && i < code->capture->given.count; i++)
		error = place_given(code, recording, &code->capture->given.items[i], &claimed,
				    &entry->placements);
	tcsi_table_clear(&claimed);
	return error;
}

const struct placements *tcsi_code_given(const struct code *code, const struct recording *recording)
{
	return &((struct given_entry *)tcsi_table_find(&code->given, &recording))->placements;
}

/* The finder can take the vDSO out of vmlinux, once it has met that. */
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
	/* What was mapped there before is gone, even if the new file cannot be found. */
	struct placement hole = { NULL, 0, SPACE_ANY, wanted->start, wanted->end };
	size_t before = placements->list.count + 1;
	struct sought_entry *entry;
	const char *sought = NULL;
	struct tcs_error *error;

	if (!ARRAY_PUSH(&placements->list, hole))
		return tcsi_error_memory();
	error = wanted->kind == CODE_VDSO ? find_kernel(code, recording) : NULL;
	if (!error)
		error = tcsi_finder_place(code->capture->finder, wanted, hints_of(recording),
					  placements, &sought, code->notes);
	/* A kernel's map may begin at _stext, and its entry code lie before that. */
	if (!error && wanted->kind == CODE_KERNEL && placements->list.count > before)
		placements->list.items[before].start = 0;
	if (error || placements->list.count > before)
		return error;
	entry = tcsi_table_get(&code->sought, &wanted);
	if (!entry)
		return tcsi_error_memory();
	entry->text = sought ? sought : "";
	return NULL;
}

/* For a snapshot, or for a dump, which is like one without memory. */
static struct space *make_snapshot_space(struct code *code, const struct code_view *view)
{
	const struct placements *given = tcsi_code_given(code, NULL);
	struct placements fitting = { 0 };
	struct space *memory = tcsi_space_new(view->memory, &fitting, view->spaces, view->aarch64);
	struct space *space;
	bool ok = memory != NULL;

	for (size_t i = 0; ok && i < given->list.count; i++)
		if (tcsi_uses_compare(&code->uses, &given->list.items[i], memory) ||
		    code->capture->ignore_build_id)
			ok = ARRAY_PUSH(&fitting.list, given->list.items[i]);
	ok = ok && tcsi_uses_find_hidden(&code->uses, &fitting, view->aarch64);
	space = ok ? tcsi_space_new(view->memory, &fitting, view->spaces, view->aarch64) : NULL;
	tcsi_space_free(memory);
	free(fitting.list.items);
	return space;
}

static struct tcs_error *make_space(struct code *code, const struct code_view *view,
				    struct space **space)
{
	struct placements found = { 0 };
	struct tcs_error *error = NULL;

	for (size_t i = 0; i < COUNT_OF(view->layouts); i++)
		for (size_t j = 0; !error && view->layouts[i] && j < view->layouts[i]->count; j++)
			error = place_wanted(code, view->recording, view->layouts[i]->maps[j],
					     &found);
	if (!view->recording)
		*space = make_snapshot_space(code, view);
	else if (!error)
		*space = tcsi_space_new(&found, tcsi_code_given(code, view->recording),
					view->spaces, view->aarch64);
	free(found.list.items);
	return error || *space ? error : tcsi_error_memory();
}

struct tcs_error *tcsi_code_space(struct code *code, const struct code_view *view,
				  const struct space **space)
{
	struct space_entry *entry = tcsi_table_get(&code->spaces, view);
	struct tcs_error *error;

	if (!entry)
		return tcsi_error_memory();
	error = entry->space ? NULL : make_space(code, view, &entry->space);
	*space = entry->space;
	return error;
}

const struct wanted_code *tcsi_code_wanted(const struct code_view *view, uint64_t address)
{
	for (size_t i = COUNT_OF(view->layouts); i--;) {
		for (size_t j = view->layouts[i] ? view->layouts[i]->count : 0; j--;) {
			const struct wanted_code *wanted = view->layouts[i]->maps[j];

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
