// SPDX-License-Identifier: BSD-3-Clause
/* From what a capture asks for to the fields of its perf event. */
#include <stdlib.h>
#include <string.h>

#include "record/board/files.h"
#include "record/board/obstacles.h"

#define WIDE_ID 4 /* TRCIDR2's code for 32 bits */
#define CONTEXT_ID_AT_EL2 "config:15"

unsigned tcsi_unit_features(const struct board_cpu *cpu)
{
	uint32_t idr0 = cpu->trcidr[0], idr2 = cpu->trcidr[2];

	if (cpu->protocol < UNIT_ETM4)
		return CAN_CYCLE_COUNTS | (cpu->etmccer & BIT(22) ? CAN_TIMESTAMPS : 0) |
		       (cpu->etmccer & BIT(23) ? CAN_RETURN_STACK : 0);
	return (idr0 >> 24 & 0x1f ? CAN_TIMESTAMPS : 0) | (idr0 & BIT(7) ? CAN_CYCLE_COUNTS : 0) |
	       (idr0 & BIT(9) ? CAN_RETURN_STACK : 0) | (idr0 & BIT(5) ? CAN_BRANCH_BROADCAST : 0) |
	       ((idr2 >> 5 & 0x1f) == WIDE_ID ? CAN_CONTEXT_IDS : 0) |
	       ((idr2 >> 10 & 0x1f) >= WIDE_ID && idr2 >> 29 & 3 ? CAN_EL2_CONTEXT_IDS : 0);
}

unsigned tcsi_unit_ranges(const struct board_cpu *cpu)
{
	return cpu->trcidr[4] & 0xf;
}

bool tcsi_kernel_is_at_el2(void)
{
	char text[32];

	tcsi_board_text(text, sizeof(text), BOARD_PMU "/format/contextid");
	return strcmp(text, CONTEXT_ID_AT_EL2) == 0;
}

struct board_request tcsi_request_of(const struct tcs_record_settings *settings)
{
	return (struct board_request){
		.cpus = settings->cpus,
		.cpu_count = settings->cpu_count,
		.sink = settings->sink,
		.kernel = settings->flags & TCS_RECORD_KERNEL,
		.system_wide = settings->flags & TCS_RECORD_SYSTEM_WIDE,
		.in_container = !tcsi_in_first_pid_namespace(0),
		.timestamps = !(settings->flags & TCS_RECORD_NO_TIMESTAMPS),
		.cycle_counts = settings->flags & TCS_RECORD_CYCLE_COUNTS,
		.return_stack = settings->flags & TCS_RECORD_RETURN_STACK,
		.branch_broadcast = settings->flags & TCS_RECORD_BRANCH_BROADCAST,
	};
}

/* Sets a field that format/ describes as, for example, "config2:0-31". False if there is none. */
static bool set_field(struct board_setup *setup, const char *name, uint64_t value)
{
	uint64_t *words[] = { &setup->config, &setup->config1, &setup->config2 };
	char text[32], *end;
	unsigned long word, first;

	tcsi_board_text(text, sizeof(text), BOARD_PMU "/format/%s", name);
	if (strncmp(text, "config", strlen("config")) != 0)
		return false;
	word = strtoul(text + strlen("config"), &end, 10);
	if (word >= COUNT_OF(words) || *end != ':')
		return false;
	first = strtoul(end + 1, NULL, 10);
	if (first >= 64)
		return false;
	*words[word] |= value << first;
	return true;
}

static struct tcs_error *set_options(const struct board_request *request, bool etm4,
				     struct board_setup *setup)
{
	const struct {
		bool wanted;
		const char *field, *option;
		uint32_t trcconfigr, etmcr;
	} options[] = {
		{ request->cycle_counts, "cycacc", "cycle-counts", TRCCONFIGR_CYCLE_COUNTS,
		  ETMCR_CYCLE_COUNTS },
		{ request->return_stack, "retstack", "return-stack", TRCCONFIGR_RETURN_STACK,
		  ETMCR_RETURN_STACK },
		{ request->branch_broadcast, "branch_broadcast", "branch-broadcast",
		  TRCCONFIGR_BRANCH_BROADCAST, 0 },
	};

	for (size_t i = 0; i < COUNT_OF(options); i++) {
		if (!options[i].wanted)
			continue;
		if (!set_field(setup, options[i].field, 1))
			return tcsi_error(
				TCS_ERROR_UNSUPPORTED,
				"this kernel is too old for --%s: its cs_etm event has no "
				"field %s; leave out that option, or use --sysfs",
				options[i].option, options[i].field);
		setup->trcconfigr |= etm4 ? options[i].trcconfigr : options[i].etmcr;
	}
	return NULL;
}

static struct tcs_error *configure(const struct board *board, const struct board_request *request,
				   const struct board_device *sink, struct board_setup *setup)
{
	bool at_el2 = tcsi_kernel_is_at_el2(), etm4 = true;
	unsigned features = ~0u;

	*setup = (struct board_setup){ .sink_interrupts = true };
	for (size_t i = 0; i < board->cpus.count; i++) {
		const struct board_cpu *cpu = &board->cpus.items[i];
		const struct board_device *own;

		if (!tcsi_request_has(request, cpu))
			continue;
		own = sink ? sink : tcsi_board_default_sink(board, cpu);
		if (!setup->sink)
			setup->sink = own;
		setup->sink_interrupts &= own->kind == DEVICE_TRBE;
		etm4 = cpu->protocol >= UNIT_ETM4;
		features &= tcsi_unit_features(cpu);
		/* The driver paces timestamps with a counter, and cannot start without one. */
		if (etm4 && !(cpu->trcidr[5] >> 28 & 7))
			features &= ~(unsigned)CAN_TIMESTAMPS;
	}
	/* Kernels before 5.9 have no default sink. */
	if (sink && sink->kind != DEVICE_TRBE)
		set_field(setup, "sinkid", sink->sink_id);
	setup->timestamps = request->timestamps && features & CAN_TIMESTAMPS &&
			    set_field(setup, "timestamp", 1);
	if (setup->timestamps)
		setup->trcconfigr |= etm4 ? TRCCONFIGR_TIMESTAMPS : ETMCR_TIMESTAMPS;
	setup->context_ids = !request->in_container &&
			     features & (at_el2 ? CAN_EL2_CONTEXT_IDS : CAN_CONTEXT_IDS) &&
			     set_field(setup, "contextid", 1);
	if (setup->context_ids)
		setup->trcconfigr |= at_el2 ? TRCCONFIGR_VMID | TRCCONFIGR_VMID_IS_CONTEXT_ID
					    : TRCCONFIGR_CONTEXT_ID;
	return set_options(request, etm4, setup);
}

struct tcs_error *tcsi_board_prepare(const struct board *board, const struct board_request *request,
				     struct board_setup *setup)
{
	struct obstacles obstacles = { 0 };
	const struct board_device *sink = tcsi_find_hardware_obstacles(board, request, &obstacles);
	struct tcs_error *error = tcsi_obstacles_error(&obstacles, BLOCKS);

	tcsi_obstacles_release(&obstacles);
	return error ? error : configure(board, request, sink, setup);
}
