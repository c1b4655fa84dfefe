// SPDX-License-Identifier: BSD-3-Clause
#include "code/dump_kernel.h"

#include <stdlib.h>

#include "image/paths.h"

/* Out of any kernel's reach, so that each of its calls has a stub that names the target. */
#define TRIAL_ADDRESS UINT64_C(0xc000000000000000)

static struct tcs_error *meet_vmlinux(struct code *code)
{
	const struct tcs_capture *capture = code->capture;
	struct kernel_place place = { 0 };
	struct load *load = NULL;
	struct tcs_error *error;

	for (size_t i = 0; i < capture->given.count; i++) {
		const struct given_file *file = &capture->given.items[i];

		if (!file->image || !tcsi_image_is_unpatched_kernel(file->image))
			continue;
		load = tcsi_loads_find(&code->loads, file);
		place = (struct kernel_place){ file->image, load ? load->bias : file->bias,
					       !load || load->verdict == LOAD_PLACED };
	}
	error = tcsi_finder_meet_kernel(capture->finder, &place, code->notes);
	if (load && place.known)
		*load = (struct load){ load->file, LOAD_PLACED, place.slide };
	return error;
}

struct tcs_error *tcsi_dump_kernel_meet(struct code *code, const struct source_list *source_list)
{
	const struct tcs_capture *capture = code->capture;
	struct tcs_error *error = meet_vmlinux(code);
	bool ok = true;

	for (size_t i = 0; !error && ok && i < capture->given.count; i++)
		if (capture->given.items[i].is_memory)
			ok = tcsi_finder_name_memory(capture->finder,
						     capture->given.items[i].image);
	for (size_t i = 0; !error && i < source_list->sources.count; i++) {
		const struct placements *memory = source_list->sources.items[i]->memory;

		for (size_t j = 0; ok && j < memory->list.count; j++)
			ok = tcsi_finder_name_memory(capture->finder, memory->list.items[j].image);
	}
	if (!error && ok)
		tcsi_finder_note_unused_lists(capture->finder, code->notes);
	return ok ? error : tcsi_error_memory();
}

static bool is_listed(const struct code_list *listed, const char *path)
{
	for (size_t i = 0; i < listed->maps.count; i++)
		if (listed->maps.items[i].kind == CODE_MODULE &&
		    tcsi_same_module(listed->maps.items[i].path, path))
			return true;
	return false;
}

/* Gives the file an image that lies at no address in particular, if it is a module. */
static struct tcs_error *lay_out(struct code *code, struct given_file *file)
{
	struct placements trial = { 0 };
	struct notes unheard = { 0 };
	struct tcs_error *error =
		tcsi_code_place_module(code, NULL, file->path, TRIAL_ADDRESS, &trial, &unheard);

	if (trial.list.count &&
	    tcsi_image_machine(trial.list.items[0].image) == IMAGE_MACHINE_AARCH64)
		file->image = trial.list.items[0].image;
	free(trial.list.items);
	tcsi_notes_clear(&unheard);
	return error;
}

struct tcs_error *tcsi_dump_modules_infer(struct code *code, struct source_list *source_list,
					  const struct code_list *listed,
					  struct placements *placements)
{
	ARRAY(struct given_file) modules = { 0 };
	struct tcs_error *error = NULL;
	struct loads loads = { 0 };

	for (size_t i = 0; !error && i < code->capture->given.count; i++) {
		struct given_file file = code->capture->given.items[i];

		if (file.image || file.has_address || !strstr(file.path, ".ko") ||
		    is_listed(listed, file.path))
			continue;
		error = lay_out(code, &file);
		if (!error && file.image && !ARRAY_PUSH(&modules, file))
			error = tcsi_error_memory();
	}
	if (!error)
		error = tcsi_loads_infer(
			&loads, (struct load_request){ modules.items, modules.count, placements },
			source_list, code->notes);
	for (size_t i = 0; !error && i < loads.list.count; i++)
		if (loads.list.items[i].verdict == LOAD_PLACED)
			error = tcsi_code_place_module(code, NULL, loads.list.items[i].file->path,
						       loads.list.items[i].bias, placements,
						       code->notes);
	tcsi_loads_clear(&loads);
	free(modules.items);
	return error;
}
