// SPDX-License-Identifier: BSD-3-Clause
/* From a mapping to its code, with the answers remembered. */
#include "image/find/kernel.h"

#include <stdlib.h>

struct question {
	const char *path;
	const char *kallsyms;
	const char *kcore_directory;
	const char *kernel_release;
	uint64_t start; /* of user code, only whether it lies above 4 GiB */
	uint64_t anchor_address;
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
	char *sought;
	struct notes notes;
};

static const struct code_hints no_hints;

static struct answer *answer_for(struct finder *finder, const struct wanted_code *wanted,
				 const struct code_hints *hints)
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
		tcsi_notes_clear(&answer->notes);
	}
	tcsi_table_clear(&finder->answers);
}

/* The file now at a deleted one's path is another, unless a build ID shows that it is not. */
static struct wanted_code tidied(const struct wanted_code *wanted, char path[PATH_MAX])
{
	static const char mark[] = " (deleted)";
	struct wanted_code tidy = *wanted;
	size_t length;

	tcsi_path_format(path, "%s", wanted->path ? wanted->path : "");
	length = strlen(path);
	if (tcsi_build_id_known(&wanted->build_id) && length > strlen(mark) &&
	    !strcmp(path + length - strlen(mark), mark))
		path[length - strlen(mark)] = '\0';
	tidy.path = path;
	return tidy;
}

static struct tcs_error *find_program(struct search *search, struct tcs_image **image)
{
	struct tcs_error *error = tcsi_search_run(search);
	struct opened_file *opened = NULL;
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
	if (search->file)
		opened = tcsi_finder_mark(search->finder, search->path);
	else if (search->wanted->kind == CODE_VDSO)
		tcsi_extract_vdso(search);
	if (opened && opened->image) {
		*image = opened->image;
		return NULL;
	}
	error = tcsi_search_take(search, &file);
	if (error || !file)
		return error;
	error = tcsi_image_from_elf(search->path, file, image);
	if (error) {
		tcsi_search_refuse_error(search, error);
		return NULL;
	}
	error = tcsi_search_adopt(search, *image);
	opened = error || !opened ? NULL : tcsi_finder_mark(search->finder, search->path);
	if (opened)
		opened->image = *image;
	return error;
}

static struct tcs_error *work_out(struct finder *finder, const struct wanted_code *wanted,
				  const struct code_hints *hints, struct answer *answer)
{
	char path[PATH_MAX];
	struct wanted_code tidy = tidied(wanted, path);
	struct search search = { finder, &tidy, hints, .notes = &answer->notes };
	struct tcs_error *error = NULL;

	answer->image = NULL;
	if (wanted->kind == CODE_KERNEL)
		error = tcsi_find_kernel(&search, &answer->image, &answer->bias);
	else if (wanted->kind == CODE_MODULE)
		error = tcsi_find_module(&search, &answer->image, &answer->bias);
	else if (wanted->kind == CODE_GUEST)
		tcsi_search_refuse(&search,
				   "the host has no file of a guest's code; to decode it, give "
				   "it with --elf FILE@0xADDRESS or --raw-image");
	else if (wanted->kind == CODE_ANONYMOUS || wanted->kind == CODE_GENERATED)
		tcsi_search_refuse(&search, "no file holds code that was made at run time; give a "
					    "copy of it with --raw-image");
	else
		error = find_program(&search, &answer->image);
	if (!error && search.out_of_memory)
		error = tcsi_error_memory();
	if (!error) {
		if (answer->image)
			tcsi_search_refuse(&search, "%s has no code in the part that was mapped",
					   answer->image->path);
		answer->sought = tcsi_search_report(&search);
		error = answer->sought ? NULL : tcsi_error_memory();
	}
	answer->complete = !error;
	tcsi_search_clear(&search);
	return error;
}

/*
 * Each segment has a bias of its own, and only those with code count: a mapping starts on a page,
 * which in a file from lld belongs to the segment before as well.
 */
static bool place_program(struct tcs_image *image, const struct wanted_code *wanted,
			  struct placements *placements)
{
	uint64_t first = wanted->kind == CODE_VDSO ? 0 : wanted->file_offset;
	uint64_t limit = saturating_end(first, wanted->end - wanted->start);

	for (size_t i = 0; i < image->segments.count; i++) {
		const struct image_segment *segment = &image->segments.items[i];
		uint64_t from = MAX(first, segment->file_offset);
		uint64_t to = MIN(limit, segment->file_offset + segment->size);
		uint64_t origin = wanted->start - first;
		struct placement placement = { image,
					       origin + segment->file_offset - segment->address,
					       SPACE_ANY, origin + from, origin + to };

		if (from < to && !ARRAY_PUSH(&placements->list, placement))
			return false;
	}
	return true;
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

struct tcs_error *tcsi_finder_place(struct finder *finder, const struct wanted_code *wanted,
				    const struct code_hints *hints, struct placements *placements,
				    const char **sought, struct notes *notes)
{
	size_t before = placements->list.count;
	struct tcs_error *error = NULL;
	struct answer *answer;

	*sought = NULL;
	hints = hints ? hints : &no_hints;
	answer = answer_for(finder, wanted, hints);
	if (!answer)
		return tcsi_error_memory();
	if (!answer->complete)
		error = work_out(finder, wanted, hints, answer);
	if (error)
		return error;
	tcsi_notes_copy(notes, &answer->notes);
	if (answer->image && wanted->start < wanted->end &&
	    !(in_kernel(wanted) ? place_kernel(answer, wanted, placements)
				: place_program(answer->image, wanted, placements)))
		return tcsi_error_memory();
	if (placements->list.count == before)
		*sought = answer->sought;
	return NULL;
}

struct tcs_error *tcsi_finder_claim(struct finder *finder, const struct wanted_code *wanted,
				    const struct code_hints *hints, struct tcs_image **image)
{
	char path[PATH_MAX];
	struct wanted_code tidy = tidied(wanted, path);
	const struct named_file *given;
	struct tcs_error *error =
		tcsi_match_given(finder, &tidy, hints ? hints : &no_hints, &given);

	*image = given ? given->image : NULL;
	return error;
}
