// SPDX-License-Identifier: BSD-3-Clause
/* Whether the CPUs, the sink and the features that a capture asks for are there, and free. */
#include <string.h>

#include "record/board/files.h"
#include "record/board/names.h"
#include "record/board/obstacles.h"

#define NON_SECURE_TRACE(trcauthstatus) ((trcauthstatus) >> 2 & 3)
#define IMPLEMENTED_AND_DISABLED 2
#define UNIT_VERSION(trcidr1) ((trcidr1) >> 4 & 0xff)
#define FIRST_WITH_FEAT_TRF 0x44
#define CAPTURE_ENABLED 1

struct search {
	const struct board *board;
	const struct board_request *request;
	struct obstacles *obstacles;
};

/* False if the request is left with no CPU, or names one that cannot trace. */
static bool check_cpus(const struct search *search)
{
	const struct board_request *request = search->request;
	enum severity severity = request->cpu_count ? BLOCKS : LIMITS;
	struct cpu_list all = { 0 }, offline = { 0 }, bare = { 0 };
	size_t usable = 0;

	for (size_t i = 0; i < search->board->cpus.count; i++) {
		const struct board_cpu *cpu = &search->board->cpus.items[i];
		bool wanted = !request->cpu_count;

		for (size_t j = 0; j < request->cpu_count; j++)
			wanted |= request->cpus[j] == cpu->number;
		tcsi_cpu_list_add(&all, cpu->number);
		if (wanted && !tcsi_cpu_traces(cpu))
			tcsi_cpu_list_add(cpu->online ? &bare : &offline, cpu->number);
		usable += tcsi_request_has(request, cpu);
	}
	for (size_t i = 0; i < request->cpu_count; i++) {
		if (!tcsi_board_cpu(search->board, request->cpus[i])) {
			tcsi_obstacle(search->obstacles, "no-cpu", BLOCKS,
				      "there is no CPU %d\nchoose from %s", request->cpus[i],
				      all.text);
			return false;
		}
	}
	if (!usable)
		severity = BLOCKS;
	if (offline.count)
		tcsi_obstacle(search->obstacles, "cpu-offline", severity,
			      "CPU%s %s cannot be traced while offline\n"
			      "write 1 to " BOARD_CPUS "/cpu%d/online",
			      CPU_LIST(&offline), offline.first);
	if (bare.count)
		tcsi_obstacle(
			search->obstacles, "no-unit", severity,
			"the kernel knows no trace unit for CPU%s %s, so what runs there is "
			"not traced\n"
			"keep the program on other CPUs with taskset, or look for the unit in "
			"the device tree and in 'dmesg | grep -i coresight'",
			CPU_LIST(&bare));
	if (!all.count)
		tcsi_obstacle(search->obstacles, "no-cpu", BLOCKS,
			      BOARD_CPUS "/present lists no CPU\nmount the whole of sysfs on /sys");
	return usable && (severity == LIMITS || !(offline.count + bare.count));
}

/* Whether all of the request's CPUs reach a sink. `list` gets those that do. */
static bool all_reach(const struct search *search, const struct board_device *sink,
		      struct cpu_list *list)
{
	bool all = true;

	*list = (struct cpu_list){ 0 };
	for (size_t i = 0; i < search->board->cpus.count; i++) {
		const struct board_cpu *cpu = &search->board->cpus.items[i];

		if (!tcsi_request_has(search->request, cpu))
			continue;
		if (tcsi_board_reaches(search->board, cpu, sink))
			tcsi_cpu_list_add(list, cpu->number);
		else
			all = false;
	}
	return all;
}

/* The CPUs' default sink if it is the same for all. `least` gets the worst of their kinds. */
static const struct board_device *common_default(const struct search *search,
						 enum device_kind *least)
{
	const struct board_device *common = NULL;
	bool differ = false;

	*least = DEVICE_TRBE;
	for (size_t i = 0; i < search->board->cpus.count; i++) {
		const struct board_cpu *cpu = &search->board->cpus.items[i];
		const struct board_device *sink;

		if (!tcsi_request_has(search->request, cpu))
			continue;
		sink = tcsi_board_default_sink(search->board, cpu);
		differ |= common && sink != common;
		common = sink;
		*least = MIN(*least, sink->kind);
	}
	return differ ? NULL : common;
}

static void refuse_sink(const struct search *search, const struct board_device *nearest)
{
	const struct board *board = search->board;
	char names[160] = "";
	struct cpu_list list;

	for (size_t i = 0; i < board->devices.count; i++) {
		const struct board_device *sink = &board->devices.items[i];
		size_t length = strlen(names);

		if (tcsi_device_stores(sink) && all_reach(search, sink, &list) &&
		    length + strlen(sink->name) + sizeof(", or name ") <= sizeof(names))
			snprintf(names + length, sizeof(names) - length, "%s%s",
				 length ? " or " : ", or name ", sink->name);
	}
	if (nearest && !tcsi_device_stores(nearest)) {
		tcsi_obstacle(search->obstacles, "sink", BLOCKS,
			      "%s does not store trace on the board\nleave out --sink%s",
			      nearest->name, names);
	} else if (nearest) {
		all_reach(search, nearest, &list);
		tcsi_obstacle(search->obstacles, "sink", BLOCKS,
			      "not every CPU has a path to %s\n%s%s%sleave out --sink%s",
			      nearest->name, list.count ? "add -C " : "", list.text,
			      list.count ? ", " : "", names);
	} else {
		tcsi_obstacle(search->obstacles, "sink", BLOCKS,
			      "this board has no sink '%s'\nleave out --sink%s",
			      search->request->sink, names);
	}
}

/* The best sink that all CPUs reach, among those that `name` allows. NULL allows all. */
static const struct board_device *named_sink(const struct search *search, const char *name,
					     const struct board_device **nearest)
{
	const struct board_device *best = NULL;
	struct cpu_list list;

	for (size_t i = 0; i < search->board->devices.count; i++) {
		const struct board_device *sink = &search->board->devices.items[i];

		if (name && !tcsi_device_is_called(sink, name))
			continue;
		if (!*nearest)
			*nearest = sink;
		if (search->request->through_sysfs && sink->kind == DEVICE_TRBE)
			continue;
		if (tcsi_device_stores(sink) && all_reach(search, sink, &list) &&
		    (!best || sink->kind > best->kind))
			best = sink;
	}
	return best;
}

static const struct board_device *choose_sink(const struct search *search)
{
	const struct board_request *request = search->request;
	const struct board_device *nearest = NULL, *sink;
	enum device_kind least;

	sink = common_default(search, &least);
	if (!request->through_sysfs &&
	    (!request->sink || (least == DEVICE_TRBE && strcasecmp(request->sink, "trbe") == 0)))
		return sink;
	sink = named_sink(search, request->sink, &nearest);
	if (sink)
		return sink;
	if (request->through_sysfs && least == DEVICE_TRBE &&
	    (!request->sink || (nearest && nearest->kind == DEVICE_TRBE)))
		tcsi_obstacle(search->obstacles, "sink", BLOCKS,
			      "a TRBE cannot be driven through sysfs\nleave out --sysfs");
	else if (request->sink)
		refuse_sink(search, nearest);
	else
		tcsi_obstacle(search->obstacles, "sink", BLOCKS,
			      "--sysfs needs one sink that all the traced CPUs reach\n"
			      "choose the CPUs of one with -C; csrecord --check shows the paths");
	return NULL;
}

static void check_sink_size(const struct search *search, const struct board_device *sink)
{
	char size[SHORT_TEXT_SIZE];

	if (sink && sink->kind <= DEVICE_ETF && sink->buffer_size)
		tcsi_obstacle(search->obstacles, "small-sink", LIMITS,
			      "%s holds only %s, which a busy core fills in under a millisecond\n"
			      "use an ETR if the chip has one, or trace less with --filter",
			      sink->name, tcsi_size_text(sink->buffer_size, size));
}

/* `sink` is NULL if each CPU has its own. */
static bool uses(const struct search *search, const struct board_device *sink,
		 const struct board_device *device)
{
	const struct board *board = search->board;
	struct board_path path;

	for (size_t i = 0; i < board->cpus.count; i++) {
		const struct board_cpu *cpu = &board->cpus.items[i];

		if (!tcsi_request_has(search->request, cpu) ||
		    !tcsi_board_path(board, cpu, sink ? sink : tcsi_board_default_sink(board, cpu),
				     &path))
			continue;
		for (size_t j = 0; j < path.count; j++)
			if (path.devices[j] == device)
				return true;
	}
	return false;
}

static void check_other_users(const struct search *search, const struct board_device *sink)
{
	const struct board_device *source = NULL, *running = NULL;
	bool conflict = false;

	for (size_t i = 0; i < search->board->devices.count; i++) {
		const struct board_device *device = &search->board->devices.items[i];

		if (device->enabled && device->kind < DEVICE_PORT && !source)
			source = device;
		if (device->enabled)
			conflict |= uses(search, sink, device);
		/* An ETF may be powered down with its cluster, and to read it then can hang the
		 * bus. */
		if (tcsi_device_stores(device) && device->kind != DEVICE_ETF &&
		    uses(search, sink, device) &&
		    tcsi_board_number(0, BOARD_DEVICES "/%s/mgmt/ctl", device->name) &
			    CAPTURE_ENABLED)
			running = device;
	}
	/* Through sysfs, other sources lose their sink when its mark is moved. */
	if (source)
		tcsi_obstacle(
			search->obstacles, "sysfs-session",
			conflict || search->request->through_sysfs ? BLOCKS : LIMITS,
			"a sink is in use: %s was enabled through sysfs and is still tracing\n"
			"if nobody needs that trace, write 0 to each enable_source and "
			"enable_sink in " BOARD_DEVICES "/*/",
			source->name);
	else if (running)
		tcsi_obstacle(search->obstacles, "sink-in-use", MAY_BLOCK,
			      "%s is in use, by another recorder or by a debug probe\n"
			      "end that capture first: a sink serves one at a time",
			      running->name);
}

static void check_feature(const struct search *search, bool wanted, enum unit_feature feature,
			  const char *option)
{
	struct cpu_list lacking = { 0 };

	for (size_t i = 0; wanted && i < search->board->cpus.count; i++) {
		const struct board_cpu *cpu = &search->board->cpus.items[i];

		if (tcsi_request_has(search->request, cpu) && !(tcsi_unit_features(cpu) & feature))
			tcsi_cpu_list_add(&lacking, cpu->number);
	}
	if (lacking.count)
		tcsi_obstacle(search->obstacles, "feature", BLOCKS,
			      "the trace unit of CPU%s %s cannot do --%s\nleave out that option",
			      CPU_LIST(&lacking), option);
}

static void check_units(const struct search *search)
{
	const struct board_request *request = search->request;
	struct cpu_list forbidden = { 0 };
	unsigned ranges = request->range_filters;
	enum severity severity = MAY_BLOCK;

	for (size_t i = 0; i < search->board->cpus.count; i++) {
		const struct board_cpu *cpu = &search->board->cpus.items[i];

		if (!tcsi_request_has(request, cpu))
			continue;
		ranges = MIN(ranges, tcsi_unit_ranges(cpu));
		/* With FEAT_TRF, which a ts_source shows, the kernel's own controls decide. */
		if (NON_SECURE_TRACE(cpu->trcauthstatus) != IMPLEMENTED_AND_DISABLED ||
		    cpu->ts_source >= 0)
			continue;
		tcsi_cpu_list_add(&forbidden, cpu->number);
		/* Older units cannot have it. Their sync packets alone would pass for trace. */
		if (UNIT_VERSION(cpu->trcidr[1]) < FIRST_WITH_FEAT_TRF)
			severity = BLOCKS;
	}
	check_feature(search, request->cycle_counts, CAN_CYCLE_COUNTS, "cycle-counts");
	check_feature(search, request->return_stack, CAN_RETURN_STACK, "return-stack");
	check_feature(search, request->branch_broadcast, CAN_BRANCH_BROADCAST, "branch-broadcast");
	if (ranges < request->range_filters)
		tcsi_obstacle(
			search->obstacles, "feature", BLOCKS,
			"the trace units can filter by %u address ranges, and the filters need "
			"%u\ngive fewer, or one range that covers several",
			ranges, request->range_filters);
	if (forbidden.count)
		tcsi_obstacle(
			search->obstacles, "firmware", severity,
			"the firmware or a fuse forbids trace on CPU%s %s: TRCAUTHSTATUS has "
			"non-invasive debug disabled\n"
			"boot firmware that asserts NIDEN or DBGEN, or use a board whose debug "
			"is not locked",
			CPU_LIST(&forbidden));
}

/*
 * There is an event for each CPU. Before Linux 5.2, which also brought the field contextid, only
 * one of them can have the sink. Before 5.1 that is the first, which clears the sink's mark.
 */
static void check_pmu(const struct search *search, const struct board_device *sink)
{
	bool has_sink = tcsi_board_has(BOARD_PMU "/format/sinkid") || !sink || sink->enabled;
	bool shares = search->board->version >= LINUX(5, 2) ||
		      tcsi_board_has(BOARD_PMU "/format/contextid");

	if (!search->board->has_pmu)
		tcsi_obstacle(search->obstacles, "no-pmu", BLOCKS,
			      "the kernel has no cs_etm event, as before Linux 4.6\n"
			      "use --sysfs, or a newer kernel");
	else if (!has_sink || (!shares && search->request->cpu_count != 1))
		tcsi_obstacle(search->obstacles, "old-kernel", BLOCKS,
			      "before Linux 5.2, the perf events of several CPUs cannot share a "
			      "sink\nuse --sysfs, or a newer kernel");
}

const struct board_device *tcsi_find_hardware_obstacles(const struct board *board,
							const struct board_request *request,
							struct obstacles *obstacles)
{
	const struct search search = { board, request, obstacles };
	const struct board_device *sink;
	size_t before;

	if (!tcsi_find_missing_parts(board, request, obstacles) || !check_cpus(&search))
		return NULL;
	before = obstacles->list.count;
	sink = choose_sink(&search);
	if (obstacles->list.count == before) {
		check_sink_size(&search, sink);
		check_other_users(&search, sink);
		if (!request->through_sysfs)
			check_pmu(&search, sink);
		/* Through sysfs, a reset gives the units other fixed IDs. */
		if (!request->through_sysfs || !tcsi_has_fixed_ids(board))
			tcsi_find_too_few_ids(board, request, sink, obstacles);
	}
	check_units(&search);
	return sink;
}
