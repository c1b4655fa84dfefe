// SPDX-License-Identifier: BSD-3-Clause
#include "record/system/mapped.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "record/system/binary.h"

struct known_file {
	uint64_t hash;
	const struct mapped_file *file;
};

const struct mapped_file *tcsi_mapped_add(struct mapped_files *files, const char *path,
					  const struct build_id *id, bool kernel)
{
	size_t size = strlen(path) + 1;
	struct mapped_file *file;

	for (size_t i = 0; i < files->list.count; i++) {
		file = files->list.items[i];
		if (memcmp(&file->id, id, sizeof(*id)) == 0 && strcmp(file->path, path) == 0)
			return file;
	}
	file = malloc(sizeof(*file) + size);
	if (!file || !ARRAY_PUSH(&files->list, file)) {
		free(file);
		return NULL;
	}
	*file = (struct mapped_file){ memcpy(file + 1, path, size), *id, kernel };
	return file;
}

static bool is_wide_address(uint64_t address)
{
	return address > UINT32_MAX;
}

/* The file may be in a container, or deleted, and the process may be gone. */
static void find_build_id(const struct map_record *map, const char *path, struct build_id *id)
{
	char mapped[80], in_root[PATH_MAX + 32];
	const char *places[] = { mapped, in_root, path };
	struct board_binary binary;

	/* A process of the other word size has another vDSO. */
	if (strcmp(path, "[vdso]") == 0 && is_wide_address(map->start) == (sizeof(void *) == 8))
		tcsi_vdso_build_id(id);
	if (path[0] != '/' || path[1] == '/')
		return;
	/* Only a deleted file: after an exec, those addresses may be another's. */
	snprintf(mapped, sizeof(mapped), "/proc/%" PRId32 "/map_files/%" PRIx64 "-%" PRIx64,
		 map->pid, map->start, map->start + map->length);
	snprintf(in_root, sizeof(in_root), "/proc/%" PRId32 "/root%s", map->pid, path);
	for (size_t i = strstr(path, " (deleted)") ? 0 : 1; i < COUNT_OF(places); i++) {
		if (tcsi_binary_open(&binary, places[i])) {
			tcsi_elf_build_id(binary.fd, id);
			tcsi_binary_close(&binary);
			return;
		}
	}
}

/* FNV-1a. */
static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
	return hash;
}

void tcsi_mapped_set_id(struct map_record *map, const struct build_id *id)
{
	if (!id->size)
		return;
	map->header.misc |= MISC_BUILD_ID;
	memset(&map->identity, 0, sizeof(map->identity));
	map->identity.id.size = id->size;
	memcpy(map->identity.id.bytes, id->bytes, id->size);
}

const struct mapped_file *tcsi_mapped_identify(struct mapped_files *files, struct map_record *map,
					       const char *path)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325) + is_wide_address(map->start);
	struct build_id id = { 0 };
	struct known_file *known;

	if (!files->known.entry_size)
		files->known = TABLE_OF(struct known_file, uint64_t);
	hash = hash_bytes(hash, &map->identity, sizeof(map->identity));
	hash = hash_bytes(hash, path, strlen(path));
	known = tcsi_table_get(&files->known, &hash);
	if (!known)
		return NULL;
	if (!known->file) {
		if (map->header.misc & MISC_BUILD_ID) {
			id.size = (uint8_t)MIN(map->identity.id.size, BUILD_ID_LONGEST);
			memcpy(id.bytes, map->identity.id.bytes, id.size);
		} else {
			find_build_id(map, path, &id);
		}
		known->file = tcsi_mapped_add(files, path, &id, false);
	}
	if (known->file)
		tcsi_mapped_set_id(map, &known->file->id);
	return known->file;
}

void tcsi_mapped_clear(struct mapped_files *files)
{
	for (size_t i = 0; i < files->list.count; i++)
		free(files->list.items[i]);
	free(files->list.items);
	tcsi_table_clear(&files->known);
	*files = (struct mapped_files){ 0 };
}
