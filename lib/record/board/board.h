/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_BOARD_BOARD_H
#define TCS_RECORD_BOARD_BOARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <tracecs/record.h>

#include "util/array.h"
#include "util/coresight.h"
#include "util/error.h"
#include "util/linux.h"

/* The running system's trace hardware, as sysfs describes it. */

#define BOARD_DEVICES "/sys/bus/coresight/devices"
#define BOARD_ATTRIBUTE BOARD_DEVICES "/%s/%s" /* a device's name, and the attribute's */
#define BOARD_PMU "/sys/bus/event_source/devices/cs_etm"
#define BOARD_CPUS "/sys/devices/system/cpu"
#define CRASH_NODE "/dev/crash_%s"
#define BOARD_NAME_SIZE 64

/* Sinks come last, in rising order of the kernel's preference. */
enum device_kind {
	DEVICE_OTHER,
	DEVICE_UNIT,
	DEVICE_LINK,
	DEVICE_PORT, /* a TPIU or the like: its trace leaves the chip */
	DEVICE_ETB10, /* the ETB that came before the TMC */
	DEVICE_ETB,
	DEVICE_ETF,
	DEVICE_ETR,
	DEVICE_TRBE,
};

struct board_device {
	char name[BOARD_NAME_SIZE];
	enum device_kind kind;
	int cpu; /* of a trace unit or a TRBE; otherwise -1 */
	bool enabled; /* through sysfs */
	uint32_t sink_id; /* for the format field "sinkid"; 0 if the PMU lists none */
	uint64_t buffer_size; /* 0 if unknown */
	ARRAY(const struct board_device *) outputs;
};

enum unit_protocol {
	UNIT_ETM3,
	UNIT_PTM,
	UNIT_ETM4,
	UNIT_ETE
};

struct board_cpu {
	int number;
	bool online;
	uint32_t midr; /* its implementer and part; 0 if unknown */
	const struct board_device *unit; /* NULL if it has none */

	/* The rest is valid if the CPU is online and has a unit. */
	enum unit_protocol protocol;
	uint32_t trcidr[14];
	uint32_t trcauthstatus;
	uint32_t trcdevarch;
	uint32_t etmccer, etmidr; /* ETMv3 and PTM */
	uint32_t trace_id; /* tcsi_read_trace_id(), as the board was read */
	int ts_source; /* -1 if unknown */
};

struct board {
	ARRAY(struct board_cpu) cpus; /* those present, by rising number */
	ARRAY(struct board_device) devices; /* by name */
	unsigned long version; /* as LINUX() gives it; 0 if unknown */
	bool is_arm;
	bool has_bus;
	bool has_connections; /* Linux 5.8 and later show the paths */
	bool has_pmu;
	uint32_t pmu_type;
};

/* A board without CoreSight is no error here. Release the board even after a failure. */
struct tcs_error *tcsi_board_read(struct board *board);
void tcsi_board_release(struct board *board);

/* NULL if there is no such CPU or device. */
const struct board_cpu *tcsi_board_cpu(const struct board *board, int number);
const struct board_device *tcsi_board_device(const struct board *board, const char *name);

static inline bool tcsi_cpu_traces(const struct board_cpu *cpu)
{
	return cpu->online && cpu->unit;
}

/* The driver shows all but TRCIDR6 and TRCIDR7, which are reserved. */
static inline bool tcsi_has_trcidr(size_t number)
{
	return number != 6 && number != 7;
}

static inline bool tcsi_device_stores(const struct board_device *device)
{
	return device->kind > DEVICE_PORT;
}

enum unit_feature {
	CAN_TIMESTAMPS = 1 << 0,
	CAN_CYCLE_COUNTS = 1 << 1,
	CAN_RETURN_STACK = 1 << 2,
	CAN_BRANCH_BROADCAST = 1 << 3,
	CAN_CONTEXT_IDS = 1 << 4,
	CAN_EL2_CONTEXT_IDS = 1 << 5,
};

/* What the kernel's driver can use of a unit: its features, and how many address ranges. */
unsigned tcsi_unit_features(const struct board_cpu *cpu);
unsigned tcsi_unit_ranges(const struct board_cpu *cpu);

bool tcsi_kernel_is_at_el2(void);

static inline bool tcsi_has_fixed_ids(const struct board *board)
{
	return board->version && board->version < LINUX_ALLOCATES_IDS;
}

/*
 * The ID that perf events get unless a HW_ID record says otherwise. A fixed one is certain only
 * once the unit has been enabled.
 */
uint32_t tcsi_read_trace_id(const struct board *board, const struct board_cpu *cpu);

/* From a trace unit to a sink. It has only those two if the kernel does not show the paths. */
struct board_path {
	const struct board_device *devices[24];
	size_t count;
};

/* False if there is none. */
bool tcsi_board_path(const struct board *board, const struct board_cpu *cpu,
		     const struct board_device *sink, struct board_path *path);

/* Whether a CPU's trace can get to a sink. True if the kernel does not show the paths. */
bool tcsi_board_reaches(const struct board *board, const struct board_cpu *cpu,
			const struct board_device *sink);

/* The sink that the kernel picks for a CPU when none is named, or NULL. */
const struct board_device *tcsi_board_default_sink(const struct board *board,
						   const struct board_cpu *cpu);

/* Whether a sink kept trace through a panic, and has not given it up since. */
bool tcsi_has_crash_dump(const char *sink);

/* What a capture asks of the board. */
struct board_request {
	const int *cpus; /* NULL: every CPU that is online and has a unit */
	size_t cpu_count;
	const char *sink; /* a device's name, or a kind such as "etr"; NULL: the default */
	bool through_sysfs;
	bool for_report; /* also look for missing parts that it can do without, which is slow */
	bool kernel;
	bool system_wide;
	bool in_container; /* the recorder or a traced process is in a PID namespace */
	bool timestamps; /* dropped if a unit lacks them */
	bool cycle_counts; /* these three are an error if a unit lacks them */
	bool return_stack;
	bool branch_broadcast;
	unsigned range_filters;
	uint64_t locked_bytes; /* all the rings together; for explanations only */
};

/* Leaves the filters and the locked memory at zero. */
struct board_request tcsi_request_of(const struct tcs_record_settings *settings);

/* How to meet a request through perf_event_open. */
struct board_setup {
	uint64_t config, config1, config2; /* for perf_event_attr */
	uint32_t trcconfigr; /* what the driver makes of them; ETMCR for ETMv3 and PTM */
	bool context_ids; /* as granted */
	bool timestamps;
	const struct board_device *sink; /* that of the first CPU; never NULL */
	bool sink_interrupts; /* every CPU has a TRBE, so nothing needs a periodic drain */
};

/* Fails, with the explanation that a check would give, if the board cannot meet the request. */
struct tcs_error *tcsi_board_prepare(const struct board *board, const struct board_request *request,
				     struct board_setup *setup);

enum capture_step {
	STEP_OPEN, /* perf_event_open */
	STEP_MAP_DATA,
	STEP_MAP_AUX,
	STEP_FILTER, /* PERF_EVENT_IOC_SET_FILTER */
	STEP_START, /* AUX records came only empty and truncated; no error number */
	STEP_NO_TRACE, /* all went well and nothing came; no error number */
};

/* The cause and remedy of a step's failure with errno `number`. `cpu` may be -1. */
struct tcs_error *tcsi_board_explain(const struct board *board, const struct board_request *request,
				     enum capture_step step, int number, int cpu) NEVER_NULL;

#define LATENCY_NODE "/dev/cpu_dma_latency"
#define IDLE_REMEDY "run as root, or boot with cpuidle.off=1 or coresight_etm4x.pm_save_enable=2"

bool tcsi_idle_loses_trace(const struct board *board);

/* Keeps the cores out of idle states that would wipe their trace units. All zeros holds nothing. */
struct idle_hold {
	bool held;
	int fd;
};

/*
 * Does nothing on a board that has no need of it. An error is only worth a warning. The hold
 * ends with the process, however that ends.
 */
struct tcs_error *tcsi_idle_hold(const struct board *board, struct idle_hold *hold);
void tcsi_idle_release(struct idle_hold *hold);

#endif
