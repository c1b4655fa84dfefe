// SPDX-License-Identifier: BSD-3-Clause
#include "perf_data.h"

#include "perf_bytes.h"
#include "perf_kernel.h"

#include <stdlib.h>

#define AUXTRACE_CORESIGHT 3
#define ETMV4_MAGIC UINT64_C(0x4040404040404040)
#define ETE_MAGIC UINT64_C(0x5050505050505050)
#define ETMV4_PARAMETERS 7
#define TRACE_ID_UNCONFIRMED (UINT64_C(1) << 31)
#define AUTHSTATUS 0xcc
#define TIME_SOURCE_VIRTUAL 1
#define TIME_SOURCE_UNKNOWN UINT64_MAX
#define FRAGMENTS_PER_ROUND 4

/* perf writes it whether or not the trace's timestamps come from this counter. */
static void put_time_conversion(byte_list *out)
{
	size_t start = record_begin(out, RECORD_TIME_CONV, 0);

	put_u64(out, CLOCK_SHIFT);
	put_u64(out, (uint64_t)NS_PER_CYCLE << CLOCK_SHIFT);
	put_u64(out, CLOCK_ZERO);
	put_u64(out, 0);
	put_u64(out, (UINT64_C(1) << 56) - 1);
	put_u64(out, 0x0101); /* cap_user_time_zero and cap_user_time_short */
	record_end(out, start);
}

static void put_cpu(byte_list *out, const struct recording *recording, size_t cpu)
{
	const struct options *options = recording->options;
	const struct unit *unit = recording->unit;
	bool has_time_source = options->virtual_time || options->hardware_ids;

	put_u64(out, unit->ete ? ETE_MAGIC : ETMV4_MAGIC);
	put_u64(out, cpu);
	put_u64(out, (uint64_t)ETMV4_PARAMETERS + unit->ete + has_time_source);
	put_u64(out, unit->configr);
	put_u64(out, unit_trace_id(cpu) | (options->hardware_ids ? TRACE_ID_UNCONFIRMED : 0));
	put_u64(out, unit->idr0);
	put_u64(out, unit->idr1);
	put_u64(out, unit->idr2);
	put_u64(out, 0); /* TRCIDR8 */
	put_u64(out, AUTHSTATUS);
	if (unit->ete)
		put_u64(out, unit->devarch);
	if (has_time_source)
		put_u64(out, options->virtual_time ? TIME_SOURCE_VIRTUAL : TIME_SOURCE_UNKNOWN);
}

static void put_metadata(byte_list *out, const struct recording *recording)
{
	const struct options *options = recording->options;
	size_t start = record_begin(out, RECORD_AUXTRACE_INFO, 0);

	put_u64(out, AUXTRACE_CORESIGHT);
	put_u64(out, options->hardware_ids ? 2 : 1);
	put_u32(out, options->cpus);
	put_u32(out, CS_ETM_PMU_TYPE);
	put_u64(out, 0); /* not snapshot mode */
	for (size_t cpu = 0; cpu < options->cpus; cpu++)
		put_cpu(out, recording, cpu);
	record_end(out, start);
}

static void put_trace(struct perf_data *data, const struct recording *recording, size_t buffer,
		      uint64_t offset, const byte_list *trace)
{
	bool per_cpu = recording->options->perf == PERF_PER_CPU;
	uint32_t owner = recording->buffers.items[buffer];
	size_t padding = -trace->count % 8;
	byte_list *out = &data->bytes;
	size_t start = record_begin(out, RECORD_AUXTRACE, 0);

	APPEND(&data->auxtrace_offsets, start);
	put_u64(out, trace->count + padding);
	put_u64(out, offset);
	put_u64(out, data->auxtrace_offsets.count); /* a reference, unique to the record */
	put_u32(out, buffer);
	put_u32(out, per_cpu ? UINT32_MAX : owner);
	put_u32(out, per_cpu ? owner : UINT32_MAX);
	put_u32(out, 0);
	record_end(out, start);
	put_bytes(out, trace->items, trace->count);
	put_zeros(out, padding);
}

/* Copies one buffer's share of the records [first, end), then the trace that they announce. */
static void drain(struct perf_data *data, const struct recording *recording,
		  const struct kernel_records *kernel, size_t buffer, size_t first, size_t end)
{
	byte_list trace = { 0 };
	uint64_t offset = 0;

	for (size_t i = first; i < end; i++) {
		const struct kernel_record *record = &kernel->records.items[i];

		if (record->buffer != buffer)
			continue;
		put_bytes(&data->bytes, kernel->bytes.items + record->offset, record->size);
		if (!record->fragment)
			continue;
		if (!trace.count)
			offset = record->fragment->offset;
		put_bytes(&trace, record->fragment->bytes.items, record->fragment->bytes.count);
	}
	if (trace.count)
		put_trace(data, recording, buffer, offset, &trace);
	free(trace.items);
}

/* perf wakes now and then and reads buffer after buffer, so the file is not in time order. */
struct perf_data perf_data_make(const struct recording *recording)
{
	struct kernel_records kernel = perf_kernel_records(recording);
	uint64_t random = recording->options->seed;
	struct perf_data data = { 0 };

	put_time_conversion(&data.bytes);
	put_metadata(&data.bytes, recording);
	for (size_t first = 0, end = 0; first < kernel.records.count; first = end) {
		uint64_t fragments = random_around(&random, FRAGMENTS_PER_ROUND);

		while (fragments && end < kernel.records.count)
			fragments -= kernel.records.items[end++].fragment != NULL;
		for (size_t buffer = 0; buffer < recording->buffers.count; buffer++)
			drain(&data, recording, &kernel, buffer, first, end);
		record_end(&data.bytes, record_begin(&data.bytes, RECORD_FINISHED_ROUND, 0));
	}
	free(kernel.bytes.items);
	free(kernel.records.items);
	return data;
}
