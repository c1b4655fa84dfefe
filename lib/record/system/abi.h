/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_SYSTEM_ABI_H
#define TCS_RECORD_SYSTEM_ABI_H

/*
 * What capture needs of perf_event_open(2) and of perf.data, in the machine's own byte order.
 * Linux's header is not used: toolchains for boards have old ones, and musl's have none.
 */

#include <stdint.h>
#include <sys/ioctl.h>

#include "util/coresight.h"
#include "util/perf_format.h"

#define EVENT_ENABLE ((unsigned)_IO('$', 0))
#define EVENT_DISABLE ((unsigned)_IO('$', 1))
#define EVENT_SET_OUTPUT ((unsigned)_IO('$', 5))
#define EVENT_SET_FILTER ((unsigned)_IOW('$', 6, char *))

#define TYPE_SOFTWARE 1
#define SOFTWARE_DUMMY 9

/* IP, TID, TIME, CPU and IDENTIFIER. There are no samples, so this shapes only the trailer. */
#define SAMPLE_TYPE 0x10087

struct event_attr {
	uint32_t type, size;
	uint64_t config, sample_period, sample_type, read_format;
	uint64_t flags;
	uint64_t unused1, config1, config2, unused2[4];
	uint32_t aux_watermark, unused3[5];
};

/* The kernel's flags are bit-fields. */
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#define ATTR_FLAG(bit) (UINT64_C(1) << (63 - (bit)))
#else
#define ATTR_FLAG(bit) (UINT64_C(1) << (bit))
#endif

#define ATTR_DISABLED ATTR_FLAG(0)
#define ATTR_INHERIT ATTR_FLAG(1)
#define ATTR_EXCLUDE_USER ATTR_FLAG(4)
#define ATTR_EXCLUDE_KERNEL ATTR_FLAG(ATTR_BIT_EXCLUDE_KERNEL)
#define ATTR_EXCLUDE_HV ATTR_FLAG(6)
#define ATTR_MMAP ATTR_FLAG(8)
#define ATTR_COMM ATTR_FLAG(9)
#define ATTR_ENABLE_ON_EXEC ATTR_FLAG(ATTR_BIT_ENABLE_ON_EXEC)
#define ATTR_TASK ATTR_FLAG(13)
#define ATTR_SAMPLE_ID_ALL ATTR_FLAG(ATTR_BIT_SAMPLE_ID_ALL)
#define ATTR_EXCLUDE_GUEST ATTR_FLAG(20)
#define ATTR_MMAP2 ATTR_FLAG(23)
#define ATTR_COMM_EXEC ATTR_FLAG(24)
#define ATTR_CONTEXT_SWITCH ATTR_FLAG(26)
#define ATTR_BUILD_ID ATTR_FLAG(34)

/* The first page of an event's mapping. */
struct event_page {
	uint32_t version, compat_version, lock, index;
	uint64_t unused1[3], capabilities;
	uint16_t pmc_width, time_shift;
	uint32_t time_mult;
	uint64_t time_offset, time_zero, unused2, time_cycles, time_mask, unused3[116];
	uint64_t data_head, data_tail, data_offset, data_size;
	uint64_t aux_head, aux_tail, aux_offset, aux_size;
};

#define CAN_TIME_ZERO ATTR_FLAG(4)
#define CAN_TIME_SHORT ATTR_FLAG(5)

#define COMM_SIZE 16

struct record_header {
	uint32_t type;
	uint16_t misc, size;
};

/* It ends every record of the kernel's. */
struct trailer {
	int32_t pid, tid;
	uint64_t time;
	uint32_t cpu, unused;
	uint64_t id;
};

struct aux_record {
	struct record_header header;
	uint64_t offset, size, flags;
	struct trailer trailer;
};

struct lost_record {
	struct record_header header;
	uint64_t id, count;
};

struct hw_id_record {
	struct record_header header;
	uint64_t value;
	struct trailer trailer;
};

struct task_record {
	struct record_header header;
	int32_t pid, parent_pid, tid, parent_tid;
	uint64_t time;
};

struct comm_record {
	struct record_header header;
	int32_t pid, tid;
	char name[];
};

struct map_record {
	struct record_header header;
	int32_t pid, tid;
	uint64_t start, length, offset;
	union {
		struct {
			uint32_t major, minor;
			uint64_t inode, generation;
		} file;
		struct {
			uint8_t size, unused[3], bytes[20];
		} id; /* with MISC_BUILD_ID */
	} identity;
	uint32_t protection, flags;
	char path[];
};

struct auxtrace_record {
	struct record_header header;
	uint64_t size, offset, reference;
	uint32_t index;
	int32_t tid, cpu;
	uint32_t unused;
};

#endif
