// SPDX-License-Identifier: BSD-3-Clause
#include "perf_file.h"

#include "perf_bytes.h"
#include "perf_data.h"
#include "perf_kernel.h"

#include <stdlib.h>
#include <string.h>

#define FILE_HEADER_SIZE 104
#define PIPE_HEADER_SIZE 16
#define ATTR_SIZE 128
#define SECTION_SIZE 16
#define SOFTWARE_PMU_TYPE 1
#define SOFTWARE_DUMMY 9
#define MISC_BUILD_ID_SIZE 0x8000
#define BIT(number) (UINT64_C(1) << (number))

#define ATTR_DISABLED BIT(0)
#define ATTR_INHERIT BIT(1)
#define ATTR_KERNEL_ONLY BIT(4)
#define ATTR_USER_ONLY (BIT(5) | BIT(6))
#define ATTR_MMAP (BIT(8) | BIT(23))
#define ATTR_COMM (BIT(9) | BIT(24))
#define ATTR_TASK BIT(13)
#define ATTR_SAMPLE_ID_ALL BIT(18)
#define ATTR_CONTEXT_SWITCH BIT(26)

enum feature {
	FEATURE_BUILD_ID = 2,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_CPUID = 9,
	FEATURE_EVENT_DESC = 12,
	FEATURE_PMU_MAPPINGS = 16,
	FEATURE_AUXTRACE = 18,
};

#define FEATURE_LIMIT 32

struct file {
	const struct recording *recording;
	struct perf_data data;
	size_t data_offset;
	uint64_t features; /* a bit for each */
};

static uint64_t trace_config(const struct options *options)
{
	return (options->branch_broadcast ? BIT(8) : 0) | (options->cycle_threshold ? BIT(12) : 0) |
	       (options->context_ids ? BIT(options->vmids ? 15 : 14) : 0) |
	       (options->timestamps ? BIT(28) : 0) | (options->return_stack ? BIT(29) : 0);
}

static void put_attr(byte_list *out, const struct options *options, enum perf_event event)
{
	uint64_t flags = ATTR_DISABLED | ATTR_SAMPLE_ID_ALL;
	bool dummy = event == PERF_EVENT_DUMMY;
	size_t start = out->count;

	if (options->kernel_only)
		flags |= ATTR_KERNEL_ONLY;
	else if (options->user_only || !options->linux_run)
		flags |= ATTR_USER_ONLY;
	if (dummy)
		flags |= ATTR_MMAP | ATTR_COMM | ATTR_TASK;
	if (options->perf == PERF_PER_CPU)
		flags |= ATTR_INHERIT | (dummy ? ATTR_CONTEXT_SWITCH : 0);
	put_u32(out, dummy ? SOFTWARE_PMU_TYPE : CS_ETM_PMU_TYPE);
	put_u32(out, ATTR_SIZE);
	put_u64(out, dummy ? SOFTWARE_DUMMY : trace_config(options));
	put_u64(out, 1); /* the period */
	put_u64(out, perf_sample_type(options));
	put_u64(out, 0); /* the read format */
	put_u64(out, flags);
	put_zeros(out, start + ATTR_SIZE - out->count);
}

static void put_ids(byte_list *out, const struct recording *recording, enum perf_event event)
{
	for (size_t buffer = 0; buffer < recording->buffers.count; buffer++)
		put_u64(out, perf_event_id(recording, event, buffer));
}

static void put_string(byte_list *out, const char *text)
{
	put_u32(out, (strlen(text) | 7) + 1);
	put_text(out, text);
}

static void put_build_id(byte_list *out, const struct program *program, const char *path,
			 unsigned mode)
{
	size_t start;

	if (!program->build_id_size)
		return;
	start = record_begin(out, 0, mode | MISC_BUILD_ID_SIZE);
	put_u32(out, UINT32_MAX); /* the host, not a guest */
	put_bytes(out, program->build_id, MAX_BUILD_ID);
	put_u32(out, program->build_id_size);
	put_text(out, path);
	record_end(out, start);
}

static void put_build_ids(byte_list *out, const struct workload *workload)
{
	put_build_id(out, &workload->kernel.vmlinux, "[kernel.kallsyms]", MISC_KERNEL);
	for (size_t i = 0; i < workload->mappings.images.count; i++) {
		const struct image *image = &workload->mappings.images.items[i];

		put_build_id(out, &image->program, image->recorded_path, MISC_USER);
	}
}

static void put_event_names(byte_list *out, const struct recording *recording)
{
	put_u32(out, PERF_EVENTS);
	put_u32(out, ATTR_SIZE);
	for (enum perf_event event = 0; event < PERF_EVENTS; event++) {
		put_attr(out, recording->options, event);
		put_u32(out, recording->buffers.count);
		put_string(out, event == PERF_EVENT_DUMMY ? "dummy:u" : "cs_etm//u");
		put_ids(out, recording, event);
	}
}

static void put_feature(byte_list *out, const struct file *file, enum feature feature)
{
	const struct recording *recording = file->recording;

	switch (feature) {
	case FEATURE_BUILD_ID:
		put_build_ids(out, recording->workload);
		break;
	case FEATURE_ARCH:
		put_string(out, "aarch64");
		break;
	case FEATURE_NRCPUS:
		put_u32(out, recording->options->cpus);
		put_u32(out, recording->options->cpus);
		break;
	case FEATURE_CPUID:
		put_string(out, recording->options->core);
		break;
	case FEATURE_EVENT_DESC:
		put_event_names(out, recording);
		break;
	case FEATURE_PMU_MAPPINGS:
		put_u32(out, 2);
		put_u32(out, SOFTWARE_PMU_TYPE);
		put_string(out, "software");
		put_u32(out, CS_ETM_PMU_TYPE);
		put_string(out, "cs_etm");
		break;
	case FEATURE_AUXTRACE:
		put_u64(out, file->data.auxtrace_offsets.count);
		for (size_t i = 0; i < file->data.auxtrace_offsets.count; i++) {
			put_u64(out, file->data_offset + file->data.auxtrace_offsets.items[i]);
			put_u64(out, AUXTRACE_RECORD_SIZE);
		}
		break;
	}
}

static void put_feature_sections(byte_list *out, const struct file *file)
{
	size_t table_end = out->count + (size_t)__builtin_popcountll(file->features) * SECTION_SIZE;
	byte_list sections = { 0 };

	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++) {
		size_t start = sections.count;

		if (!(file->features & BIT(feature)))
			continue;
		put_feature(&sections, file, feature);
		put_u64(out, table_end + start);
		put_u64(out, sections.count - start);
	}
	put_bytes(out, sections.items, sections.count);
	free(sections.items);
}

/* The header, each event's IDs, the attributes, the data, the features. */
static void put_file_form(byte_list *out, struct file *file)
{
	size_t ids_size = file->recording->buffers.count * sizeof(uint64_t);
	size_t attrs_offset = FILE_HEADER_SIZE + PERF_EVENTS * ids_size;
	size_t attrs_size = (size_t)PERF_EVENTS * (ATTR_SIZE + SECTION_SIZE);

	file->data_offset = attrs_offset + attrs_size;
	put_u64(out, FILE_HEADER_SIZE);
	put_u64(out, ATTR_SIZE + SECTION_SIZE);
	put_u64(out, attrs_offset);
	put_u64(out, attrs_size);
	put_u64(out, file->data_offset);
	put_u64(out, file->data.bytes.count);
	put_zeros(out, SECTION_SIZE);
	put_u64(out, file->features);
	put_zeros(out, FILE_HEADER_SIZE - out->count);
	for (enum perf_event event = 0; event < PERF_EVENTS; event++)
		put_ids(out, file->recording, event);
	for (enum perf_event event = 0; event < PERF_EVENTS; event++) {
		put_attr(out, file->recording->options, event);
		put_u64(out, FILE_HEADER_SIZE + event * ids_size);
		put_u64(out, ids_size);
	}
	put_bytes(out, file->data.bytes.items, file->data.bytes.count);
	put_feature_sections(out, file);
}

static void put_pipe_form(byte_list *out, const struct file *file)
{
	put_u64(out, PIPE_HEADER_SIZE);
	for (enum perf_event event = 0; event < PERF_EVENTS; event++) {
		size_t start = record_begin(out, RECORD_ATTR, 0);

		put_attr(out, file->recording->options, event);
		put_ids(out, file->recording, event);
		record_end(out, start);
	}
	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++) {
		size_t start;

		if (!(file->features & BIT(feature)) || feature == FEATURE_BUILD_ID ||
		    feature == FEATURE_AUXTRACE)
			continue;
		start = record_begin(out, RECORD_FEATURE, 0);
		put_u64(out, feature);
		put_feature(out, file, feature);
		record_end(out, start);
	}
	put_bytes(out, file->data.bytes.items, file->data.bytes.count);
}

void perf_file_write(const struct recording *recording)
{
	struct file file = { .recording = recording, .data = perf_data_make(recording) };
	byte_list out = { 0 };

	file.features = BIT(FEATURE_BUILD_ID) | BIT(FEATURE_ARCH) | BIT(FEATURE_NRCPUS) |
			BIT(FEATURE_EVENT_DESC) | BIT(FEATURE_PMU_MAPPINGS) |
			BIT(FEATURE_AUXTRACE) | (recording->options->core ? BIT(FEATURE_CPUID) : 0);
	put_bytes(&out, "PERFILE2", 8);
	if (recording->options->pipe)
		put_pipe_form(&out, &file);
	else
		put_file_form(&out, &file);
	write_bytes(recording->options->directory, "perf.data", &out);
	free(out.items);
	free(file.data.bytes.items);
	free(file.data.auxtrace_offsets.items);
}
