// SPDX-License-Identifier: BSD-3-Clause
#include "record/board/names.h"
#include "record/check/check.h"
#include "util/json.h"

static void put_name_or_null(struct writer *out, const char *key, const char *name)
{
	tcsi_json_string(out, key, name && *name ? name : NULL);
}

static void put_registers(struct writer *out, const struct board_cpu *cpu)
{
	if (cpu->protocol < UNIT_ETM4) {
		tcsi_json_address(out, "ETMIDR", cpu->etmidr);
		tcsi_json_address(out, "ETMCCER", cpu->etmccer);
		return;
	}
	for (unsigned i = 0; i < COUNT_OF(cpu->trcidr); i++) {
		char key[SHORT_TEXT_SIZE];

		snprintf(key, sizeof(key), "TRCIDR%u", i);
		if (tcsi_has_trcidr(i))
			tcsi_json_address(out, key, cpu->trcidr[i]);
	}
	if (cpu->trcdevarch)
		tcsi_json_address(out, "TRCDEVARCH", cpu->trcdevarch);
	tcsi_json_address(out, "TRCAUTHSTATUS", cpu->trcauthstatus);
}

static void put_unit(struct writer *out, const struct tcs_board_check *check,
		     const struct board_cpu *cpu)
{
	const struct board_device *sink = tcsi_check_sink(check, cpu);
	char version[SHORT_TEXT_SIZE];
	struct board_path path;

	put_name_or_null(out, "version", tcsi_unit_version(cpu, version));
	tcsi_json_begin_array(out, "features");
	for (unsigned bit = 0; tcsi_feature_name(bit); bit++)
		if (tcsi_unit_features(cpu) >> bit & 1)
			tcsi_json_string(out, NULL, tcsi_feature_name(bit));
	tcsi_json_end_array(out);
	tcsi_json_number(out, "address_ranges", tcsi_unit_ranges(cpu));
	tcsi_json_begin_object(out, "registers");
	put_registers(out, cpu);
	tcsi_json_end_object(out);
	tcsi_json_string(out, "sink", sink ? sink->name : NULL);
	if (!sink || !check->board.has_connections ||
	    !tcsi_board_path(&check->board, cpu, sink, &path))
		return;
	tcsi_json_begin_array(out, "path");
	for (size_t i = 0; i < path.count; i++)
		tcsi_json_string(out, NULL, path.devices[i]->name);
	tcsi_json_end_array(out);
}

static void put_cpus(struct writer *out, const struct tcs_board_check *check)
{
	tcsi_json_begin_array(out, "cpus");
	for (size_t i = 0; i < check->board.cpus.count; i++) {
		const struct board_cpu *cpu = &check->board.cpus.items[i];

		tcsi_json_begin_object(out, NULL);
		tcsi_json_known(out, "cpu", cpu->number);
		tcsi_json_bool(out, "online", cpu->online);
		put_name_or_null(out, "core", tcsi_core_name(cpu));
		tcsi_json_string(out, "unit", cpu->unit ? cpu->unit->name : NULL);
		if (tcsi_cpu_traces(cpu))
			put_unit(out, check, cpu);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_array(out);
}

static void put_sink_cpus(struct writer *out, const struct board *board,
			  const struct board_device *sink)
{
	tcsi_json_begin_array(out, "cpus");
	for (size_t i = 0; i < board->cpus.count; i++)
		if (tcsi_board_reaches(board, &board->cpus.items[i], sink))
			tcsi_json_known(out, NULL, board->cpus.items[i].number);
	tcsi_json_end_array(out);
}

static void put_sinks(struct writer *out, const struct board *board)
{
	tcsi_json_begin_array(out, "sinks");
	for (size_t i = 0; i < board->devices.count; i++) {
		const struct board_device *sink = &board->devices.items[i];

		if (sink->kind < DEVICE_PORT)
			continue;
		tcsi_json_begin_object(out, NULL);
		tcsi_json_string(out, "name", sink->name);
		tcsi_json_string(out, "kind", tcsi_device_kind_name(sink->kind));
		if (sink->buffer_size)
			tcsi_json_number(out, "size", sink->buffer_size);
		if (board->has_connections)
			put_sink_cpus(out, board, sink);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_array(out);
}

static void put_obstacles(struct writer *out, const struct tcs_board_check *check)
{
	tcsi_json_begin_array(out, "obstacles");
	for (size_t i = 0; i < check->obstacles.list.count; i++) {
		const struct obstacle *obstacle = &check->obstacles.list.items[i];

		tcsi_json_begin_object(out, NULL);
		tcsi_json_string(out, "id", obstacle->id);
		tcsi_json_bool(out, "blocks", tcsi_check_blames(check, obstacle));
		put_name_or_null(out, "cause", obstacle->cause);
		put_name_or_null(out, "remedy", obstacle->remedy);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_array(out);
}

struct tcs_error *tcsi_check_write_json(const struct tcs_board_check *check, FILE *stream)
{
	struct writer writer = { .stream = stream, .json = true }, *out = &writer;

	tcsi_json_begin_object(out, NULL);
	tcsi_json_bool(out, "can_trace", tcs_board_check_passed(check));
	put_name_or_null(out, "model", check->model);
	put_name_or_null(out, "kernel", check->release);
	put_cpus(out, check);
	put_sinks(out, &check->board);
	put_obstacles(out, check);
	if (check->tried) {
		tcsi_json_begin_object(out, "trial");
		tcsi_json_number(out, "bytes", check->trace_bytes);
		tcsi_json_string(out, "error",
				 check->failure ? tcs_error_message(check->failure) : NULL);
		tcsi_json_end_object(out);
	} else {
		tcsi_json_string(out, "trial", NULL);
	}
	tcsi_json_end_document(out);
	return tcsi_writer_close(out, NULL);
}
