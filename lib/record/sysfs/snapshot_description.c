// SPDX-License-Identifier: BSD-3-Clause
/* What a snapshot says besides the trace: registers, CPUs, the sink and the kernel. */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "record/board/files.h"
#include "record/board/names.h"
#include "record/board/obstacles.h"
#include "record/code/kernel_code.h"
#include "record/sysfs/snapshot_folder.h"

#define BUFFERS_START "[trace_buffers]\nbuffers=buffer0\n\n[buffer0]\nname="

/* A text file that is built in memory. */
struct text {
	FILE *stream;
	char *bytes;
	size_t size;
};

static bool begin_text(struct text *text)
{
	*text = (struct text){ 0 };
	text->stream = open_memstream(&text->bytes, &text->size);
	return text->stream != NULL;
}

/* `number` goes into the name if it is not negative. Nothing is written after an `error`. */
static struct tcs_error *end_text(struct snapshot_folder *folder, struct text *text,
				  const char *stem, int number, struct tcs_error *error)
{
	bool whole = !ferror(text->stream);
	char name[32];

	if (number < 0)
		snprintf(name, sizeof(name), "%s.ini", stem);
	else
		snprintf(name, sizeof(name), "%s_%d.ini", stem, number);
	if ((fclose(text->stream) != 0 || !whole) && !error)
		error = tcsi_error_memory();
	if (!error)
		error = tcsi_snapshot_write(folder, name, text->bytes, text->size);
	free(text->bytes);
	return error;
}

static struct tcs_error *put_live(FILE *stream, const struct board_cpu *cpu, const char *name,
				  const char *attribute)
{
	int64_t value =
		tcsi_board_number(-1, BOARD_DEVICES "/%s/mgmt/%s", cpu->unit->name, attribute);

	if (value < 0)
		return tcsi_error(TCS_ERROR_IO,
				  "cannot read " BOARD_DEVICES "/%s/mgmt/%s, without which the "
				  "trace cannot be decoded; use Linux 4.7 or later",
				  cpu->unit->name, attribute);
	fprintf(stream, "%s=0x%08" PRIx32 "\n", name, (uint32_t)value);
	return NULL;
}

static struct tcs_error *put_registers(FILE *stream, const struct board_cpu *cpu)
{
	struct tcs_error *error;

	if (cpu->protocol < UNIT_ETM4) {
		fprintf(stream, "ETMIDR=0x%08" PRIx32 "\nETMCCER=0x%08" PRIx32 "\n", cpu->etmidr,
			cpu->etmccer);
		error = put_live(stream, cpu, "ETMCR", "etmcr");
		return error ? error : put_live(stream, cpu, "ETMTRACEIDR", "etmtraceidr");
	}
	for (size_t i = 0; i < COUNT_OF(cpu->trcidr); i++)
		if (tcsi_has_trcidr(i))
			fprintf(stream, "TRCIDR%zu=0x%08" PRIx32 "\n", i, cpu->trcidr[i]);
	if (cpu->trcdevarch)
		fprintf(stream, "TRCDEVARCH=0x%08" PRIx32 "\n", cpu->trcdevarch);
	fprintf(stream, "TRCAUTHSTATUS=0x%08" PRIx32 "\n", cpu->trcauthstatus);
	error = put_live(stream, cpu, "TRCCONFIGR", "trcconfig");
	return error ? error : put_live(stream, cpu, "TRCTRACEIDR", "trctraceid");
}

static void put_dumps(FILE *stream, const struct kcore_segments *segments)
{
	for (size_t i = 0; i < segments->list.count; i++)
		fprintf(stream,
			"\n[dump%zu]\nfile=kcore_dir/kcore\naddress=0x%" PRIx64
			"\noffset=0x%" PRIx64 "\nlength=0x%" PRIx64 "\n",
			i, segments->list.items[i].address, segments->list.items[i].offset,
			segments->list.items[i].size);
}

static struct tcs_error *describe_cpu(struct snapshot_folder *folder, const struct board_cpu *cpu,
				      const struct kcore_segments *segments)
{
	static const char types[][7] = {
		[UNIT_ETM3] = "ETM3.5",
		[UNIT_PTM] = "PTM1.1",
		[UNIT_ETM4] = "ETM4",
		[UNIT_ETE] = "ETE",
	};
	const char *core = tcsi_core_name(cpu);
	struct tcs_error *error;
	struct text text;

	if (!core)
		core = cpu->protocol < UNIT_ETM4 ? "ARMv7-A" : "ARMv8-A";
	if (!begin_text(&text))
		return tcsi_error_memory();
	fprintf(text.stream, "[device]\nname=etm_%d\nclass=trace_source\ntype=%s\n\n[regs]\n",
		cpu->number, types[cpu->protocol]);
	error = end_text(folder, &text, "etm", cpu->number, put_registers(text.stream, cpu));
	if (error)
		return error;
	if (!begin_text(&text))
		return tcsi_error_memory();
	fprintf(text.stream, "[device]\nname=cpu_%d\nclass=core\ntype=%s\n\n[regs]\n", cpu->number,
		core);
	if (segments)
		put_dumps(text.stream, segments);
	return end_text(folder, &text, "cpu", cpu->number, NULL);
}

static struct tcs_error *describe_buffer(struct snapshot_folder *folder, const struct board *board,
					 const struct board_request *request, const char *sink)
{
	struct text text;

	if (!begin_text(&text))
		return tcsi_error_memory();
	fprintf(text.stream,
		BUFFERS_START "%s\nfile=" SNAPSHOT_TRACE "\nformat=coresight\n\n[source_buffers]\n",
		sink);
	for (size_t i = 0; i < board->cpus.count; i++)
		if (tcsi_request_has(request, &board->cpus.items[i]))
			fprintf(text.stream, "etm_%d=%s\n", board->cpus.items[i].number, sink);
	fputs("\n[core_trace_sources]\n", text.stream);
	for (size_t i = 0; i < board->cpus.count; i++)
		if (tcsi_request_has(request, &board->cpus.items[i]))
			fprintf(text.stream, "cpu_%d=etm_%d\n", board->cpus.items[i].number,
				board->cpus.items[i].number);
	return end_text(folder, &text, "trace", -1, NULL);
}

static struct tcs_error *describe(struct snapshot_folder *folder, const struct board *board,
				  const struct board_request *request,
				  const struct board_device *sink,
				  const struct kcore_segments *segments)
{
	struct tcs_error *error = NULL;
	unsigned devices = 0;
	struct text text;

	if (!begin_text(&text))
		return tcsi_error_memory();
	fputs("[snapshot]\nversion=1.0\ndescription=Captured by csrecord\n\n"
	      "[trace]\nmetadata=trace.ini\n\n[device_list]\n",
	      text.stream);
	for (size_t i = 0; !error && i < board->cpus.count; i++) {
		const struct board_cpu *cpu = &board->cpus.items[i];

		if (!tcsi_request_has(request, cpu))
			continue;
		/* Every core sees the memory of the first. */
		error = describe_cpu(folder, cpu, devices ? NULL : segments);
		fprintf(text.stream, "device%u=cpu_%d.ini\ndevice%u=etm_%d.ini\n", devices,
			cpu->number, devices + 1, cpu->number);
		devices += 2;
	}
	if (!error)
		error = describe_buffer(folder, board, request, sink->name);
	return end_text(folder, &text, "snapshot", -1, error);
}

static struct tcs_error *copy_kallsyms(struct snapshot_folder *folder,
				       const struct tcs_recorder *recorder)
{
	int fd = tcsi_board_open_file("/proc/kallsyms");

	if (fd >= 0)
		return tcsi_snapshot_copy(folder, "kallsyms", fd, "/proc/kallsyms");
	tcsi_notify(recorder, true,
		    "there is no /proc/kallsyms, so the kernel's address must be inferred; build "
		    "the kernel with CONFIG_KALLSYMS=y");
	return NULL;
}

static struct tcs_error *copy_kcore(struct snapshot_folder *folder, struct tcs_recorder *recorder,
				    struct kcore_segments *segments)
{
	struct kernel_code code = { 0 };
	struct tcs_error *error = tcsi_kernel_code_scan(&code, &recorder->files);
	uint64_t size = 0;

	if (!error)
		error = tcsi_kcore_add_trampoline(&code, &recorder->files);
	if (!error)
		error = tcsi_kcore_copy(&code, folder->uplink, folder->path, &size, segments);
	folder->file_bytes += size;
	free(code.maps.items);
	return error;
}

struct tcs_error *tcsi_snapshot_begin(struct snapshot_folder *folder, struct tcs_recorder *recorder,
				      struct sysfs_hardware *hardware)
{
	struct kcore_segments segments = { 0 };
	struct tcs_error *error = tcsi_snapshot_create(folder);

	if (!error && hardware->request->kernel)
		error = copy_kallsyms(folder, recorder);
	if (!error && recorder_has(recorder, TCS_RECORD_KCORE))
		error = copy_kcore(folder, recorder, &segments);
	/* The registers are live only while the units trace. */
	if (!error)
		error = tcsi_sysfs_start(hardware);
	if (!error)
		error = describe(folder, hardware->board, hardware->request, hardware->sink,
				 &segments);
	if (!error)
		error = tcsi_sysfs_stop(hardware);
	if (!error && hardware->request->kernel)
		tcsi_snapshot_sync(folder);
	free(segments.list.items);
	return error;
}

void tcsi_snapshot_read_sink(const struct snapshot_folder *folder, char name[BOARD_NAME_SIZE])
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/trace.ini", folder->path);
	file = folder->uplink ? NULL : fopen(path, "re");
	if (!file || fscanf(file, BUFFERS_START "%63s", name) != 1)
		name[0] = '\0';
	tcsi_make_printable(name);
	if (file)
		fclose(file);
}
