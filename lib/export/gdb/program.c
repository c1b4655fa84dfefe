// SPDX-License-Identifier: BSD-3-Clause
#include "export/gdb/program.h"

#include <stdlib.h>

#include "flow/context.h"
#include "image/image_private.h"
#include "util/text.h"

struct context_entry {
	const struct tcs_context *key;
	uint64_t order; /* later ones have greater numbers */
	const struct tcs_mapping *mapping; /* in which it last began to run */
	bool is_owned;
};

void tcsi_program_init(struct debugged_program *program)
{
	*program = (struct debugged_program){ .contexts = TABLE_OF(struct context_entry,
								   const void *) };
}

void tcsi_program_clear(struct debugged_program *program)
{
	for (size_t i = 0; i < program->objects.count; i++) {
		tcsi_frame_rules_close(&program->objects.items[i].rules);
		tcsi_elf_free(program->objects.items[i].supplement);
		free(program->objects.items[i].name);
	}
	free(program->objects.items);
	tcsi_table_clear(&program->contexts);
}

bool tcsi_program_watch(void *data, const struct batch *batch)
{
	struct debugged_program *program = data;

	for (const struct tcs_event *event = batch->events; event < batch->events + batch->count;
	     event++) {
		struct context_entry *entry;

		if (event->context == program->latest || !event_runs_code(event))
			continue;
		program->latest = event->context;
		entry = tcsi_table_get(&program->contexts, &event->context);
		program->failed |= !entry;
		if (entry) {
			entry->order = ++program->changes;
			entry->mapping = event->range.mapping;
		}
	}
	return true;
}

/* gdb cannot place the sections of a kernel module by one offset. */
static const struct elf_file *file_for_gdb(const struct tcs_image *image)
{
	const struct elf_file *file = image->names && (!image->code || image_is_kernel(image))
					      ? image->names
					      : image->code;

	return file && (file->header.e_type == ET_EXEC || file->header.e_type == ET_DYN) ? file
											 : NULL;
}

/* Linkers give DT_DEBUG to position-independent programs, and to no library. */
static bool is_executable(const struct tcs_image *image)
{
	const struct elf_file *file = file_for_gdb(image);
	const GElf_Phdr *dynamic = file ? tcsi_elf_program(file, PT_DYNAMIC) : NULL;
	struct cursor tags = { 0 };

	if (!file || image_is_kernel(image))
		return false;
	if (dynamic)
		tags = tcsi_elf_bytes_at(file, dynamic->p_vaddr, dynamic->p_filesz);
	while (tags.next < tags.end) {
		if (tcsi_elf_number(file, &tags, elf_address_size(file)) == DT_DEBUG)
			return true;
		tcsi_elf_number(file, &tags, elf_address_size(file));
	}
	return file->header.e_type == ET_EXEC;
}

static const struct tcs_mapping *executable_of(const struct context_entry *entry)
{
	const struct space *space = context_of(entry->key)->space;

	if (is_executable(entry->mapping->image))
		return entry->mapping;
	for (size_t i = 0; i < space->mappings.count; i++)
		if (is_executable(space->mappings.items[i].public.image))
			return &space->mappings.items[i].public;
	return NULL;
}

static bool is_user_context(const struct tcs_context *context)
{
	return context->exception_level <= 0 && !tcsi_architecture_of(context)->is_m_profile;
}

static bool is_user_program(const struct context_entry *entry)
{
	return is_user_context(entry->key) && executable_of(entry);
}

static bool is_privileged(const struct context_entry *entry)
{
	return !is_user_context(entry->key) || image_is_kernel(entry->mapping->image);
}

/* `fits` may be NULL. */
static const struct context_entry *last_context(const struct debugged_program *program,
						bool (*fits)(const struct context_entry *entry))
{
	const struct context_entry *last = NULL;

	for (size_t i = 0; i < program->contexts.count; i++) {
		const struct context_entry *entry = table_entry(&program->contexts, i);

		if ((!last || entry->order > last->order) && (!fits || fits(entry)))
			last = entry;
	}
	return last;
}

/* A kernel's trampoline is a second mapping of its file, which gdb is not given twice. */
static struct loaded_object *object_of(const struct debugged_program *program,
				       const struct tcs_mapping *mapping)
{
	for (size_t i = 0; i < program->objects.count; i++) {
		struct loaded_object *object = &program->objects.items[i];

		if (object->image == mapping->image &&
		    (object->bias == mapping->bias || image_is_kernel(object->image)))
			return object;
	}
	return NULL;
}

static char *name_for_gdb(const struct tcs_image *image, const struct elf_file *file)
{
	char *name;

	if (image->board_path && *image->board_path == '/')
		return strdup(image->board_path);
	name = realpath(file->path, NULL);
	if (name)
		return name;
	return asprintf(&name, "target:%s", tcs_image_name(image)) < 0 ? NULL : name;
}

static bool add_object(struct debugged_program *program, const struct tcs_mapping *mapping)
{
	struct loaded_object *known = object_of(program, mapping);
	struct loaded_object object = { .image = mapping->image,
					.file = known ? NULL : file_for_gdb(mapping->image),
					.bias = mapping->bias,
					.start = mapping->start,
					.end = mapping->end };

	if (known && known->bias == object.bias) {
		known->start = MIN(known->start, object.start);
		known->end = MAX(known->end, object.end);
	} else if (known && object.end - object.start > known->end - known->start) {
		known->bias = object.bias;
		known->start = object.start;
		known->end = object.end;
	}
	if (!object.file || elf_address_size(object.file) != program->architecture->word)
		return true;
	object.name = name_for_gdb(object.image, object.file);
	if (object.name && ARRAY_PUSH(&program->objects, object))
		return true;
	free(object.name);
	return false;
}

/* `spaces` has those that are done, since many contexts share each. */
static bool add_objects(struct debugged_program *program, const struct tcs_context *context,
			struct table *spaces)
{
	const struct space *space = context_of(context)->space;

	if (tcsi_table_find(spaces, &space))
		return true;
	for (size_t i = 0; i < space->mappings.count; i++)
		if (!add_object(program, &space->mappings.items[i].public))
			return false;
	return tcsi_table_get(spaces, &space);
}

static bool are_rivals(const struct loaded_object *a, const struct loaded_object *b)
{
	return a != b && a->start < b->end && b->start < a->end;
}

static bool has_listed_rival(const struct debugged_program *program,
			     const struct loaded_object *object)
{
	for (size_t i = 0; i < program->objects.count; i++)
		if (program->objects.items[i].is_listed &&
		    are_rivals(object, &program->objects.items[i]))
			return true;
	return false;
}

/* NULL unless gdb can be given it, which is not so in place of the executable. */
static struct loaded_object *object_at(const struct debugged_program *program,
				       const struct space *space, size_t index)
{
	struct loaded_object *object = object_of(program, &space->mappings.items[index].public);

	return object && !are_rivals(object, program->executable) ? object : NULL;
}

bool tcsi_program_lists(const struct debugged_program *program, const struct tcs_context *context)
{
	const struct space *space = context_of(context)->space;

	for (size_t i = 0; program->has_rivals && i < space->mappings.count; i++) {
		const struct loaded_object *object = object_at(program, space, i);

		if (object && !object->is_listed)
			return false;
	}
	return true;
}

void tcsi_program_list(struct debugged_program *program, const struct tcs_context *context)
{
	const struct space *space = context_of(context)->space;

	for (size_t i = 0; i < space->mappings.count; i++) {
		struct loaded_object *object = object_at(program, space, i);

		if (!object || object->is_listed)
			continue;
		object->has_standard_rule = true;
		for (size_t j = 0; j < program->objects.count; j++)
			program->objects.items[j].is_listed &=
				!are_rivals(object, &program->objects.items[j]);
	}
	for (size_t i = 0; i < space->mappings.count; i++) {
		struct loaded_object *object = object_at(program, space, i);

		if (object)
			object->is_listed = true;
	}
}

/*
 * gdb knows the dynamic loader by the name that the program has for it, and steps through it.
 * glibc's rules for its resolver overlook what the PLT has pushed, and would spoil the caller's
 * frame.
 */
static bool rename_loader(struct debugged_program *program)
{
	const struct elf_file *file = program->executable->file;
	const GElf_Phdr *header = tcsi_elf_program(file, PT_INTERP);
	struct cursor path;

	if (!header)
		return true;
	path = tcsi_elf_bytes_at(file, header->p_vaddr, header->p_filesz);
	for (size_t i = 0; path.next && i < program->objects.count; i++) {
		struct loaded_object *object = &program->objects.items[i];

		if (object != program->executable &&
		    starts_with(tcs_image_name(object->image), "ld-")) {
			object->has_standard_rule = true;
			free(object->name);
			object->name =
				strndup((const char *)path.next, (size_t)(path.end - path.next));
			return object->name;
		}
	}
	return true;
}

static bool has_executable(const struct tcs_context *context, const struct tcs_mapping *executable)
{
	const struct tcs_mapping *mapping = tcs_context_mapping(context, executable->start);

	return mapping && mapping->image == executable->image && mapping->bias == executable->bias;
}

static struct loaded_object *choose_executable(const struct debugged_program *program,
					       const struct tcs_mapping *mapping)
{
	struct loaded_object *object = object_of(program, mapping);

	for (size_t i = 0; !object && i < program->objects.count; i++)
		if (image_is_kernel(program->objects.items[i].image))
			object = &program->objects.items[i];
	return object || !program->objects.count ? object : program->objects.items;
}

/* Without a user program, the processes that the kernel ran for are of no interest. */
static bool gather_objects(struct debugged_program *program, const struct tcs_mapping *main_code)
{
	struct table spaces = TABLE_OF(const void *, const void *);
	bool ok = add_objects(program, program->context, &spaces);
	size_t at_end = program->objects.count;

	for (size_t i = 0; ok && i < program->contexts.count; i++) {
		const struct context_entry *entry = table_entry(&program->contexts, i);

		if (entry->is_owned && (program->is_user || entry->key->pid < 0))
			ok = add_objects(program, entry->key, &spaces);
	}
	tcsi_table_clear(&spaces);
	for (size_t i = 0; i < program->objects.count; i++) {
		struct loaded_object *object = &program->objects.items[i];

		object->is_listed = i < at_end || !has_listed_rival(program, object);
		program->has_rivals |= !object->is_listed;
	}
	program->executable = choose_executable(program, main_code);
	/* In AArch32, the rules are in debug files, which gdb may or may not find. */
	for (size_t i = 0; i < program->objects.count; i++)
		program->objects.items[i].has_standard_rule =
			program->architecture->word == 4 &&
			&program->objects.items[i] != program->executable;
	return ok && (!program->executable || rename_loader(program));
}

/* The kernel's contexts do not have a process's code, so they go by its ID. */
static bool mark_owned(struct debugged_program *program, const struct tcs_mapping *main_code)
{
	struct table processes = TABLE_OF(int64_t, int64_t);
	bool has_processes = program->is_user && program->context->pid >= 0, ok = true;

	for (size_t i = 0; ok && has_processes && i < program->contexts.count; i++) {
		const struct context_entry *entry = table_entry(&program->contexts, i);

		if (has_executable(entry->key, main_code))
			ok = tcsi_table_get(&processes, &entry->key->pid);
	}
	for (size_t i = 0; i < program->contexts.count; i++) {
		struct context_entry *entry = table_entry(&program->contexts, i);

		entry->is_owned =
			tcsi_architecture_of(entry->key) == program->architecture &&
			(!has_processes || has_executable(entry->key, main_code) ||
			 (is_privileged(entry) && tcsi_table_find(&processes, &entry->key->pid)));
	}
	tcsi_table_clear(&processes);
	return ok;
}

static const struct context_entry *choose_user_program(const struct debugged_program *program,
						       const struct tcs_context *crashed)
{
	const struct context_entry *entry = tcsi_table_find(&program->contexts, &crashed);

	return entry && is_user_program(entry) ? entry : last_context(program, is_user_program);
}

struct tcs_error *tcsi_program_choose(struct debugged_program *program, bool kernel,
				      const struct tcs_context *crashed)
{
	const struct context_entry *user = kernel ? NULL : choose_user_program(program, crashed);
	const struct context_entry *last = user ? user : last_context(program, is_privileged);
	const struct tcs_mapping *main_code;

	if (program->failed)
		return tcsi_error_memory();
	if (!last && !kernel)
		last = last_context(program, NULL);
	if (!last)
		return tcsi_error(TCS_ERROR_NOTHING_DECODED,
				  kernel ? "none of a kernel's code was decoded; trace it too, and "
					   "give its vmlinux with --elf"
					 : "the trace has no instructions for gdb to run");
	main_code = user ? executable_of(user) : last->mapping;
	program->context = last->key;
	program->architecture = tcsi_architecture_of(last->key);
	program->is_user = user;
	if (!mark_owned(program, main_code) || !gather_objects(program, main_code))
		return tcsi_error_memory();
	program->spare = tcsi_find_spare(program);
	return NULL;
}

bool tcsi_program_owns(const struct debugged_program *program, const struct tcs_context *context)
{
	const struct context_entry *entry = tcsi_table_find(&program->contexts, &context);

	return entry && entry->is_owned;
}

struct loaded_object *tcsi_program_object(const struct debugged_program *program,
					  const struct tcs_context *context, uint64_t address)
{
	const struct tcs_mapping *mapping = tcs_context_mapping(context, address);
	struct loaded_object *object;

	if (!mapping)
		mapping = tcs_context_mapping(program->context, address);
	object = mapping ? object_of(program, mapping) : NULL;
	return object && object->is_listed && object->bias == mapping->bias ? object : NULL;
}
