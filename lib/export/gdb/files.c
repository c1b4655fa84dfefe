// SPDX-License-Identifier: BSD-3-Clause
#include "export/gdb/files.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "export/gdb/connection.h"
#include "export/gdb/stack_layout.h"
#include "export/gdb/unwind_file.h"
#include "image/elf/unpack.h"
#include "image/image_private.h"
#include "image/source/supplement.h"
#include "util/text.h"

/* gdb asks the target for a name with this prefix, whatever its sysroot is. */
#define ON_TARGET "target:"
#define BY_BUILD_ID "/.build-id/"
#define STANDARD_RULES "[trace]"
#define PROGRAM_RULES "[trace-frames]"

/* The protocol's own numbers. */
#define FAILS_WITH_ENOENT "F-1,2"
#define FAILS_WITH_EBADF "F-1,9"
#define FAILS_WITH_EUNKNOWN "F-1,270f"
#define FILE_STAT_SIZE 64

static void close_file(struct served_file *file)
{
	tcsi_file_map_close(&file->map);
	free(file->made.text.items);
	*file = (struct served_file){ 0 };
}

void tcsi_served_files_clear(struct served_files *files)
{
	for (size_t i = 0; i < files->files.count; i++)
		close_file(&files->files.items[i]);
	free(files->files.items);
}

static const char *on_target(const char *name)
{
	return starts_with(name, ON_TARGET) ? name + strlen(ON_TARGET) : name;
}

/* The user may have given gdb a stripped copy of the executable. */
static struct cursor separate_rules(const struct debugged_program *program)
{
	const struct frame_rules *rules = tcsi_own_frame_rules(program, program->executable);

	return rules ? rules->debug_frame : (struct cursor){ 0 };
}

/* gdb asks for a debug file, and for the supplement that dwz makes, by its build ID. */
static bool is_path_for(const char *path, const struct elf_file *file)
{
	struct build_id_text id = tcsi_build_id_text(&file->build_id);
	const char *found = strstr(path, BY_BUILD_ID);
	char end[sizeof(id.text) + 32];

	snprintf(end, sizeof(end), BY_BUILD_ID "%.2s/%s.debug", id.text, id.text + 2);
	return found && strcmp(found, end) == 0;
}

static const struct elf_file *debug_file_named(struct loaded_object *object, const char *path)
{
	struct tcs_image *image = object->image;

	if (object->supplement && is_path_for(path, object->supplement))
		return object->supplement;
	if (!is_path_for(path, object->file))
		return NULL;
	tcsi_image_need_names(image, NEED_LINES);
	if (!image->names || image->names == object->file)
		return NULL;
	if (!object->supplement)
		object->supplement = tcsi_supplement_find(image);
	return image->names;
}

static const struct elf_file *elf_named(const struct debugged_program *program, const char *path)
{
	const struct elf_file *file = NULL;

	for (size_t i = 0; !file && i < program->objects.count; i++) {
		struct loaded_object *object = &program->objects.items[i];

		file = strcmp(on_target(object->name), path) == 0 ? object->file
								  : debug_file_named(object, path);
	}
	return file;
}

/* An image's own copy lacks some sections, and libelf may have changed it. */
static bool open_file(const struct debugged_program *program, const char *path,
		      struct served_file *file)
{
	const struct elf_file *elf = elf_named(program, path);

	if (elf) {
		tcs_error_free(tcsi_file_map_open_unpacked(&file->map, elf->path));
		file->path = elf->path;
		if (file->map.size != elf->map.size)
			file->bytes = (struct cursor){ elf->map.bytes,
						       elf->map.bytes + elf->map.size, false };
	} else if (strcmp(path, STANDARD_RULES) == 0) {
		tcsi_put_standard_rules(&file->made, program);
	} else if (strcmp(path, PROGRAM_RULES) == 0) {
		tcsi_put_debug_frame(&file->made, program, separate_rules(program));
	}
	file->is_open = elf || (file->made.text.count && !file->made.failure);
	return file->is_open;
}

static void answer_open(struct served_files *files, const char *arguments, struct writer *reply)
{
	struct served_file file = { 0 };
	char path[PATH_MAX];
	size_t number = 0;

	tcsi_take_hex_text(&arguments, path, sizeof(path));
	while (number < files->files.count && files->files.items[number].is_open)
		number++;
	/* The flags must be those for reading. */
	if (tcsi_take_hex_number(&arguments) || !open_file(files->program, path, &file) ||
	    !ARRAY_RESERVE(&files->files, 1)) {
		close_file(&file);
		put(reply, FAILS_WITH_ENOENT);
		return;
	}
	files->files.count += number == files->files.count;
	files->files.items[number] = file;
	tcsi_put_format(reply, "F%zx", number);
}

static struct byte_source source_of(const struct served_file *file)
{
	if (file->bytes.next)
		return memory_source("", file->bytes.next,
				     (size_t)(file->bytes.end - file->bytes.next));
	return file->path ? tcsi_file_map_source(&file->map, file->path)
			  : memory_source("", file->made.text.items, file->made.text.count);
}

static void put_result(struct writer *reply, const uint8_t *bytes, size_t size)
{
	tcsi_put_format(reply, "F%zx;", size);
	tcsi_put_escaped_bytes(reply, bytes, size);
}

static void answer_read(const struct served_file *file, const char *arguments, struct writer *reply)
{
	struct byte_source source = source_of(file);
	uint64_t wanted = tcsi_take_hex_number(&arguments);
	uint64_t offset = tcsi_take_hex_number(&arguments);
	size_t size = (size_t)MIN(MIN(wanted, PACKET_SIZE), source.size - MIN(offset, source.size));
	uint8_t *bytes = malloc(size + 1);
	struct tcs_error *error =
		bytes && size ? source.read(source.data, offset, bytes, size) : NULL;

	if (error || !bytes)
		put(reply, FAILS_WITH_EUNKNOWN);
	else
		put_result(reply, bytes, size);
	tcs_error_free(error);
	free(bytes);
}

/* The members are big-endian. Only the mode, a regular file that all may read, and the size count.
 */
static void answer_status(const struct served_file *file, struct writer *reply)
{
	uint8_t status[FILE_STAT_SIZE] = { 0 };

	store32(status + 8, __builtin_bswap32(0100444));
	store64(status + 28, __builtin_bswap64(source_of(file).size));
	put_result(reply, status, sizeof(status));
}

void tcsi_serve_file(struct served_files *files, const char *request, struct writer *reply)
{
	const char *colon = strchr(request, ':'), *arguments = colon ? colon + 1 : "";
	struct served_file *file;
	uint64_t number;

	if (starts_with(request, "open:"))
		answer_open(files, arguments, reply);
	if (!starts_with(request, "pread:") && !starts_with(request, "fstat:") &&
	    !starts_with(request, "close:"))
		return;
	number = tcsi_take_hex_number(&arguments);
	file = number < files->files.count ? &files->files.items[number] : NULL;
	if (!file || !file->is_open) {
		put(reply, FAILS_WITH_EBADF);
	} else if (starts_with(request, "pread:")) {
		answer_read(file, arguments, reply);
	} else if (starts_with(request, "fstat:")) {
		answer_status(file, reply);
	} else {
		close_file(file);
		put(reply, "F0");
	}
}

/* Without an executable, gdb loads no libraries. */
const char *tcsi_executable_name(const struct debugged_program *program)
{
	return program->executable ? program->executable->name : ON_TARGET STANDARD_RULES;
}

void tcsi_put_offsets(struct writer *out, const struct debugged_program *program)
{
	const struct loaded_object *object = program->executable;
	const GElf_Phdr *first = object ? tcsi_elf_program(object->file, PT_LOAD) : NULL;

	if (first && object->bias)
		tcsi_put_format(out, "TextSeg=%" PRIx64, first->p_vaddr + object->bias);
}

static void put_library(struct writer *out, const char *name, uint64_t bias, uint64_t dynamic)
{
	put(out, "<library name=\"");
	for (; *name; name++) {
		if (strchr("&<>\"\t\n\r", *name))
			tcsi_put_format(out, "&#%d;", *name);
		else
			put_bytes(out, (unsigned char)*name < ' ' ? "?" : name, 1);
	}
	tcsi_put_format(out,
			"\" lm=\"0\" lmid=\"0\" l_addr=\"0x%" PRIx64 "\" l_ld=\"0x%" PRIx64 "\"/>",
			bias, dynamic);
}

static void put_objects(struct writer *out, const struct debugged_program *program,
			bool with_standard_rule)
{
	for (size_t i = 0; i < program->objects.count; i++) {
		const struct loaded_object *object = &program->objects.items[i];
		const GElf_Phdr *dynamic = tcsi_elf_program(object->file, PT_DYNAMIC);

		if (object != program->executable && object->is_listed &&
		    object->has_standard_rule == with_standard_rule)
			put_library(out, object->name, object->bias,
				    dynamic ? dynamic->p_vaddr + object->bias : 0);
	}
}

/* gdb takes a frame's rule from the first file that has one. */
void tcsi_put_libraries(struct writer *out, const struct debugged_program *program)
{
	put(out, "<library-list-svr4 version=\"1.0\">");
	if (separate_rules(program).next)
		put_library(out, ON_TARGET PROGRAM_RULES, program->executable->bias, 0);
	put_objects(out, program, false);
	put_library(out, ON_TARGET STANDARD_RULES, 0, 0);
	put_objects(out, program, true);
	put(out, "</library-list-svr4>");
}
