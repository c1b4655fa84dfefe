// SPDX-License-Identifier: BSD-3-Clause
#include "snapshot.h"

#include "sink.h"

#include <inttypes.h>
#include <stdlib.h>

static void write_index(const struct options *options)
{
	FILE *file = create_file(options->directory, "snapshot.ini");

	fputs("[snapshot]\nversion=1.0\ndescription=Simulated by tracesim\n\n[device_list]\n",
	      file);
	for (size_t cpu = 0; cpu < options->cpus; cpu++)
		fprintf(file, "device%zu=cpu_%zu.ini\ndevice%zu=etm_%zu.ini\n", 2 * cpu, cpu,
			2 * cpu + 1, cpu);
	fputs("\n[trace]\nmetadata=trace.ini\n", file);
	finish_file(file);
}

static void write_core(const char *directory, size_t cpu, const struct unit *unit,
		       const struct program *program)
{
	FILE *file = create_file(directory, "cpu_%zu.ini", cpu);

	fprintf(file, "[device]\nname=cpu_%zu\nclass=core\ntype=%s\n\n[regs]\n", cpu, unit->core);
	for (size_t i = 0; i < program->segments.count; i++) {
		const struct segment *segment = &program->segments.items[i];

		fprintf(file, "\n[dump%zu]\nfile=%s\n", i, program->name);
		fprintf(file, "address=0x%" PRIx64 "\noffset=0x%" PRIx64 "\nlength=0x%" PRIx64 "\n",
			segment->address + program->bias, segment->offset, segment->size);
	}
	finish_file(file);
}

static void write_unit(const char *directory, size_t cpu, const struct unit *unit, uint8_t id)
{
	FILE *file = create_file(directory, "etm_%zu.ini", cpu);

	fprintf(file, "[device]\nname=etm_%zu\nclass=trace_source\ntype=%s\n\n[regs]\n", cpu,
		unit->ete ? "ETE" : "ETM4");
	fprintf(file, "TRCCONFIGR=0x%08" PRIx32 "\n", unit->configr);
	fprintf(file, "TRCTRACEIDR=0x%08x\n", id);
	if (unit->ete)
		fprintf(file, "TRCDEVARCH=0x%08" PRIx32 "\n", unit->devarch);
	fprintf(file, "TRCIDR0=0x%08" PRIx32 "\n", unit->idr0);
	fprintf(file, "TRCIDR1=0x%08" PRIx32 "\n", unit->idr1);
	fprintf(file, "TRCIDR2=0x%08" PRIx32 "\n", unit->idr2);
	for (unsigned i = 8; i <= (unit->ete ? 8 : 13); i++)
		fprintf(file, "TRCIDR%u=0x%08" PRIx32 "\n", i, i == 8 ? unit->idr8 : 0);
	finish_file(file);
}

static void write_buffers(struct stream *streams, const struct options *options)
{
	FILE *file = create_file(options->directory, "trace.ini");
	size_t cpus = (size_t)options->cpus;
	size_t buffers = options->unformatted ? cpus : 1;

	fputs("[trace_buffers]\nbuffers=", file);
	for (size_t i = 0; i < buffers; i++)
		fprintf(file, "buffer%zu%s", i, i + 1 < buffers ? "," : "\n");
	for (size_t i = 0; i < buffers; i++) {
		char *name = i ? format_text("trace-%zu.bin", i) : format_text("trace.bin");
		byte_list bytes = options->unformatted ? sink_unformatted(&streams[i], options)
						       : sink_formatted(streams, cpus, options);

		write_bytes(options->directory, name, &bytes);
		fprintf(file, "\n[buffer%zu]\nname=sink_%zu\nfile=%s\nformat=%s\n", i, i, name,
			options->unformatted ? "source_data" : "coresight");
		free(bytes.items);
		free(name);
	}
	fputs("\n[source_buffers]\n", file);
	for (size_t cpu = 0; cpu < cpus; cpu++)
		fprintf(file, "etm_%zu=sink_%zu\n", cpu, options->unformatted ? cpu : 0);
	fputs("\n[core_trace_sources]\n", file);
	for (size_t cpu = 0; cpu < cpus; cpu++)
		fprintf(file, "cpu_%zu=etm_%zu\n", cpu, cpu);
	finish_file(file);
}

void snapshot_write(struct stream *streams, const struct unit *unit, const struct program *program,
		    const struct options *options)
{
	write_index(options);
	write_bytes(options->directory, program->name, &program->file);
	for (size_t cpu = 0; cpu < options->cpus; cpu++) {
		write_core(options->directory, cpu, unit, program);
		write_unit(options->directory, cpu, unit, streams[cpu].id);
	}
	write_buffers(streams, options);
}
