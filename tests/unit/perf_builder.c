// SPDX-License-Identifier: BSD-3-Clause
#include "perf_builder.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ATTR_SIZE 136 /* Linux: PERF_ATTR_SIZE_VER8 in include/uapi/linux/perf_event.h */
#define PMU_TYPE 8

struct builder perf;

static void close_capture(void)
{
	tcs_capture_free(perf.capture);
	tcsi_recording_free(perf.recording);
	perf.capture = NULL;
	perf.recording = NULL;
}

void end_file(void)
{
	close_capture();
	free(perf.data.items);
	free(perf.file.items);
	for (size_t i = 0; i < COUNT_OF(perf.features); i++)
		free(perf.features[i].items);
	memset(&perf, 0, sizeof(perf));
}

void begin_file(uint64_t sample_type, uint64_t flags)
{
	end_file();
	perf.sample_type = sample_type;
	perf.flags = flags;
	perf.id = 1;
}

static void put_words(byte_list *bytes, const uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		put_number(bytes, words[i], 8);
}

void put_attr(byte_list *bytes, uint32_t type, uint64_t sample_type, uint64_t flags)
{
	put_words(bytes, WORDS(PAIR(type, ATTR_SIZE), 0, 1, sample_type, 0));
	put_number(bytes, flags | 1 << 18, ATTR_SIZE - 40);
}

void at(uint64_t time, int cpu, int pid, int tid)
{
	perf.time = time;
	perf.cpu = cpu;
	perf.pid = pid;
	perf.tid = tid;
}

void record_bytes(uint32_t type, unsigned misc, const void *body, size_t size)
{
	put_number(&perf.data, PAIR(type, misc | (size + 8) << 16), 8);
	put_bytes(&perf.data, body, size);
}

void record(uint32_t type, unsigned misc, const uint64_t *words, size_t count, const char *text)
{
	uint64_t fields = type < 64 ? perf.sample_type : 0;
	byte_list body = { 0 };

	put_words(&body, words, count);
	if (text) {
		put_bytes(&body, text, strlen(text));
		put_number(&body, 0, 8 - strlen(text) % 8);
	}
	put_number(&body, PAIR(perf.pid, perf.tid), fields & 2 ? 8 : 0);
	put_number(&body, perf.time, fields & 4 ? 8 : 0);
	put_number(&body, (uint32_t)perf.cpu, fields & 0x80 ? 8 : 0);
	put_number(&body, perf.id, fields & 0x10000 ? 8 : 0);
	record_bytes(type, misc, body.items, body.count);
	free(body.items);
}

/* Version 2, with the unused-ID flag of tools/perf/util/cs-etm.h before Linux 6.12. */
void etm4_cpus(unsigned count)
{
	byte_list body = { 0 };

	put_words(&body, WORDS(3, 2, PAIR(count, PMU_TYPE), 0));
	for (unsigned cpu = 0; cpu < count; cpu++)
		put_words(&body, WORDS(ETM4, cpu, 8, 0x41, 0x80000010 + 2 * cpu, 0x28000ea1,
				       0x4100f403, 0x488, 0, 0xcc, 1));
	record_bytes(70, 0, body.items, body.count);
	free(body.items);
}

void aux(uint64_t position, uint64_t size, uint64_t flags)
{
	record(11, 0, WORDS(position, size, flags), NULL);
}

void auxtrace(int cpu, int tid, uint64_t position, size_t size)
{
	record(71, 0, WORDS(size + -size % 8, position, 0, PAIR(0, tid), (uint32_t)cpu), NULL);
	for (size_t i = 0; i < size; i++)
		put_number(&perf.data, (position + i) | 1, 1);
	put_number(&perf.data, 0, -size % 8);
}

void map(uint64_t start, uint64_t size, uint64_t offset, const char *path)
{
	record(10, 2, WORDS(PAIR(perf.pid, perf.tid), start, size, offset, 0, 0, 0, PAIR(5, 2)),
	       path);
}

void comm(const char *name, unsigned misc)
{
	record(3, misc, WORDS(PAIR(perf.pid, perf.tid)), name);
}

void forks(int pid, int tid)
{
	record(7, 0, WORDS(PAIR(pid, perf.pid), PAIR(tid, perf.tid), perf.time), NULL);
}

void assemble_perf(void)
{
	byte_list *file = &perf.file;
	uint64_t bitmap[4] = { 0 }, start = 112 + ATTR_SIZE + 16, next = start + perf.data.count;

	file->count = 0;
	put_bytes(file, "PERFILE2", 8);
	if (perf.pipe) {
		put_words(file, WORDS(16, PAIR(64, (ATTR_SIZE + 16) << 16)));
		put_attr(file, PMU_TYPE, perf.sample_type, perf.flags);
		put_number(file, 1, 8);
		put_bytes(file, perf.data.items, perf.data.count);
		return;
	}
	for (unsigned i = 0; i < 256; i++) {
		bitmap[i / 64] |= (uint64_t)(perf.features[i].count != 0) << i % 64;
		next += perf.features[i].count ? 16 : 0;
	}
	put_words(file, WORDS(104, ATTR_SIZE + 16, 112, ATTR_SIZE + 16, start,
			      perf.killed ? 0 : perf.data.count, 0, 0));
	put_words(file, bitmap, 4);
	put_number(file, 1, 8);
	put_attr(file, PMU_TYPE, perf.sample_type, perf.flags);
	put_words(file, WORDS(104, 8));
	put_bytes(file, perf.data.items, perf.data.count);
	for (unsigned i = 0; i < 256 && !perf.killed; next += perf.features[i++].count)
		if (perf.features[i].count)
			put_words(file, WORDS(next, perf.features[i].count));
	for (unsigned i = 0; i < 256 && !perf.killed; i++)
		put_bytes(file, perf.features[i].items, perf.features[i].count);
}

struct tcs_error *read_assembled(void)
{
	struct blob *blob;

	close_capture();
	ck_assert_ok(tcs_capture_new(&perf.capture));
	ck_assert_ok(tcsi_blob_from_memory("test.data", perf.file.items, perf.file.count, &blob));
	ck_assert_ok(tcsi_capture_own_blob(perf.capture, blob));
	return tcsi_perf_read(perf.capture, blob, NULL, &perf.recording);
}

struct tcs_error *read_built(void)
{
	assemble_perf();
	return read_assembled();
}

const char *outline(void)
{
	static char text[1024];
	FILE *stream = fmemopen(text, sizeof(text), "w");

	for (size_t b = 0; b < perf.capture->buffers.count; b++) {
		const struct buffer *buffer = perf.capture->buffers.items[b];

		fprintf(stream, "%s:", buffer->name);
		for (size_t i = 0; i < buffer->units.count; i++)
			fprintf(stream, " %x@%d", config_trace_id(&buffer->units.items[i].config),
				buffer->units.items[i].cpu);
		fputs(" |", stream);
		for (size_t i = 0; i < buffer->fragments.count; i++)
			fprintf(stream, " %s%" PRIu64, fragment_of(b, i)->after_loss ? "!" : "",
				fragment_of(b, i)->size);
		fputc(';', stream);
	}
	fclose(stream);
	return text;
}

const struct fragment *fragment_of(size_t buffer, size_t index)
{
	return &perf.capture->buffers.items[buffer]->fragments.items[index];
}

bool has_note(const char *text)
{
	for (size_t i = 0; i < perf.capture->notes.list.count; i++)
		if (strstr(perf.capture->notes.list.items[i]->text, text))
			return true;
	return false;
}
