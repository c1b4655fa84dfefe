// SPDX-License-Identifier: BSD-3-Clause
/* The parts of perf.data around its records, in the oldest form that says it all. */
#include "record/perf/file_header.h"

#include <stdio.h>
#include <string.h>

#include "record/system/system.h"

#define MAGIC UINT64_C(0x32454c4946524550)
#define METADATA_VERSION 1
/* perf before 7.0 takes this bit, and no register, to mean that there are timestamps. */
#define CONFIG_TIMESTAMPS (UINT64_C(1) << 28)
#define SMALL_FEATURES 1024

static const enum feature features[] = {
	FEATURE_BUILD_ID, FEATURE_HOSTNAME,   FEATURE_OS_RELEASE, FEATURE_ARCH,
	FEATURE_CPUS,     FEATURE_EVENT_DESC, FEATURE_AUXTRACE,
};

static void pack_attr(struct pack *pack, const struct events *events)
{
	struct event_attr attr = events->trace_attr;

	attr.flags |= events->side_band_attr.flags & ~(ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HV);
	/* Not every file begins at the exec, and older perf refuses a flag that it does not know.
	 */
	attr.flags &= ~(ATTR_ENABLE_ON_EXEC | ATTR_BUILD_ID);
	if (events->setup.timestamps)
		attr.config |= CONFIG_TIMESTAMPS;
	tcsi_pack(pack, &attr, sizeof(attr));
}

static void pack_string(struct pack *pack, const char *text)
{
	tcsi_pack32(pack, (uint32_t)(strlen(text) / 8 + 1) * 8);
	tcsi_pack_text(pack, text);
}

static void pack_build_ids(struct pack *pack, const struct mapped_files *files)
{
	for (size_t i = 0; i < files->list.count; i++) {
		const struct mapped_file *file = files->list.items[i];
		size_t start;

		if (!file->id.size)
			continue;
		start = tcsi_pack_begin(
			pack, 0, MISC_BUILD_ID_SIZE | (file->kernel ? MISC_KERNEL : MISC_USER));
		tcsi_pack32(pack, UINT32_MAX);
		tcsi_pack(pack, file->id.bytes, BUILD_ID_LONGEST);
		tcsi_pack(pack, (uint8_t[4]){ file->id.size }, 4);
		tcsi_pack_text(pack, file->path);
		tcsi_pack_end(pack, start);
	}
}

static void pack_cpu_counts(struct pack *pack, const struct board *board)
{
	uint32_t online = 0;

	for (size_t i = 0; i < board->cpus.count; i++)
		online += board->cpus.items[i].online;
	tcsi_pack32(pack, (uint32_t)board->cpus.items[board->cpus.count - 1].number + 1);
	tcsi_pack32(pack, online);
}

static void pack_event_description(struct pack *pack, const struct events *events)
{
	char name[16];

	snprintf(name, sizeof(name), "cs_etm//%s%s",
		 recorder_has(events->recorder, TCS_RECORD_USER) ? "u" : "",
		 events->request.kernel ? "k" : "");
	tcsi_pack32(pack, 1);
	tcsi_pack32(pack, sizeof(struct event_attr));
	pack_attr(pack, events);
	tcsi_pack32(pack, 1);
	pack_string(pack, name);
	tcsi_pack64(pack, EVENT_ID);
}

static void pack_feature(struct pack *pack, const struct events *events, enum feature feature)
{
	struct utsname system;

	tcsi_sys_uname(&system);
	if (feature == FEATURE_BUILD_ID)
		pack_build_ids(pack, &events->recorder->files);
	else if (feature == FEATURE_CPUS)
		pack_cpu_counts(pack, &events->board);
	else if (feature == FEATURE_EVENT_DESC)
		pack_event_description(pack, events);
	else
		pack_string(pack, feature == FEATURE_HOSTNAME     ? system.nodename
				  : feature == FEATURE_OS_RELEASE ? system.release
								  : system.machine);
}

void tcsi_pack_features(struct pack *pack, const struct events *events, uint64_t offset,
			const struct file_section *index, size_t index_count)
{
	struct file_section table[COUNT_OF(features)];
	size_t start = pack->bytes.count;

	tcsi_pack(pack, NULL, sizeof(table));
	for (size_t i = 0; i < COUNT_OF(features); i++) {
		size_t at = pack->bytes.count;

		if (features[i] == FEATURE_AUXTRACE) {
			tcsi_pack64(pack, index_count);
			tcsi_pack(pack, index, index_count * sizeof(*index));
		} else {
			pack_feature(pack, events, features[i]);
		}
		table[i] = (struct file_section){ offset + (at - start), pack->bytes.count - at };
	}
	if (!pack->out_of_memory)
		memcpy(pack->bytes.items + start, table, sizeof(table));
}

uint64_t tcsi_features_size(const struct events *events, size_t index_count)
{
	const struct mapped_files *files = &events->recorder->files;
	uint64_t size = SMALL_FEATURES + index_count * sizeof(struct file_section);

	for (size_t i = 0; i < files->list.count; i++)
		size += strlen(files->list.items[i]->path) + 44;
	return size;
}

/* A TRBE's trace carries no ID, and Linux gives the same one to all from CPU 48 on. */
static uint32_t announced_id(const struct ring *ring)
{
	return ring->device->kind == DEVICE_TRBE ? 0 : (uint32_t)ring->hw_id.value & TRACE_ID_MASK;
}

/*
 * perf 6.1 believes these IDs over the kernel's records, and refuses one that comes twice. So a
 * CPU that never traced gives way to those that did.
 */
static uint32_t choose_id(const struct board *board, const struct ring *ring,
			  bool taken[TRACE_ID_MASK + 1])
{
	uint32_t id = tcsi_read_trace_id(board, ring->cpu) & TRACE_ID_MASK;

	if (announced_id(ring))
		return announced_id(ring);
	/* No record will correct a fixed ID, and a reader must see it if two CPUs have the same. */
	if (tcsi_has_fixed_ids(board) && ring->device->kind != DEVICE_TRBE)
		return id;
	for (uint32_t other = 1; taken[id] && other <= TRACE_ID_LAST; other++)
		if (!taken[other])
			id = other;
	taken[id] = true;
	return id;
}

static void pack_unit(struct pack *pack, const struct board_cpu *cpu, uint32_t config, uint32_t id)
{
	const uint32_t etm3[] = { config, id, cpu->etmccer, cpu->etmidr };
	const uint32_t etm4[] = { config,
				  id,
				  cpu->trcidr[0],
				  cpu->trcidr[1],
				  cpu->trcidr[2],
				  cpu->trcidr[8],
				  cpu->trcauthstatus,
				  cpu->trcdevarch };
	bool old = cpu->protocol < UNIT_ETM4, ete = cpu->protocol == UNIT_ETE;
	size_t count = old ? COUNT_OF(etm3) : COUNT_OF(etm4) - !ete;

	tcsi_pack64(pack, old ? MAGIC_ETM3 : ete ? MAGIC_ETE : MAGIC_ETM4);
	tcsi_pack64(pack, (uint64_t)cpu->number);
	tcsi_pack64(pack, count + !old);
	for (size_t i = 0; i < count; i++)
		tcsi_pack64(pack, old ? etm3[i] : etm4[i]);
	if (!old)
		tcsi_pack64(pack, (uint64_t)(int64_t)cpu->ts_source);
}

static void pack_units(struct pack *pack, const struct events *events)
{
	size_t start = tcsi_pack_begin(pack, RECORD_AUXTRACE_INFO, 0);
	bool taken[TRACE_ID_MASK + 1] = { true };

	for (size_t i = 0; i < events->traced; i++)
		taken[announced_id(&events->rings.items[i])] = true;
	tcsi_pack32(pack, AUXTRACE_CORESIGHT);
	tcsi_pack32(pack, 0);
	tcsi_pack64(pack, METADATA_VERSION);
	tcsi_pack64(pack, (uint64_t)events->board.pmu_type << 32 | events->traced);
	tcsi_pack64(pack, 0); /* even a flight recorder's file has the streaming form */
	for (size_t i = 0; i < events->traced; i++) {
		const struct ring *ring = &events->rings.items[i];

		pack_unit(pack, ring->cpu, events->setup.trcconfigr,
			  choose_id(&events->board, ring, taken));
	}
	tcsi_pack_end(pack, start);
}

static void pack_pipe_head(struct pack *pack, const struct events *events)
{
	size_t start;

	tcsi_pack64(pack, PIPE_HEADER_SIZE);
	start = tcsi_pack_begin(pack, RECORD_ATTR, 0);
	pack_attr(pack, events);
	tcsi_pack64(pack, EVENT_ID);
	tcsi_pack_end(pack, start);
	for (size_t i = 0; i < COUNT_OF(features); i++) {
		if (features[i] == FEATURE_BUILD_ID || features[i] == FEATURE_AUXTRACE)
			continue;
		start = tcsi_pack_begin(pack, RECORD_FEATURE, 0);
		tcsi_pack64(pack, features[i]);
		pack_feature(pack, events, features[i]);
		tcsi_pack_end(pack, start);
	}
}

static void pack_file_head(struct pack *pack, const struct events *events, enum file_state state,
			   uint64_t records_size)
{
	const uint64_t attr_size = sizeof(struct event_attr) + sizeof(struct file_section);
	uint64_t header[FILE_HEADER_SIZE / 8 - 1] = { FILE_HEADER_SIZE, attr_size,
						      FILE_HEADER_SIZE, attr_size,
						      RECORDS_OFFSET,   records_size };

	for (size_t i = 0; state == FILE_WHOLE && i < COUNT_OF(features); i++)
		header[8] |= UINT64_C(1) << features[i];
	header[UNFINISHED_MARK_OFFSET / 8 - 1] = state == FILE_UNFINISHED ? UNFINISHED_MARK : 0;
	tcsi_pack(pack, header, sizeof(header));
	pack_attr(pack, events);
	tcsi_pack64(pack, RECORDS_OFFSET - 8);
	tcsi_pack64(pack, 8);
	tcsi_pack64(pack, EVENT_ID);
}

void tcsi_pack_head(struct pack *pack, const struct events *events, enum file_state state,
		    uint64_t records_size)
{
	tcsi_pack64(pack, MAGIC);
	if (state == FILE_PIPE)
		pack_pipe_head(pack, events);
	else
		pack_file_head(pack, events, state, records_size);
	pack_units(pack, events);
}

static void pack_clock(struct pack *pack, const volatile struct event_page *page)
{
	uint64_t values[5], capabilities;
	uint32_t lock;
	size_t start;

	do {
		lock = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		capabilities = page->capabilities;
		values[0] = page->time_shift;
		values[1] = page->time_mult;
		values[2] = page->time_zero;
		values[3] = page->time_cycles;
		values[4] = page->time_mask;
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (lock & 1 || lock != page->lock);
	if (!(capabilities & CAN_TIME_ZERO))
		return;
	start = tcsi_pack_begin(pack, RECORD_TIME_CONV, 0);
	tcsi_pack(pack, values, sizeof(values));
	tcsi_pack(pack, (uint8_t[8]){ 1, (capabilities & CAN_TIME_SHORT) != 0 }, 8);
	tcsi_pack_end(pack, start);
}

void tcsi_pack_hardware(struct pack *pack, const struct events *events)
{
	pack_clock(pack, events->rings.items[0].page);
	for (size_t i = 0; i < events->traced; i++) {
		const struct hw_id_record *record = &events->rings.items[i].hw_id;

		if (record->header.size == sizeof(*record))
			tcsi_pack(pack, record, sizeof(*record));
	}
}
