// SPDX-License-Identifier: BSD-3-Clause
/* A device appears once the firmware describes it, its driver is loaded and the probe succeeds. */
#include <limits.h>
#include <string.h>

#include "record/board/files.h"
#include "record/board/names.h"
#include "record/board/obstacles.h"
#include "record/system/system.h"

#define DEVICE_TREE "/sys/firmware/devicetree/base"
#define MOST_DEPTH 16

enum part {
	ETM4,
	ETM3,
	TMC,
	ETB10,
	TRBE,
	FUNNEL,
	REPLICATOR,
	PART_COUNT
};

static const struct {
	char what[20];
	char module[11]; /* after "coresight-"; also in its drivers' names */
	char option[18]; /* after "CONFIG_CORESIGHT_" */
	char compatible[2][18]; /* parts of the strings, after "arm," */
	char acpi[2][9];
} parts[PART_COUNT] = {
	[ETM4] = { "trace units",
		   "etm4x",
		   "SOURCE_ETM4X",
		   { "coresight-etm4x", "embedded-trace" },
		   { "ARMHC500" } },
	[ETM3] = { "trace units", "etm3x", "SOURCE_ETM3X", { "coresight-etm3x" }, { "" } },
	[TMC] = { "ETFs and ETRs",
		  "tmc",
		  "LINK_AND_SINK_TMC",
		  { "coresight-tmc" },
		  { "ARMHC501", "ARMHC97C" } },
	[ETB10] = { "ETBs", "etb10", "SINK_ETBV10", { "coresight-etb10" }, { "" } },
	[TRBE] = { "TRBEs", "trbe", "TRBE", { "trace-buffer-ext" }, { "" } },
	[FUNNEL] = { "funnels",
		     "funnel",
		     "LINKS_AND_SINKS",
		     { "-funnel" },
		     { "ARMHC9FE", "ARMHC9FF" } },
	[REPLICATOR] = { "replicators",
			 "replicator",
			 "LINKS_AND_SINKS",
			 { "-replicator" },
			 { "ARMHC985", "ARMHC98D" } },
};

struct census {
	unsigned described[PART_COUNT], disabled[PART_COUNT], present[PART_COUNT];
	bool loaded[PART_COUNT];
	bool has_tree;
	char release[80];
	struct obstacles *obstacles;
};

static bool has_any(const char *text, const char *a, const char *b)
{
	return (*a && strstr(text, a)) || (*b && strstr(text, b));
}

/* `path` has room for PATH_MAX bytes, and is the same again on return. */
/* NOLINTNEXTLINE(misc-no-recursion): to MOST_DEPTH */
static void count_nodes(struct census *census, char *path, unsigned depth, bool enabled)
{
	DIR *folder = tcsi_board_folder("%s", path);
	size_t length = strlen(path);
	char text[256];

	if (!folder)
		return;
	if (tcsi_board_text(text, sizeof(text), "%s/status", path) && strncmp(text, "ok", 2) != 0)
		enabled = false;
	tcsi_board_text(text, sizeof(text), "%s/compatible", path);
	for (size_t i = 0; strstr(text, "arm,") && i < PART_COUNT; i++)
		if (has_any(text, parts[i].compatible[0], parts[i].compatible[1]))
			(enabled ? census->described : census->disabled)[i]++;
	for (const char *name; (name = tcsi_board_next(folder));) {
		if (depth < MOST_DEPTH && length + strlen(name) + 2 <= PATH_MAX) {
			snprintf(path + length, PATH_MAX - length, "/%s", name);
			count_nodes(census, path, depth + 1, enabled);
		}
	}
	path[length] = '\0';
}

static void count_described(struct census *census)
{
	DIR *folder = tcsi_board_folder("/sys/bus/acpi/devices");
	char path[PATH_MAX] = DEVICE_TREE;

	for (const char *name; (name = tcsi_board_next(folder));) {
		for (size_t i = 0; i < PART_COUNT; i++) {
			if (!has_any(name, parts[i].acpi[0], parts[i].acpi[1]))
				continue;
			if (tcsi_board_number(1, "/sys/bus/acpi/devices/%s/status", name) & 1)
				census->described[i]++;
			else
				census->disabled[i]++;
		}
	}
	/* With ACPI, a TRBE is no device of its own but an interrupt in each CPU's entry. */
	census->described[TRBE] += tcsi_board_has("/sys/bus/platform/devices/arm,trbe");
	census->has_tree = !tcsi_board_has("/sys/firmware/acpi");
	count_nodes(census, path, 0, true);
}

static void find_drivers(struct census *census, const char *bus)
{
	DIR *folder = tcsi_board_folder("/sys/bus/%s/drivers", bus);

	for (const char *name; (name = tcsi_board_next(folder));)
		for (size_t i = 0; has_any(name, "coresight-", "arm_trbe") && i < PART_COUNT; i++)
			census->loaded[i] |= strstr(name, parts[i].module) != NULL;
}

static void count_present(struct census *census, const struct board *board)
{
	for (size_t i = 0; i < board->devices.count; i++) {
		const struct board_device *device = &board->devices.items[i];

		if (device->kind == DEVICE_LINK)
			census->present[strstr(device->name, "funnel") ? FUNNEL : REPLICATOR]++;
		else if (device->kind == DEVICE_ETB10)
			census->present[ETB10]++;
		else if (device->kind == DEVICE_TRBE)
			census->present[TRBE]++;
		else if (tcsi_device_stores(device))
			census->present[TMC]++;
		else if (device->kind == DEVICE_UNIT)
			census->present[ETM4]++;
	}
}

static void explain_driver(const struct census *census, enum part part, enum severity severity)
{
	const char *module = parts[part].module, *what = parts[part].what;
	char key[64], rest[8];

	snprintf(key, sizeof(key), "/coresight-%s.ko", module);
	if (tcsi_board_line(rest, sizeof(rest), key, "/lib/modules/%s/modules.dep",
			    census->release)) {
		tcsi_obstacle(census->obstacles, "module", severity,
			      "the driver for the %s is not loaded\nrun 'modprobe coresight-%s'",
			      what, module);
		return;
	}
	snprintf(key, sizeof(key), "CONFIG_CORESIGHT_%s=m", parts[part].option);
	if (tcsi_board_line(rest, sizeof(rest), key, "/boot/config-%s", census->release))
		tcsi_obstacle(census->obstacles, "module", severity,
			      "the driver for the %s was built as a module, but is not installed\n"
			      "put coresight-%s.ko and coresight.ko in /lib/modules/%s, then run "
			      "'depmod' and 'modprobe coresight-%s'",
			      what, module, census->release, module);
	else
		tcsi_obstacle(census->obstacles, "kernel-option", severity,
			      "the kernel has no CoreSight driver for the %s\n"
			      "build it with CONFIG_CORESIGHT=y and CONFIG_CORESIGHT_%s=y%s",
			      what, parts[part].option,
			      part == ETM4 ? ", which arm64's defconfig may lack" : "");
}

static void explain_description(const struct census *census, const char *what, bool disabled,
				const char *compatible)
{
	if (!census->has_tree)
		tcsi_obstacle(census->obstacles, "acpi", BLOCKS,
			      "the ACPI tables describe no CoreSight %s\n"
			      "turn on trace in the firmware's settings, or update the firmware; a "
			      "virtual machine cannot trace, so record on its host",
			      what);
	else if (disabled)
		tcsi_obstacle(
			census->obstacles, "device-tree", BLOCKS,
			"the device tree disables the CoreSight %s\n"
			"set status = \"okay\" in their nodes, which are compatible with arm,%s",
			what, compatible);
	else
		tcsi_obstacle(
			census->obstacles, "device-tree", BLOCKS,
			"the device tree describes no CoreSight %s\n"
			"boot with one that has arm,%s nodes; for a HiKey, mainline Linux has "
			"them in hi6220-coresight.dtsi and hi3660-coresight.dtsi",
			what, compatible);
}

static void explain_probe(const struct census *census, enum part part, enum severity severity)
{
	char meltdown[64];

	tcsi_board_text(meltdown, sizeof(meltdown), BOARD_CPUS "/vulnerabilities/meltdown");
	if (part == TRBE && strstr(meltdown, "PTI"))
		tcsi_obstacle(census->obstacles, "kpti", severity,
			      "the TRBEs cannot be used with kernel page-table isolation\n"
			      "boot with kpti=off");
	else
		tcsi_obstacle(
			census->obstacles, "probe", severity,
			"the driver coresight-%s is loaded, but took only %u of the %u %s that "
			"the firmware describes\n"
			"see 'dmesg | grep -i coresight' and /sys/kernel/debug/devices_deferred: "
			"a clock or power domain may be off, or the firmware may keep them for "
			"itself",
			parts[part].module, census->present[part], census->described[part],
			parts[part].what);
}

/* True if the part is described, and not all there. */
static bool explain_part(const struct census *census, enum part part, enum severity severity)
{
	if (census->present[part] >= census->described[part])
		return false;
	if (census->loaded[part])
		explain_probe(census, part, severity);
	else
		explain_driver(census, part, severity);
	return true;
}

static enum part unit_part(const struct census *census)
{
	struct utsname system;

	if (census->described[ETM4] || census->disabled[ETM4])
		return ETM4;
	tcsi_sys_uname(&system);
	return census->described[ETM3] || census->disabled[ETM3] ||
			       strncmp(system.machine, "armv7", 5) == 0
		       ? ETM3
		       : ETM4;
}

static void explain_units(const struct census *census)
{
	enum part part = unit_part(census);

	if (explain_part(census, part, BLOCKS))
		return;
	explain_description(census, parts[part].what, census->disabled[part],
			    parts[part].compatible[0]);
	if (!census->loaded[part])
		explain_driver(census, part, BLOCKS);
}

static void explain_paths(const struct census *census, const struct cpu_list *stranded)
{
	if (census->present[TMC] || census->present[ETB10] || census->present[TRBE])
		tcsi_obstacle(census->obstacles, "no-path", BLOCKS,
			      "no path leads from CPU%s %s to a sink\n"
			      "check the in-ports and out-ports of the funnels in the device tree, "
			      "or trace only other CPUs, with -C",
			      CPU_LIST(stranded));
	else
		explain_description(census, "sink that stores trace (ETB, ETF, ETR or TRBE)",
				    census->disabled[TMC], parts[TMC].compatible[0]);
}

static bool explain_machine(const struct board *board, struct obstacles *obstacles)
{
	if (!tcsi_board_has("/sys/devices"))
		tcsi_obstacle(obstacles, "no-sysfs", BLOCKS,
			      "/sys is not mounted, so no CoreSight device can be seen\n"
			      "run 'mount -t sysfs sysfs /sys'");
	else if (!board->is_arm && !board->has_bus && tcsi_board_has("/proc/cpuinfo"))
		tcsi_obstacle(obstacles, "no-coresight", BLOCKS,
			      "there is no CoreSight here: this machine's processor is not an Arm\n"
			      "run csrecord on the board, or from here with --remote USER@BOARD");
	else
		return false;
	return true;
}

bool tcsi_find_missing_parts(const struct board *board, const struct board_request *request,
			     struct obstacles *obstacles)
{
	struct census census = { .obstacles = obstacles };
	struct cpu_list stranded = { 0 };
	bool explained = false, has_units;

	for (size_t i = 0; i < board->cpus.count; i++)
		if (tcsi_request_has(request, &board->cpus.items[i]) &&
		    !tcsi_board_default_sink(board, &board->cpus.items[i]))
			tcsi_cpu_list_add(&stranded, board->cpus.items[i].number);
	count_present(&census, board);
	has_units = census.present[ETM4] > 0;
	if (has_units && !stranded.count && !request->for_report)
		return true;
	if (explain_machine(board, obstacles))
		return false;
	tcsi_board_text(census.release, sizeof(census.release), "/proc/sys/kernel/osrelease");
	count_described(&census);
	find_drivers(&census, "amba");
	find_drivers(&census, "platform");
	if (!has_units)
		explain_units(&census);
	for (enum part part = TMC; part < PART_COUNT; part++)
		explained |= explain_part(&census, part,
					  stranded.count || !board->has_bus ? BLOCKS : LIMITS);
	if (stranded.count && !explained)
		explain_paths(&census, &stranded);
	return has_units && !stranded.count;
}
