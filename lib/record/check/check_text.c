// SPDX-License-Identifier: BSD-3-Clause
#include <string.h>

#include "record/board/names.h"
#include "record/check/check.h"
#include "util/text.h"

#define LINE_SIZE 512

/* Says something of a CPU. An empty line leaves it out. */
typedef void describer(const struct tcs_board_check *check, const struct board_cpu *cpu,
		       char line[LINE_SIZE]);

static void describe_unit(const struct tcs_board_check *check, const struct board_cpu *cpu,
			  char line[LINE_SIZE])
{
	char version[SHORT_TEXT_SIZE];
	const char *separator = ": ";

	(void)check;
	if (!cpu->online) {
		tcsi_append(line, LINE_SIZE, "offline");
		return;
	}
	if (tcsi_core_name(cpu))
		tcsi_append(line, LINE_SIZE, "%s, ", tcsi_core_name(cpu));
	if (!cpu->unit) {
		tcsi_append(line, LINE_SIZE, "no trace unit");
		return;
	}
	tcsi_append(line, LINE_SIZE, "%s", tcsi_unit_version(cpu, version));
	for (unsigned bit = 0; tcsi_feature_name(bit); bit++) {
		if (tcsi_unit_features(cpu) >> bit & 1) {
			tcsi_append(line, LINE_SIZE, "%s%s", separator, tcsi_feature_name(bit));
			separator = ", ";
		}
	}
	if (tcsi_unit_ranges(cpu))
		tcsi_append(line, LINE_SIZE, "%s%u address ranges", separator,
			    tcsi_unit_ranges(cpu));
}

static void describe_path(const struct tcs_board_check *check, const struct board_cpu *cpu,
			  char line[LINE_SIZE])
{
	const struct board_device *sink = tcsi_check_sink(check, cpu);
	struct board_path path;

	if (!tcsi_cpu_traces(cpu))
		return;
	if (!sink) {
		tcsi_append(line, LINE_SIZE, "none");
	} else if (sink->kind == DEVICE_TRBE) {
		tcsi_append(line, LINE_SIZE, "to the CPU's own TRBE");
	} else if (!check->board.has_connections) {
		tcsi_append(line, LINE_SIZE, "to %s; this kernel does not show the way",
			    sink->name);
	} else if (tcsi_board_path(&check->board, cpu, sink, &path)) {
		for (size_t i = 1; i < path.count; i++)
			tcsi_append(line, LINE_SIZE, "%s%s", i > 1 ? " > " : "",
				    path.devices[i]->name);
	}
}

/* A line for each run of CPUs of which the same is said. */
static void write_groups(const struct tcs_board_check *check, const char *heading,
			 describer *describe, FILE *stream)
{
	char line[LINE_SIZE], previous[LINE_SIZE] = "";
	struct cpu_list group = { 0 };

	for (size_t i = 0; i <= check->board.cpus.count; i++) {
		bool more = i < check->board.cpus.count;

		line[0] = '\0';
		if (more)
			describe(check, &check->board.cpus.items[i], line);
		if (more && !line[0])
			continue;
		if (group.count && strcmp(line, previous) != 0) {
			fprintf(stream, "%s  %-13s %s\n", heading, group.text, previous);
			heading = "";
			group = (struct cpu_list){ 0 };
		}
		if (more)
			tcsi_cpu_list_add(&group, check->board.cpus.items[i].number);
		memcpy(previous, line, strlen(line) + 1);
	}
}

static void write_sinks(const struct board *board, FILE *stream)
{
	const char *heading = "\nSinks\n";
	struct cpu_list trbes = { 0 };
	char size[SHORT_TEXT_SIZE];

	for (size_t i = 0; i < board->devices.count; i++) {
		const struct board_device *sink = &board->devices.items[i];
		struct cpu_list cpus = { 0 };

		if (sink->kind == DEVICE_TRBE)
			tcsi_cpu_list_add(&trbes, sink->cpu);
		if (sink->kind == DEVICE_TRBE || sink->kind < DEVICE_PORT)
			continue;
		for (size_t j = 0; j < board->cpus.count; j++)
			if (tcsi_board_reaches(board, &board->cpus.items[j], sink))
				tcsi_cpu_list_add(&cpus, board->cpus.items[j].number);
		fprintf(stream, "%s  %-13s %s", heading, sink->name,
			sink->kind == DEVICE_PORT ? "a port for a probe"
						  : tcsi_device_kind_name(sink->kind));
		if (sink->buffer_size)
			fprintf(stream, ", %s", tcsi_size_text(sink->buffer_size, size));
		if (board->has_connections && cpus.count)
			fprintf(stream, ", from CPU%s %s", CPU_LIST(&cpus));
		fputc('\n', stream);
		heading = "";
	}
	if (trbes.count)
		fprintf(stream, "%s  %-13s in CPU%s %s\n", heading, "trbe", CPU_LIST(&trbes));
}

static void write_obstacles(const struct tcs_board_check *check, bool blamed, FILE *stream)
{
	const char *heading = blamed ? "\nObstacles\n" : "\nWorth knowing\n";

	for (size_t i = 0; i < check->obstacles.list.count; i++) {
		const struct obstacle *obstacle = &check->obstacles.list.items[i];

		if (tcsi_check_blames(check, obstacle) != blamed)
			continue;
		fprintf(stream, "%s  %s\n    remedy: %s\n", heading, obstacle->cause,
			obstacle->remedy);
		heading = "";
	}
}

void tcsi_check_write_text(const struct tcs_board_check *check, FILE *stream)
{
	char size[SHORT_TEXT_SIZE];

	fprintf(stream, "%s%sLinux %s\n", check->model, check->model[0] ? ", " : "",
		check->release);
	if (check->board.devices.count) {
		write_groups(check, "\nCPUs\n", describe_unit, stream);
		write_sinks(&check->board, stream);
		write_groups(check, "\nPaths from CPUs\n", describe_path, stream);
	} else {
		fputs("The kernel shows no CoreSight devices.\n", stream);
	}
	write_obstacles(check, false, stream);
	write_obstacles(check, true, stream);
	if (check->failure)
		fprintf(stream, "\nThe trial capture failed: %s\n",
			tcs_error_message(check->failure));
	if (tcs_board_check_passed(check))
		fprintf(stream, "\nThis board can trace: a trial captured %s.\n",
			tcsi_size_text(check->trace_bytes, size));
	else
		fputs("\nThis machine cannot trace.\n", stream);
}
