// SPDX-License-Identifier: BSD-3-Clause
#include "encoder.h"
#include "perf_file.h"
#include "perf_truth.h"
#include "snapshot.h"

static void write_snapshot(const struct workload *workload, const struct unit *unit,
			   const struct options *options)
{
	struct stream streams[MAX_CPUS];

	for (size_t cpu = 0; cpu < options->cpus; cpu++)
		streams[cpu] = encode(&workload->cpus[cpu], unit_trace_id(cpu), unit, options);
	snapshot_write(streams, unit, &workload->program, options);
	for (size_t cpu = 0; cpu < options->cpus; cpu++) {
		if (!options->fast)
			stream_write_truth(&streams[cpu], options->directory);
		stream_free(&streams[cpu]);
	}
}

static void write_recording(struct workload *workload, const struct unit *unit,
			    const struct options *options)
{
	struct recording recording = recording_make(workload, unit, options);

	perf_file_write(&recording);
	if (options->linux_run) {
		struct stream stream = encode(&workload->cpus[0], unit_trace_id(0), unit, options);

		stream_write_truth(&stream, options->directory);
		stream_free(&stream);
	} else if (!options->fast) {
		perf_truth_write(workload, options->directory);
	}
	mappings_write_sysroot(&workload->mappings, options->directory);
	recording_free(&recording);
}

int main(int argc, char **argv)
{
	struct options options = parse_options(argc, argv);
	struct workload workload;
	struct unit unit;

	make_directory(options.directory);
	workload_run(&workload, &options);
	unit = unit_describe(&options, &workload.program);
	if (options.perf)
		write_recording(&workload, &unit, &options);
	else
		write_snapshot(&workload, &unit, &options);
	if (workload.failed)
		fail("%s failed; its trace was written all the same", workload.failed);
	workload_free(&workload);
	return 0;
}
