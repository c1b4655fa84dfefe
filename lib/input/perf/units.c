// SPDX-License-Identifier: BSD-3-Clause
/* The trace units: their registers from AUXTRACE_INFO, and their IDs from HW_ID records. */
#include "input/perf/file.h"

#include <inttypes.h>

#include "util/linux.h"

#define NEWEST_VERSION 2
#define TIMESTAMP_VIRTUAL 1
#define FIRST_LEGACY_ID 0x10
#define UNUSED REG_COUNT

static const struct block_kind {
	uint64_t magic;
	unsigned count;
	enum trace_register registers[8];
} block_kinds[] = {
	{ MAGIC_ETM3, 4, { REG_ETMCR, REG_ETMTRACEIDR, REG_ETMCCER, REG_ETMIDR } },
	{ MAGIC_ETM4,
	  7,
	  { REG_TRCCONFIGR, REG_TRCTRACEIDR, REG_TRCIDR0, REG_TRCIDR1, REG_TRCIDR2, REG_TRCIDR8,
	    UNUSED } },
	{ MAGIC_ETE,
	  8,
	  { REG_TRCCONFIGR, REG_TRCTRACEIDR, REG_TRCIDR0, REG_TRCIDR1, REG_TRCIDR2, REG_TRCIDR8,
	    UNUSED, REG_TRCDEVARCH } },
};

static void set_trace_id(struct trace_config *config, int id)
{
	register_set(&config->registers, config_is_etm4(config) ? REG_TRCTRACEIDR : REG_ETMTRACEIDR,
		     (uint32_t)id);
}

static struct tcs_error *read_block(struct perf_file *file, struct cursor *cursor, uint64_t version,
				    uint64_t offset)
{
	uint64_t magic = cursor_number(cursor, 8), cpu = cursor_number(cursor, 8), count;
	const struct block_kind *kind = NULL;
	struct registers registers = { 0 };
	struct perf_cpu *entry;

	for (size_t i = 0; i < COUNT_OF(block_kinds); i++)
		if (block_kinds[i].magic == magic)
			kind = &block_kinds[i];
	if (!kind)
		return tcsi_perf_damaged(file, offset, "a trace unit is of no known kind");
	count = version ? cursor_number(cursor, 8) : kind->count;
	if (cpu > INT32_MAX || count < kind->count ||
	    count > (size_t)(cursor->end - cursor->next) / 8)
		return tcsi_perf_damaged(file, offset, "a trace unit's registers are incomplete");
	for (unsigned i = 0; i < kind->count; i++)
		if (kind->registers[i] != UNUSED)
			register_set(&registers, kind->registers[i], load32(cursor->next + 8 * i));
	if (magic == MAGIC_ETM3 || count == kind->count ||
	    load64(cursor->next + 8 * kind->count) != TIMESTAMP_VIRTUAL)
		file->virtual_timestamps = false;
	cursor->next += 8 * count;

	entry = tcsi_table_get(&file->cpus, &cpu);
	if (!entry)
		return tcsi_error_memory();
	entry->config =
		(struct trace_config){ .protocol = TCS_PROTOCOL_ETMV4, .profile = PROFILE_A };
	tcsi_config_override(&entry->config, &registers);
	set_trace_id(&entry->config, config_trace_id(&entry->config));
	return NULL;
}

struct tcs_error *tcsi_perf_on_info(struct perf_file *file, struct perf_record *record)
{
	struct cursor cursor = { record->body + 8, record->body + record->size, false };
	uint64_t version = cursor_number(&cursor, 8), count = cursor_number(&cursor, 4);
	struct tcs_error *error = NULL;

	file->auxtrace_type = load32(record->body);
	if (file->auxtrace_type != AUXTRACE_CORESIGHT)
		return NULL;
	file->pmu_type = (uint32_t)cursor_number(&cursor, 4);
	file->snapshot = cursor_number(&cursor, 8) != 0;
	if (cursor.overrun || !count)
		return tcsi_perf_damaged(file, record->offset, "no trace unit is described");
	if (version > NEWEST_VERSION)
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "%s: the CoreSight metadata at offset %" PRIu64
				  " has version %" PRIu64
				  ", and the newest known is %d; use a newer "
				  "libtracecs or an older perf",
				  file->blob->name, record->offset, version, NEWEST_VERSION);
	file->virtual_timestamps = true;
	while (!error && count--)
		error = read_block(file, &cursor, version, record->offset);
	return error;
}

struct tcs_error *tcsi_perf_on_hw_id(struct perf_file *file, struct perf_record *record)
{
	uint64_t value = load64(record->body);
	struct perf_hw_id id = { .sink = value >> 56 & 0xf ? (int64_t)(uint32_t)(value >> 8)
							   : NO_SINK,
				 .cpu = record->trailer.cpu,
				 .id = (int32_t)(value & TRACE_ID_MASK) };

	if (value >> 60 && file->auxtrace_type == AUXTRACE_CORESIGHT)
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "%s: the trace ID record at offset %" PRIu64
				  " has version %" PRIu64
				  ", and only 0 is known; use a newer libtracecs",
				  file->blob->name, record->offset, value >> 60);
	/* Without a CPU it is no use, but then the kernel has tried the ID that perf guessed. */
	return memory_error_unless(id.cpu < 0 || tcsi_table_get(&file->hw_ids, &id));
}

void tcsi_perf_apply_hw_ids(struct perf_file *file)
{
	for (size_t i = 0; i < file->hw_ids.count; i++) {
		const struct perf_hw_id *id = table_entry(&file->hw_ids, i);
		int64_t number = id->cpu;
		struct perf_cpu *cpu = tcsi_table_find(&file->cpus, &number);

		if (cpu) {
			cpu->has_hw_id = true;
			cpu->sink = id->sink;
			set_trace_id(&cpu->config, id->id);
		}
	}
}

int64_t tcsi_perf_sink_of(const struct perf_file *file, int64_t cpu)
{
	const struct perf_cpu *entry = tcsi_table_find(&file->cpus, &cpu);

	return entry && entry->has_hw_id ? entry->sink : NO_SINK;
}

static bool is_valid_id(int id)
{
	return id > 0 && id <= TRACE_ID_LAST;
}

struct tcs_error *tcsi_perf_add_raw_unit(struct perf_file *file, struct buffer *buffer, int cpu)
{
	int64_t number = cpu;
	const struct perf_cpu *entry = tcsi_table_find(&file->cpus, &number);
	struct unit unit = { .cpu = cpu };

	if (!entry) {
		entry = table_entry(&file->cpus, 0);
		if (cpu >= 0 || file->cpus.count > 1)
			tcsi_note(&file->capture->notes,
				  "%s: the trace unit behind buffer %s is not known, so the "
				  "registers of CPU %" PRId64 " stand in",
				  file->blob->name, buffer->name, entry->cpu);
	}
	unit.config = entry->config;
	/* Raw trace carries no ID, but decoders want one. */
	if (!is_valid_id(config_trace_id(&unit.config)))
		set_trace_id(&unit.config, FIRST_LEGACY_ID);
	return memory_error_unless(ARRAY_PUSH(&buffer->units, unit));
}

/* A kernel that announces no IDs may have changed them without the recorder's knowledge. */
static int possible_reset_id(const struct perf_file *file, const struct perf_cpu *cpu)
{
	const char *release = file->recording->hints.kernel_release;
	int number = (int)cpu->cpu, id = (int)trace_id_after_reset(number);

	if (file->hw_ids.count || (release && linux_version(release) >= LINUX_ALLOCATES_IDS) ||
	    !config_is_etm4(&cpu->config) || config_trace_id(&cpu->config) == id)
		return 0;
	return is_valid_id(id) ? id : 0;
}

static bool was_used(const struct perf_file *file, int cpu)
{
	for (size_t i = 0; i < file->runs.count; i++)
		if (file->runs.items[i].cpu == cpu)
			return true;
	for (size_t i = 0; i < file->history.cpus.count; i++)
		if (file->history.cpus.items[i].cpu == cpu)
			return true;
	return false;
}

static bool add_unit(struct perf_file *file, struct buffer *buffer, const struct perf_cpu *cpu,
		     int id)
{
	struct unit unit = { .config = cpu->config,
			     .cpu = (int)cpu->cpu,
			     .reset_id = possible_reset_id(file, cpu) };

	unit.was_used = unit.reset_id && was_used(file, unit.cpu);
	if (!is_valid_id(id))
		return !unit.reset_id || ARRAY_PUSH(&buffer->units, unit);
	for (size_t i = 0; i < buffer->units.count; i++) {
		if (config_trace_id(&buffer->units.items[i].config) != id)
			continue;
		buffer->units.items[i].cpu = -1;
		tcsi_warn(&file->capture->notes,
			  "%s: several CPUs have the same trace ID, so their trace is credited to "
			  "no CPU; record fewer CPUs, or use Linux 6.12 or later",
			  file->blob->name);
		return true;
	}
	set_trace_id(&unit.config, id);
	return ARRAY_PUSH(&buffer->units, unit);
}

struct tcs_error *tcsi_perf_add_sink_units(struct perf_file *file, struct buffer *buffer,
					   int64_t sink)
{
	bool ok = true;

	for (size_t i = 0; ok && i < file->hw_ids.count; i++) {
		const struct perf_hw_id *id = table_entry(&file->hw_ids, i);
		int64_t number = id->cpu;
		const struct perf_cpu *cpu = tcsi_table_find(&file->cpus, &number);

		if (cpu && id->sink == sink)
			ok = add_unit(file, buffer, cpu, id->id);
	}
	if (buffer->units.count)
		return memory_error_unless(ok);
	for (size_t i = 0; ok && i < file->cpus.count; i++) {
		const struct perf_cpu *cpu = table_entry(&file->cpus, i);

		if (!cpu->has_hw_id)
			ok = add_unit(file, buffer, cpu, config_trace_id(&cpu->config));
	}
	return memory_error_unless(ok);
}
