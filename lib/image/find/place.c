// SPDX-License-Identifier: BSD-3-Clause
/* From a mapping to its code, with the answers remembered. */
#include "image/find/kernel.h"

#include <stdlib.h>

#include "image/find/segments.h"

struct question {
	const char *path;
	const char *kallsyms;
	const char *kcore_directory;
	const char *kernel_release;
	uint64_t start; /* of user code, only whether it lies above 4 GiB */
	uint64_t anchor_address;
	uint64_t member; /* in an archive, the mapping's offset plus one; else 0 */
	struct build_id build_id;
	uint8_t kind;
	uint8_t machine;
	uint32_t generation;
};

struct answer {
	struct question question;
	bool complete;
	struct tcs_image *image;
	uint64_t bias; /* of kernel code */
	uint64_t shift; /* from a recorded offset to one in the image's file */
	bool by_offset; /* the path is that of an archive */
	char *sought;
	char *unusable;
	struct notes notes;
};

static const struct code_hints no_hints;

static struct answer *answer_for(struct finder *finder, const struct wanted_code *wanted,
				 const struct code_hints *hints, uint64_t member)
{
	struct question question;

	if (!finder->answers.entry_size)
		finder->answers = TABLE_OF(struct answer, struct question);
	memset(&question, 0, sizeof(question));
	question.path = wanted->path;
	question.kallsyms = hints->kallsyms;
	question.kcore_directory = hints->kcore_directory;
	question.kernel_release = hints->kernel_release;
	question.start = in_kernel(wanted) ? wanted->start : wanted->start > UINT32_MAX;
	question.anchor_address = in_kernel(wanted) ? wanted->anchor_address : 0;
	question.member = member;
	question.build_id = wanted->build_id;
	question.kind = (uint8_t)wanted->kind;
	question.machine = (uint8_t)hints->machine;
	question.generation = finder->generation;
	return tcsi_table_get(&finder->answers, &question);
}

void tcsi_finder_forget(struct finder *finder)
{
	for (size_t i = 0; i < finder->answers.count; i++) {
		struct answer *answer = table_entry(&finder->answers, i);

		free(answer->sought);
		free(answer->unusable);
		tcsi_notes_clear(&answer->notes);
	}
	tcsi_table_clear(&finder->answers);
}

/* The image of a file or an archive's member that was found before, or NULL. */
static struct tcs_image *known_image(const struct search *search)
{
	const struct opened_file *opened = tcsi_finder_mark(search->finder, search->path);

	for (size_t i = 0; search->file->archive_offset && i < search->finder->images.count; i++)
		if (!strcmp(search->finder->images.items[i]->path, search->path))
			return search->finder->images.items[i];
	return opened ? opened->image : NULL;
}

static struct tcs_error *find_program(struct search *search, struct tcs_image **image)
{
	struct tcs_error *error = tcsi_search_run(search);
	bool has_path = search->file != NULL;
	struct opened_file *opened;
	struct elf_file *file;

	if (error)
		return error;
	if (search->given) {
		*image = search->given->image;
		if (!*image || (*image)->board_path)
			return NULL;
		(*image)->board_path = strdup(search->wanted->path);
		return (*image)->board_path ? NULL : tcsi_error_memory();
	}
	if (has_path)
		*image = known_image(search);
	else if (search->wanted->kind == CODE_VDSO)
		tcsi_extract_vdso(search);
	if (*image)
		return NULL;
	error = tcsi_search_take(search, &file);
	if (error || !file)
		return error;
	error = tcsi_image_from_elf(search->path, file, image);
	if (error) {
		tcsi_search_refuse_error(search, error);
		return NULL;
	}
	error = tcsi_search_adopt(search, *image);
	opened = error || !has_path ? NULL : tcsi_finder_mark(search->finder, search->path);
	if (opened)
		opened->image = *image;
	return error;
}

static struct tcs_error *work_out(struct finder *finder, const struct wanted_code *wanted,
				  const struct code_hints *hints, struct answer *answer)
{
	struct recorded_name name;
	struct wanted_code plain = tcsi_read_recorded_name(wanted, &name);
	struct search search = { finder, &plain, hints, .notes = &answer->notes, .name = &name };
	struct tcs_error *error = NULL;

	answer->image = NULL;
	if (wanted->kind == CODE_KERNEL)
		error = tcsi_find_kernel(&search, &answer->image, &answer->bias);
	else if (wanted->kind == CODE_MODULE)
		error = tcsi_find_module(&search, &answer->image, &answer->bias);
	else if (wanted->kind == CODE_GUEST)
		tcsi_search_remark(&search,
				   "the host has no file of a guest's code; to decode it, give "
				   "it with --elf FILE@0xADDRESS or --raw-image");
	else if (plain.kind == CODE_FILE || plain.kind == CODE_VDSO)
		error = find_program(&search, &answer->image);
	if (wanted->kind == CODE_ANONYMOUS || wanted->kind == CODE_GENERATED)
		tcsi_search_remark(&search, "no file holds code that was made at run time; give a "
					    "copy of it with --raw-image");
	if (!error && search.out_of_memory)
		error = tcsi_error_memory();
	if (!error) {
		if (answer->image) {
			free(search.unusable);
			search.unusable = NULL;
			tcsi_search_refuse(&search, "%s has no code in the part that was mapped",
					   answer->image->path);
		}
		if (answer->image && search.by_offset)
			answer->shift = -answer->image->code->archive_offset;
		answer->by_offset = search.by_offset;
		answer->unusable = search.unusable;
		search.unusable = NULL;
		answer->sought = tcsi_search_report(&search);
		error = answer->sought ? NULL : tcsi_error_memory();
	}
	answer->complete = !error;
	tcsi_search_clear(&search);
	return error;
}

static bool place_kernel(const struct answer *answer, const struct wanted_code *wanted,
			 struct placements *placements)
{
	struct placement placement = { answer->image, answer->bias, SPACE_ANY, wanted->start,
				       wanted->end };

	for (size_t i = 0; i < answer->image->segments.count; i++) {
		const struct image_segment *segment = &answer->image->segments.items[i];
		uint64_t start = segment->address + answer->bias;

		if (start < wanted->end && saturating_end(start, segment->size) > wanted->start)
			return ARRAY_PUSH(&placements->list, placement);
	}
	return true;
}

static struct tcs_error *ask(struct finder *finder, const struct wanted_code *wanted,
			     const struct code_hints *hints, uint64_t member,
			     struct answer **answer)
{
	*answer = answer_for(finder, wanted, hints, member);
	if (!*answer)
		return tcsi_error_memory();
	return (*answer)->complete ? NULL : work_out(finder, wanted, hints, *answer);
}

struct tcs_error *tcsi_finder_place(struct finder *finder, const struct wanted_code *wanted,
				    const struct code_hints *hints, struct placements *placements,
				    const char **sought, struct notes *notes)
{
	size_t before = placements->list.count;
	struct answer *answer;
	struct tcs_error *error;

	*sought = NULL;
	hints = hints ? hints : &no_hints;
	error = ask(finder, wanted, hints, 0, &answer);
	if (!error && answer->by_offset)
		error = ask(finder, wanted, hints, wanted->file_offset + 1, &answer);
	if (error)
		return error;
	tcsi_notes_copy(notes, &answer->notes);
	if (answer->image && wanted->start < wanted->end &&
	    !(in_kernel(wanted)
		      ? place_kernel(answer, wanted, placements)
		      : tcsi_place_segments(answer->image, wanted, &answer->shift, placements)))
		return tcsi_error_memory();
	if (placements->list.count == before)
		*sought = answer->sought;
	else if (wanted->copied)
		tcsi_note(notes,
			  "anonymous pages in the place of code of %s are taken for a copy of it",
			  wanted->path);
	return NULL;
}

const char *tcsi_finder_unusable(const struct finder *finder, const char *sought)
{
	for (size_t i = 0; i < finder->answers.count; i++) {
		const struct answer *answer = table_entry(&finder->answers, i);

		if (answer->sought == sought)
			return answer->unusable;
	}
	return NULL;
}

struct tcs_error *tcsi_finder_claim(struct finder *finder, const struct wanted_code *wanted,
				    const struct code_hints *hints, struct tcs_image **image)
{
	struct recorded_name name;
	struct wanted_code plain = tcsi_read_recorded_name(wanted, &name);
	const struct named_file *given;
	struct tcs_error *error =
		tcsi_match_given(finder, &plain, hints ? hints : &no_hints, &given);

	*image = given ? given->image : NULL;
	return error;
}
