// SPDX-License-Identifier: BSD-3-Clause
#include "image/elf/member.h"

#include <inttypes.h>

#include "util/array.h"
#include "util/files.h"
#include "util/unpack.h"

struct member_search {
	const char *archive;
	const char *name;
	uint64_t offset;
	uint64_t start, size; /* of the member that was found */
	char path[PATH_MAX]; /* empty until then */
};

/* The size of a compressed member reaches past its place, so the last one before the offset wins.
 */
static bool consider(void *context, const struct archive_member *member)
{
	struct member_search *search = context;

	if (search->name ? strcmp(member->name, search->name) != 0
			 : search->offset - member->offset >= member->size ||
				   member->offset < search->start)
		return true;
	search->start = member->offset;
	search->size = member->size;
	tcsi_path_format(search->path, "%s" MEMBER_MARK "%s", search->archive, member->name);
	return !search->name;
}

static bool stop(void *context, const struct archive_member *member)
{
	(void)member;
	*(bool *)context = true;
	return false;
}

bool tcsi_is_archive(const char *path)
{
	struct file_map map = { 0 };
	struct tcs_error *error = tcsi_file_map_open(&map, path);
	struct byte_source source = tcsi_file_map_source(&map, path);
	char magic[SELFMAG] = "";
	bool has_member = false;

	if (!error)
		error = source.read(source.data, 0, magic, MIN(sizeof(magic), map.size));
	/* A program may have a zip file at its end. */
	if (!error && memcmp(magic, ELFMAG, SELFMAG) != 0)
		error = tcsi_list_members(&source, stop, &has_member);
	tcs_error_free(error);
	tcsi_file_map_close(&map);
	return has_member;
}

static struct tcs_error *read_member(const struct byte_source *source,
				     const struct member_search *search, struct elf_file **file)
{
	char magic[SELFMAG] = "";
	struct tcs_error *error = NULL;
	struct file_map map;

	if (search->size >= SELFMAG && search->start <= source->size &&
	    search->size <= source->size - search->start)
		error = source->read(source->data, search->start, magic, sizeof(magic));
	if (error)
		return error;
	if (memcmp(magic, ELFMAG, SELFMAG) != 0)
		return tcsi_error(TCS_ERROR_FORMAT,
				  "%s is compressed, cut short or no ELF file, so it cannot have "
				  "been mapped; give the archive that ran",
				  search->path);
	if (!tcsi_file_map_new(&map, (size_t)search->size))
		return tcsi_error_memory();
	error = source->read(source->data, search->start, map.bytes, map.size);
	if (error)
		tcsi_file_map_close(&map);
	return error ? error : tcsi_elf_from_map(map, search->path, file);
}

struct tcs_error *tcsi_elf_open_member(const char *archive, const char *name, uint64_t offset,
				       struct elf_file **file)
{
	struct member_search search = { .archive = archive, .name = name, .offset = offset };
	struct file_map map = { 0 };
	struct tcs_error *error = tcsi_file_map_open(&map, archive);
	struct byte_source source = tcsi_file_map_source(&map, archive);

	if (!error)
		error = tcsi_list_members(&source, consider, &search);
	if (!error && *search.path)
		error = read_member(&source, &search, file);
	else if (!error && name)
		error = tcsi_error(TCS_ERROR_FORMAT,
				   "%s has no member %s; give the archive that ran", archive, name);
	else if (!error)
		error = tcsi_error(TCS_ERROR_FORMAT,
				   "%s has no member at offset 0x%" PRIx64
				   "; give the archive that ran",
				   archive, offset);
	if (!error)
		(*file)->archive_offset = search.start;
	tcsi_file_map_close(&map);
	return error;
}
