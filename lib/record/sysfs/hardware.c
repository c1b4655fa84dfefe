// SPDX-License-Identifier: BSD-3-Clause
#include "record/sysfs/hardware.h"

#include <inttypes.h>
#include <unistd.h>

#include "record/board/files.h"
#include "record/board/obstacles.h"

/* The bits of `mode` are the drivers' own, and not those of a register. */
#define ETM4_STARTED BIT(27)
#define ETM3_EXCLUDE_NO_RANGE BIT(0)
#define EXCLUDE_KERNEL BIT(30)
#define EXCLUDE_USER BIT(31)

#define CYCLE_THRESHOLD "0x100"
#define SYNC_EVERY_4_KIB "0xc"
#define SYNC_EVERY_256_BYTES "0x8"
#define ALWAYS 1 /* the resource that is always true */
#define EXCLUDE_ADDRESS_0 "0x0 0x0 1"

static struct tcs_error *set_number(const struct board_device *device, const char *name,
				    uint32_t value)
{
	char text[16];

	snprintf(text, sizeof(text), "0x%" PRIx32, value);
	return tcsi_sysfs_set(device, name, text);
}

static uint32_t mode_of(const struct sysfs_hardware *hardware, const struct board_cpu *cpu)
{
	const struct board_request *request = hardware->request;
	unsigned features = tcsi_unit_features(cpu);
	bool timestamps = request->timestamps && features & CAN_TIMESTAMPS;
	uint32_t mode =
		(request->kernel ? 0 : EXCLUDE_KERNEL) | (hardware->user ? 0 : EXCLUDE_USER);

	if (cpu->protocol < UNIT_ETM4)
		return mode | ETM3_EXCLUDE_NO_RANGE | (request->cycle_counts ? BIT(1) : 0) |
		       (timestamps ? BIT(3) : 0) | (request->return_stack ? BIT(6) : 0);
	/* Only ETE takes its VMID from CONTEXTIDR_EL2 without a bit that `mode` cannot set. */
	if (tcsi_kernel_is_at_el2())
		mode |= cpu->protocol == UNIT_ETE ? BIT(7) : 0;
	else
		mode |= features & CAN_CONTEXT_IDS ? BIT(6) : 0;
	return mode | ETM4_STARTED | (request->branch_broadcast ? BIT(4) : 0) |
	       (request->cycle_counts ? BIT(5) : 0) | (timestamps ? BIT(11) : 0) |
	       (request->return_stack ? BIT(12) : 0);
}

/* In older kernels, `mode` excludes a level only through a comparator that the reset has cleared.
 */
static struct tcs_error *exclude_levels(const struct sysfs_hardware *hardware,
					const struct board_device *unit)
{
	uint32_t kernel = tcsi_kernel_is_at_el2() ? BIT(2) : BIT(1);
	uint32_t traced = (hardware->user ? BIT(0) : 0) | (hardware->request->kernel ? kernel : 0);
	struct tcs_error *error = set_number(unit, "ns_exlevel_vinst", 0x7 & ~traced);

	return error ? error : set_number(unit, "s_exlevel_vinst", 0xf);
}

/* Gives the selected pair of comparators a range to trace, or else one that has no effect. */
static struct tcs_error *set_range(struct saved_settings *saved, const struct board_device *unit,
				   const struct address_range *range, bool was_unused)
{
	char text[48] = EXCLUDE_ADDRESS_0;
	struct tcs_error *error;

	if (range)
		snprintf(text, sizeof(text), "0x%" PRIx64 " 0x%" PRIx64 " 0", range->start,
			 range->start + range->size - 1);
	if (!saved)
		return tcsi_sysfs_set(unit, "addr_range", text);
	if (!was_unused)
		return tcsi_sysfs_change(saved, unit, "addr_range", text);
	/* Only a reset or a perf event frees a comparator. */
	error = tcsi_sysfs_undo_with(saved, unit, "addr_range", EXCLUDE_ADDRESS_0);
	return error ? error : tcsi_sysfs_set(unit, "addr_range", text);
}

static struct tcs_error *match_everywhere(struct saved_settings *saved,
					  const struct board_device *unit)
{
	struct tcs_error *error = tcsi_sysfs_change(saved, unit, "addr_exlevel_s_ns", "0x0");

	return error ? error : tcsi_sysfs_change(saved, unit, "addr_ctxtype", "none");
}

/*
 * Sets the filters, and takes the effect from the comparators that others have left. A start point
 * has none, since trace starts anyway. `saved` is NULL if the unit has been reset.
 */
static struct tcs_error *set_comparators(const struct sysfs_hardware *hardware,
					 const struct board_cpu *cpu, struct saved_settings *saved)
{
	const struct board_device *unit = cpu->unit;
	unsigned done = 0, wanted = hardware->request->range_filters;
	const struct address_range *filter = NULL;
	struct tcs_error *error = NULL;
	char first[16], text[48];

	tcsi_board_text(first, sizeof(first), BOARD_ATTRIBUTE, unit->name, "addr_idx");
	for (unsigned i = 0; !error && i < 2 * tcsi_unit_ranges(cpu); i++) {
		enum comparator_use use;
		bool is_pair;

		snprintf(text, sizeof(text), "0x%x", i);
		error = tcsi_sysfs_set(unit, "addr_idx", text);
		if (!error && saved)
			error = tcsi_sysfs_undo_with(saved, unit, "addr_idx", text);
		if (error)
			break;
		use = saved ? tcsi_sysfs_comparator_use(unit) : COMPARATOR_UNUSED;
		/* This attribute can be read only at the first of a pair that can hold a range. */
		is_pair = tcsi_board_text(text, sizeof(text), BOARD_ATTRIBUTE, unit->name,
					  "addr_range");
		if (i % 2 == 0)
			filter = is_pair && done < wanted ? &hardware->ranges[done++] : NULL;
		if (use == COMPARATOR_STOPS)
			error = tcsi_sysfs_change(saved, unit, "addr_stop", "0x0");
		else if (i % 2 == 0 && is_pair && (filter || use != COMPARATOR_UNUSED))
			error = set_range(saved, unit, filter, use == COMPARATOR_UNUSED);
		if (!error && saved && filter)
			error = match_everywhere(saved, unit);
	}
	if (saved && tcsi_unit_ranges(cpu))
		error = tcsi_first_error(error,
					 tcsi_sysfs_undo_with(saved, unit, "addr_idx", first));
	if (!error && done < wanted)
		error = tcsi_error(TCS_ERROR_UNSUPPORTED,
				   "earlier settings of %s leave comparators for only %u of the "
				   "filters; give fewer, or free them with 'csrecord --check -a'",
				   unit->name, done);
	return error;
}

/*
 * With fixed trace IDs, a reset changes an ETMv4's until the next boot, and what perf records no
 * longer decodes in perf. So it is kept for where the IDs are of no use as they are, and for
 * kernels before 5.5, which offer no other way to undo a comparator. With allocated IDs it is
 * harmless, and frees the comparators that filters have taken.
 */
static bool needs_reset(const struct sysfs_hardware *hardware, const struct board_cpu *cpu)
{
	if (cpu->protocol < UNIT_ETM4 ||
	    !tcsi_board_has(BOARD_ATTRIBUTE, cpu->unit->name, "addr_cmp_view"))
		return true;
	if (!tcsi_has_fixed_ids(hardware->board))
		return hardware->request->range_filters;
	return !tcsi_list_cpus_with_ids(hardware->board, hardware->request, hardware->sink,
					&(struct cpu_list){ 0 });
}

/* A unit refuses these if it has a fixed sync period, or lacks the feature. */
static void clear_events(const struct sysfs_hardware *hardware, const struct board_device *unit)
{
	tcsi_board_store(hardware->sink->kind == DEVICE_ETR ? SYNC_EVERY_4_KIB
							    : SYNC_EVERY_256_BYTES,
			 BOARD_ATTRIBUTE, unit->name, "syncfreq");
	tcsi_board_store("0x0", BOARD_ATTRIBUTE, unit->name, "event_ts");
	tcsi_board_store("0x0", BOARD_ATTRIBUTE, unit->name, "event_instren");
	tcsi_board_store("0x0", BOARD_ATTRIBUTE, unit->name, "vinst_pe_cmp_start_stop");
}

static struct tcs_error *program_unit(struct sysfs_hardware *hardware, const struct board_cpu *cpu)
{
	const struct board_request *request = hardware->request;
	const struct board_device *unit = cpu->unit;
	bool reset = needs_reset(hardware, cpu);
	struct tcs_error *error = tcsi_sysfs_save_unit(&hardware->saved, unit, reset);

	if (!error)
		error = set_number(unit, "mode", mode_of(hardware, cpu));
	if (error || cpu->protocol < UNIT_ETM4)
		return error;
	clear_events(hardware, unit);
	error = set_number(unit, "event_vinst", ALWAYS);
	if (!error)
		error = exclude_levels(hardware, unit);
	if (!error && request->branch_broadcast && tcsi_unit_ranges(cpu))
		error = set_number(unit, "bb_ctrl", 0);
	/* The driver starts with 0, which the hardware does not allow and which cannot be put back.
	 */
	if (!error && request->cycle_counts &&
	    !tcsi_board_number(0, BOARD_ATTRIBUTE, unit->name, "cyc_threshold"))
		error = tcsi_sysfs_set(unit, "cyc_threshold", CYCLE_THRESHOLD);
	return error ? error : set_comparators(hardware, cpu, reset ? NULL : &hardware->saved);
}

static struct tcs_error *program_sinks(struct sysfs_hardware *hardware)
{
	const struct board_device *sink = hardware->sink;
	uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
	struct tcs_error *error = NULL;
	char size[24];

	/* Trace stops at the first marked sink on its way. */
	for (size_t i = 0; !error && i < hardware->board->devices.count; i++) {
		const struct board_device *other = &hardware->board->devices.items[i];

		if (other != sink && other->kind >= DEVICE_PORT && other->enabled)
			error = tcsi_sysfs_change(&hardware->saved, other, "enable_sink", "0");
	}
	if (!error && hardware->buffer_size) {
		snprintf(size, sizeof(size), "0x%" PRIx64,
			 (hardware->buffer_size + page - 1) / page * page);
		error = tcsi_sysfs_change(&hardware->saved, sink, "buffer_size", size);
	}
	if (!error && hardware->survive_panic)
		error = tcsi_sysfs_change(&hardware->saved, sink, "buf_mode_preferred", "resrv");
	return error ? error : tcsi_sysfs_change(&hardware->saved, sink, "enable_sink", "1");
}

struct tcs_error *tcsi_sysfs_program(struct sysfs_hardware *hardware)
{
	struct tcs_error *error = program_sinks(hardware);

	for (size_t i = 0; !error && i < hardware->board->cpus.count; i++)
		if (tcsi_request_has(hardware->request, &hardware->board->cpus.items[i]))
			error = program_unit(hardware, &hardware->board->cpus.items[i]);
	return error;
}

struct tcs_error *tcsi_sysfs_start(struct sysfs_hardware *hardware)
{
	for (; hardware->enabled < hardware->board->cpus.count; hardware->enabled++) {
		const struct board_cpu *cpu = &hardware->board->cpus.items[hardware->enabled];
		struct tcs_error *error = NULL;

		if (tcsi_request_has(hardware->request, cpu))
			error = tcsi_sysfs_set(cpu->unit, "enable_source", "1");
		if (error)
			return error;
	}
	return NULL;
}

struct tcs_error *tcsi_sysfs_stop(struct sysfs_hardware *hardware)
{
	struct tcs_error *error = NULL;

	while (hardware->enabled) {
		const struct board_cpu *cpu = &hardware->board->cpus.items[--hardware->enabled];

		if (tcsi_request_has(hardware->request, cpu))
			error = tcsi_first_error(error,
						 tcsi_sysfs_set(cpu->unit, "enable_source", "0"));
	}
	return error;
}
