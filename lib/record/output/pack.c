// SPDX-License-Identifier: BSD-3-Clause
#include "record/output/pack.h"

#include <string.h>
#include <sys/mman.h>

void tcsi_pack(struct pack *pack, const void *bytes, size_t size)
{
	if (!size)
		return;
	if (!ARRAY_RESERVE(&pack->bytes, size)) {
		pack->out_of_memory = true;
		return;
	}
	if (bytes)
		memcpy(pack->bytes.items + pack->bytes.count, bytes, size);
	else
		memset(pack->bytes.items + pack->bytes.count, 0, size);
	pack->bytes.count += size;
}

void tcsi_pack32(struct pack *pack, uint32_t value)
{
	tcsi_pack(pack, &value, sizeof(value));
}

void tcsi_pack64(struct pack *pack, uint64_t value)
{
	tcsi_pack(pack, &value, sizeof(value));
}

static void pack_texts(struct pack *pack, const char *first, const char *second)
{
	tcsi_pack(pack, first, strlen(first));
	tcsi_pack(pack, second, strlen(second));
	tcsi_pack(pack, NULL, 8 - (strlen(first) + strlen(second)) % 8);
}

void tcsi_pack_text(struct pack *pack, const char *text)
{
	pack_texts(pack, text, "");
}

size_t tcsi_pack_begin(struct pack *pack, uint32_t type, uint16_t misc)
{
	size_t start = pack->bytes.count;

	tcsi_pack(pack, &(struct record_header){ type, misc, 0 }, sizeof(struct record_header));
	return start;
}

void tcsi_pack_end(struct pack *pack, size_t start)
{
	uint16_t size = (uint16_t)(pack->bytes.count - start);

	if (!pack->out_of_memory)
		memcpy(pack->bytes.items + start + offsetof(struct record_header, size), &size,
		       sizeof(size));
}

void tcsi_pack_map(struct pack *pack, int32_t pid, const struct code_map *map, const char *suffix)
{
	struct map_record record = {
		.header = { RECORD_MMAP2, pid < 0 ? MISC_KERNEL : MISC_USER, 0 },
		.pid = pid,
		.tid = MAX(pid, 0),
		.start = map->start,
		.length = map->length,
		.offset = map->offset,
		.protection = PROT_READ | PROT_EXEC,
		.flags = MAP_PRIVATE,
	};
	size_t start = pack->bytes.count;

	tcsi_mapped_set_id(&record, &map->file->id);
	tcsi_pack(pack, &record, sizeof(record));
	pack_texts(pack, map->file->path, suffix);
	tcsi_pack(pack, NULL, sizeof(struct trailer));
	tcsi_pack_end(pack, start);
}

void tcsi_pack_name(struct pack *pack, int32_t pid, int32_t tid, const char *name)
{
	size_t start = tcsi_pack_begin(pack, RECORD_COMM, 0);

	tcsi_pack32(pack, (uint32_t)pid);
	tcsi_pack32(pack, (uint32_t)tid);
	tcsi_pack_text(pack, name);
	tcsi_pack(pack, NULL, sizeof(struct trailer));
	tcsi_pack_end(pack, start);
}
