// SPDX-License-Identifier: BSD-3-Clause
#include "encoder.h"
#include "flow.h"
#include "qemu.h"
#include "schedule.h"
#include "snapshot.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Fills in what ran on each CPU, and the program's bias. False if the program failed. */
static bool run(step_list *cpus, struct program *program, const struct options *options)
{
	struct qemu qemu = qemu_start(options, program);
	LIST(step_list) threads = { 0 };
	struct log log;
	bool succeeded;

	log_read(&log, qemu.log, options, program);
	succeeded = qemu_finish(&qemu);
	if (!log.threads.count)
		fail("QEMU ran no instruction of %s", program->path);
	if (program->position_independent && !options->bare_metal)
		program->bias = log.code_start - program->segments.items[0].address;
	for (size_t i = 0; i < log.threads.count; i++)
		APPEND(&threads, flow_follow(&log.threads.items[i], options, program));
	log_free(&log);
	schedule(cpus, threads.items, threads.count, options);
	for (size_t i = 0; i < threads.count; i++)
		free(threads.items[i].items);
	free(threads.items);
	return succeeded;
}

int main(int argc, char **argv)
{
	struct options options = parse_options(argc, argv);
	struct stream streams[MAX_CPUS];
	step_list cpus[MAX_CPUS] = { 0 };
	struct program program;
	struct unit unit;
	bool succeeded;

	program_load(&program, options.command[0]);
	unit = unit_describe(&options, &program);
	if (mkdir(options.directory, 0777) && errno != EEXIST)
		fail("cannot create %s: %s", options.directory, strerror(errno));
	succeeded = run(cpus, &program, &options);
	for (size_t cpu = 0; cpu < options.cpus; cpu++) {
		streams[cpu] = encode(&cpus[cpu], unit_trace_id(cpu), &unit, &options);
		free(cpus[cpu].items);
	}
	snapshot_write(streams, &unit, &program, &options);
	for (size_t cpu = 0; cpu < options.cpus; cpu++) {
		stream_write_truth(&streams[cpu], options.directory);
		stream_free(&streams[cpu]);
	}
	program_free(&program);
	if (!succeeded)
		fail("%s failed; its trace was written all the same", options.command[0]);
	return 0;
}
