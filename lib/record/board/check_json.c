// SPDX-License-Identifier: BSD-3-Clause
#include <inttypes.h>

#include "record/board/check.h"
#include "record/board/names.h"

/* `before` is written as it is. NULL and "" become null. */
static void put_string(FILE *stream, const char *before, const char *text)
{
	fputs(before, stream);
	if (!text || !*text) {
		fputs("null", stream);
		return;
	}
	fputc('"', stream);
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			fputc('\\', stream);
		fputc(*text >= ' ' && *text <= '~' ? *text : '?', stream);
	}
	fputc('"', stream);
}

static const char *truth(bool value)
{
	return value ? "true" : "false";
}

static void put_registers(const struct board_cpu *cpu, FILE *stream)
{
	if (cpu->protocol < UNIT_ETM4) {
		fprintf(stream, "\"ETMIDR\":\"0x%" PRIx32 "\",\"ETMCCER\":\"0x%" PRIx32 "\"",
			cpu->etmidr, cpu->etmccer);
		return;
	}
	for (size_t i = 0; i < COUNT_OF(cpu->trcidr); i++)
		if (tcsi_has_trcidr(i))
			fprintf(stream, "\"TRCIDR%zu\":\"0x%" PRIx32 "\",", i, cpu->trcidr[i]);
	if (cpu->trcdevarch)
		fprintf(stream, "\"TRCDEVARCH\":\"0x%" PRIx32 "\",", cpu->trcdevarch);
	fprintf(stream, "\"TRCAUTHSTATUS\":\"0x%" PRIx32 "\"", cpu->trcauthstatus);
}

static void put_unit(const struct tcs_board_check *check, const struct board_cpu *cpu, FILE *stream)
{
	const struct board_device *sink = tcsi_check_sink(check, cpu);
	char version[SHORT_TEXT_SIZE];
	struct board_path path;
	const char *comma = "";

	put_string(stream, ",\"version\":", tcsi_unit_version(cpu, version));
	fputs(",\"features\":[", stream);
	for (unsigned bit = 0; tcsi_feature_name(bit); bit++) {
		if (tcsi_unit_features(cpu) >> bit & 1) {
			put_string(stream, comma, tcsi_feature_name(bit));
			comma = ",";
		}
	}
	fprintf(stream, "],\"address_ranges\":%u,\"registers\":{", tcsi_unit_ranges(cpu));
	put_registers(cpu, stream);
	put_string(stream, "},\"sink\":", sink ? sink->name : NULL);
	if (!sink || !check->board.has_connections ||
	    !tcsi_board_path(&check->board, cpu, sink, &path))
		return;
	for (size_t i = 0; i < path.count; i++)
		put_string(stream, i ? "," : ",\"path\":[", path.devices[i]->name);
	fputc(']', stream);
}

static void put_cpus(const struct tcs_board_check *check, FILE *stream)
{
	for (size_t i = 0; i < check->board.cpus.count; i++) {
		const struct board_cpu *cpu = &check->board.cpus.items[i];

		fprintf(stream, "%s{\"cpu\":%d,\"online\":%s", i ? "," : "", cpu->number,
			truth(cpu->online));
		put_string(stream, ",\"core\":", tcsi_core_name(cpu));
		put_string(stream, ",\"unit\":", cpu->unit ? cpu->unit->name : NULL);
		if (tcsi_cpu_traces(cpu))
			put_unit(check, cpu, stream);
		fputc('}', stream);
	}
}

static void put_sink_cpus(const struct board *board, const struct board_device *sink, FILE *stream)
{
	const char *comma = "";

	fputs(",\"cpus\":[", stream);
	for (size_t i = 0; i < board->cpus.count; i++) {
		if (tcsi_board_reaches(board, &board->cpus.items[i], sink)) {
			fprintf(stream, "%s%d", comma, board->cpus.items[i].number);
			comma = ",";
		}
	}
	fputc(']', stream);
}

static void put_sinks(const struct board *board, FILE *stream)
{
	const char *start = "{\"name\":";

	for (size_t i = 0; i < board->devices.count; i++) {
		const struct board_device *sink = &board->devices.items[i];

		if (sink->kind < DEVICE_PORT)
			continue;
		put_string(stream, start, sink->name);
		put_string(stream, ",\"kind\":", tcsi_device_kind_name(sink->kind));
		if (sink->buffer_size)
			fprintf(stream, ",\"size\":%" PRIu64, sink->buffer_size);
		if (board->has_connections)
			put_sink_cpus(board, sink, stream);
		fputc('}', stream);
		start = ",{\"name\":";
	}
}

static void put_obstacles(const struct tcs_board_check *check, FILE *stream)
{
	for (size_t i = 0; i < check->obstacles.list.count; i++) {
		const struct obstacle *obstacle = &check->obstacles.list.items[i];

		put_string(stream, i ? ",{\"id\":" : "{\"id\":", obstacle->id);
		fprintf(stream, ",\"blocks\":%s", truth(tcsi_check_blames(check, obstacle)));
		put_string(stream, ",\"cause\":", obstacle->cause);
		put_string(stream, ",\"remedy\":", obstacle->remedy);
		fputc('}', stream);
	}
}

void tcsi_check_write_json(const struct tcs_board_check *check, FILE *stream)
{
	fprintf(stream, "{\"can_trace\":%s", truth(tcs_board_check_passed(check)));
	put_string(stream, ",\"model\":", check->model);
	put_string(stream, ",\"kernel\":", check->release);
	fputs(",\"cpus\":[", stream);
	put_cpus(check, stream);
	fputs("],\"sinks\":[", stream);
	put_sinks(&check->board, stream);
	fputs("],\"obstacles\":[", stream);
	put_obstacles(check, stream);
	if (!check->tried) {
		fputs("],\"trial\":null}\n", stream);
		return;
	}
	fprintf(stream, "],\"trial\":{\"bytes\":%" PRIu64, check->trace_bytes);
	put_string(stream,
		   ",\"error\":", check->failure ? tcs_error_message(check->failure) : NULL);
	fputs("}}\n", stream);
}
