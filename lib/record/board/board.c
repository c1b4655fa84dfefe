// SPDX-License-Identifier: BSD-3-Clause
#include "record/board/board.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/board/files.h"
#include "record/board/names.h"
#include "util/text.h"

#define DEVICE BOARD_DEVICES "/%s"
#define MOST_CPUS 8192

/* Before Linux 5.3 a device has its node's name, which a vendor may have chosen freely. */
static enum device_kind sink_kind(const char *name)
{
	static const enum device_kind tmc_kinds[] = { DEVICE_ETB, DEVICE_ETR, DEVICE_ETF,
						      DEVICE_PORT };
	int64_t devid;

	if (starts_with(name, "trbe"))
		return DEVICE_TRBE;
	if (starts_with(name, "ultra_smb"))
		return DEVICE_ETB;
	if (tcsi_board_has(DEVICE "/mgmt/rdp", name))
		return DEVICE_ETB10;
	if (!tcsi_board_has(DEVICE "/mgmt/rsz", name))
		return DEVICE_PORT;
	if (strstr(name, "etr"))
		return DEVICE_ETR;
	if (strstr(name, "etf"))
		return DEVICE_ETF;
	devid = tcsi_board_number(0, DEVICE "/mgmt/devid", name);
	return tmc_kinds[devid >> 6 & 3];
}

static uint64_t sink_size(const struct board_device *sink)
{
	const char *name = sink->name;
	int64_t size = tcsi_board_number(0, DEVICE "/buffer_size", name);

	if (!size)
		size = tcsi_board_number(0, DEVICE "/mgmt/buf_size", name);
	if (size || sink->kind == DEVICE_ETR)
		return (uint64_t)size;
	/* These registers count words. */
	return 4 * (uint64_t)tcsi_board_number(0, DEVICE "/mgmt/%s", name,
					       sink->kind == DEVICE_ETB10 ? "rdp" : "rsz");
}

static void read_device(struct board_device *device)
{
	const char *name = device->name;
	int64_t source = tcsi_board_number(-1, DEVICE "/enable_source", name);
	int64_t sink = tcsi_board_number(-1, DEVICE "/enable_sink", name);

	device->cpu = -1;
	device->enabled = source > 0 || sink > 0;
	if (source >= 0) {
		device->cpu = (int)tcsi_board_number(-1, DEVICE "/cpu", name);
		device->kind = device->cpu >= 0 ? DEVICE_UNIT : DEVICE_OTHER;
	} else if (sink >= 0) {
		device->kind = sink_kind(name);
		device->buffer_size = sink_size(device);
		device->sink_id = (uint32_t)tcsi_board_number(0, BOARD_PMU "/sinks/%s", name);
		if (device->kind == DEVICE_TRBE)
			device->cpu = (int)strtol(name + strlen("trbe"), NULL, 10);
	} else if (strstr(name, "funnel") || strstr(name, "replicator")) {
		device->kind = DEVICE_LINK;
	}
}

static int by_name(const void *a, const void *b)
{
	return strverscmp(((const struct board_device *)a)->name,
			  ((const struct board_device *)b)->name);
}

static bool read_outputs(struct board *board, struct board_device *device)
{
	DIR *folder = tcsi_board_folder(DEVICE "/connections", device->name);
	char target[BOARD_NAME_SIZE];
	bool enough_memory = true;

	board->has_connections |= folder != NULL;
	for (const char *name; (name = tcsi_board_next(folder));) {
		const struct board_device *next;

		if (!starts_with(name, "out:"))
			continue;
		tcsi_board_link(target, sizeof(target), DEVICE "/connections/%s", device->name,
				name);
		next = tcsi_board_device(board, target);
		if (next)
			enough_memory &= ARRAY_PUSH(&device->outputs, next);
	}
	return enough_memory;
}

static bool read_devices(struct board *board)
{
	DIR *folder = tcsi_board_folder(BOARD_DEVICES);
	bool enough_memory = true;

	board->has_bus = folder != NULL;
	for (const char *name; (name = tcsi_board_next(folder));) {
		struct board_device device = { 0 };

		if (strlen(name) >= sizeof(device.name))
			continue;
		memcpy(device.name, name, strlen(name));
		tcsi_make_printable(device.name);
		read_device(&device);
		enough_memory &= ARRAY_PUSH(&board->devices, device);
	}
	if (board->devices.count)
		qsort(board->devices.items, board->devices.count, sizeof(struct board_device),
		      by_name);
	for (size_t i = 0; i < board->devices.count; i++)
		enough_memory &= read_outputs(board, &board->devices.items[i]);
	return enough_memory;
}

/* Whether a list such as "0-3,6" has a number. `highest` gets the list's last. */
static bool list_has(const char *list, long number, long *highest)
{
	bool found = false;

	for (char *end; *list >= '0' && *list <= '9'; list = end + (*end == ',')) {
		long first = strtol(list, &end, 10);

		*highest = *end == '-' ? strtol(end + 1, &end, 10) : first;
		found |= first <= number && number <= *highest;
	}
	return found;
}

static uint32_t read_register(const struct board_cpu *cpu, const char *name)
{
	return (uint32_t)tcsi_board_number(0, DEVICE "/mgmt/%s", cpu->unit->name, name);
}

static void read_unit(struct board_cpu *cpu)
{
	const char *name = cpu->unit->name;

	cpu->ts_source = (int)tcsi_board_number(-1, DEVICE "/ts_source", name);
	if (!tcsi_board_has(DEVICE "/trcidr", name)) {
		cpu->etmccer = read_register(cpu, "etmccer");
		cpu->etmidr = read_register(cpu, "etmidr");
		cpu->protocol = ETMIDR_IS_PTM(cpu->etmidr) ? UNIT_PTM : UNIT_ETM3;
		return;
	}
	for (size_t i = 0; i < COUNT_OF(cpu->trcidr); i++)
		cpu->trcidr[i] =
			(uint32_t)tcsi_board_number(0, DEVICE "/trcidr/trcidr%zu", name, i);
	cpu->trcauthstatus = read_register(cpu, "trcauthstatus");
	cpu->trcdevarch = read_register(cpu, "trcdevarch");
	cpu->protocol = DEVARCH_IS_ETE(cpu->trcdevarch) ? UNIT_ETE : UNIT_ETM4;
}

static bool read_cpus(struct board *board)
{
	char present[4096], online[4096];
	long highest = 0, unused;

	tcsi_board_text(present, sizeof(present), BOARD_CPUS "/present");
	tcsi_board_text(online, sizeof(online), BOARD_CPUS "/online");
	for (int number = 0; number <= highest && number < MOST_CPUS; number++) {
		struct board_cpu cpu = { .number = number, .ts_source = -1 };

		if (!list_has(present, number, &highest))
			continue;
		cpu.online = list_has(online, number, &unused);
		for (size_t i = 0; i < board->devices.count; i++)
			if (board->devices.items[i].kind == DEVICE_UNIT &&
			    board->devices.items[i].cpu == number)
				cpu.unit = &board->devices.items[i];
		/* The driver reads registers on the unit's own CPU. */
		if (tcsi_cpu_traces(&cpu)) {
			read_unit(&cpu);
			cpu.trace_id = tcsi_read_trace_id(board, &cpu);
		}
		if (!ARRAY_PUSH(&board->cpus, cpu))
			return false;
	}
	return true;
}

static void read_core_types(struct board *board)
{
	FILE *file = tcsi_board_stream("/proc/cpuinfo");
	struct board_cpu *cpu = NULL;
	char line[256];

	while (file && fgets(line, sizeof(line), file)) {
		const char *colon = strchr(line, ':');
		uint32_t value = colon ? (uint32_t)strtoul(colon + 1, NULL, 0) : 0;

		if (starts_with(line, "processor")) {
			const struct board_cpu *found = tcsi_board_cpu(board, (int)value);

			cpu = found ? &board->cpus.items[found - board->cpus.items] : NULL;
		}
		if (starts_with(line, "CPU implementer")) {
			board->is_arm = true;
			if (cpu)
				cpu->midr |= value << 24;
		}
		if (cpu && starts_with(line, "CPU part"))
			cpu->midr |= (value & 0xfff) << 4;
	}
	if (file)
		fclose(file);
}

struct tcs_error *tcsi_board_read(struct board *board)
{
	int64_t type = tcsi_board_number(-1, BOARD_PMU "/type");
	char release[32];

	tcsi_board_text(release, sizeof(release), "/proc/sys/kernel/osrelease");
	*board = (struct board){ .version = linux_version(release),
				 .has_pmu = type >= 0,
				 .pmu_type = (uint32_t)type };
	if (!read_devices(board) || !read_cpus(board))
		return tcsi_error_memory();
	read_core_types(board);
	return NULL;
}

void tcsi_board_release(struct board *board)
{
	for (size_t i = 0; i < board->devices.count; i++)
		free(board->devices.items[i].outputs.items);
	free(board->devices.items);
	free(board->cpus.items);
	*board = (struct board){ 0 };
}

const struct board_cpu *tcsi_board_cpu(const struct board *board, int number)
{
	for (size_t i = 0; i < board->cpus.count; i++)
		if (board->cpus.items[i].number == number)
			return &board->cpus.items[i];
	return NULL;
}

const struct board_device *tcsi_board_device(const struct board *board, const char *name)
{
	for (size_t i = 0; i < board->devices.count; i++)
		if (strcmp(board->devices.items[i].name, name) == 0)
			return &board->devices.items[i];
	return NULL;
}

/* The node stays when its contents become invalid, but then it does not open. */
bool tcsi_has_crash_dump(const char *sink)
{
	int fd = tcsi_board_open_node(O_RDONLY, CRASH_NODE, sink);

	if (fd < 0)
		return errno != ENOENT;
	close(fd);
	return true;
}
