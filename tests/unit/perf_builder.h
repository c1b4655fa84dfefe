/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TESTS_PERF_BUILDER_H
#define TCS_TESTS_PERF_BUILDER_H

#include "input/perf/perf.h"
#include "suite.h"

/* Writes perf.data byte by byte, with no constant or structure of the reader's. */

#define ETM3 UINT64_C(0x3030303030303030)
#define ETM4 UINT64_C(0x4040404040404040)
#define ETE UINT64_C(0x5050505050505050)
#define TIMED 0x10087
#define UNTIMED 0x10083
#define ON_EXEC 0x1000
#define BIT_13 0x2000

/* A list of 64-bit words, as two arguments. */
#define WORDS(...) (const uint64_t[]){ __VA_ARGS__ }, COUNT_OF(((const uint64_t[]){ __VA_ARGS__ }))
#define PAIR(low, high) ((uint32_t)(low) | (uint64_t)(high) << 32)

struct builder {
	byte_list data, features[256], file;
	uint64_t sample_type, flags;
	bool pipe, killed;

	/* The trailer of the next records. */
	int pid, tid, cpu;
	uint64_t time, id;

	struct tcs_capture *capture;
	struct recording *recording;
};

/* The file in hand. Each test runs in a process of its own. */
extern struct builder perf;

void begin_file(uint64_t sample_type, uint64_t flags);
void end_file(void);

void put_attr(byte_list *bytes, uint32_t type, uint64_t sample_type, uint64_t flags);

void at(uint64_t time, int cpu, int pid, int tid);
void record_bytes(uint32_t type, unsigned misc, const void *body, size_t size);
void record(uint32_t type, unsigned misc, const uint64_t *words, size_t count, const char *text);
void etm4_cpus(unsigned count);
void aux(uint64_t position, uint64_t size, uint64_t flags);
/* Each byte of the trace is the low byte of its position, with bit 0 set. */
void auxtrace(int cpu, int tid, uint64_t position, size_t size);
void map(uint64_t start, uint64_t size, uint64_t offset, const char *path);
void comm(const char *name, unsigned misc);
void forks(int pid, int tid);

void assemble_perf(void);
struct tcs_error *read_assembled(void);
struct tcs_error *read_built(void);

/* "name: id@cpu ... | !size ...;" for each buffer, where "!" is a loss. */
const char *outline(void);
const struct fragment *fragment_of(size_t buffer, size_t index);
bool has_note(const char *text);

#endif
