// SPDX-License-Identifier: BSD-3-Clause
/* bench ORIGINAL REPEATED CSREPORT: times decoders on a snapshot whose trace was repeated. */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <tracecs.h>

#include "baseline.h"

#define BATCH_SIZE 256
#define RUNS 5

struct workload {
	char *path;
	char *tool;
	struct tcs_capture *capture;
	const struct buffer *buffer;
	uint8_t *trace;
	size_t size;
	uint64_t instructions; /* by the last run that counted them */
};

static void check(struct tcs_error *error)
{
	if (error)
		errx(1, "%s", tcs_error_message(error));
}

static struct tcs_capture *open_capture(const char *path)
{
	struct tcs_capture *capture;

	check(tcs_capture_new(&capture));
	check(tcs_capture_add_path(capture, path));
	return capture;
}

static void load(struct workload *work, char *path)
{
	work->path = path;
	work->capture = open_capture(path);
	if (work->capture->buffers.count != 1)
		errx(1, "%s: the benchmark needs a snapshot with one buffer", path);
	work->buffer = work->capture->buffers.items[0];
	work->size = (size_t)work->buffer->blob->size & ~(size_t)15;
	work->trace = malloc(work->size);
	if (!work->trace)
		errx(1, "out of memory");
	check(tcsi_blob_read(work->buffer->blob, 0, work->trace, work->size));
}

static void unload(struct workload *work)
{
	free(work->trace);
	tcs_capture_free(work->capture);
}

static void run_opencsd(struct workload *work)
{
	if (!baseline_decode(work->buffer, work->trace, work->size, NULL))
		errx(1, "%s: OpenCSD refuses it", work->path);
}

/* Ours start cold each time: they open the files, and classify every block. */
static void run_events(struct workload *work)
{
	struct tcs_capture *capture = open_capture(work->path);
	struct tcs_event events[BATCH_SIZE];
	struct tcs_decoder *decoder;
	uint64_t instructions = 0;
	size_t count;

	check(tcs_decoder_new(capture, &decoder));
	do {
		check(tcs_decoder_read(decoder, events, sizeof(events[0]), BATCH_SIZE, &count));
		for (size_t i = 0; i < count; i++)
			instructions +=
				events[i].type == TCS_EVENT_RANGE ? events[i].range.count : 0;
	} while (count);
	work->instructions = instructions;
	tcs_decoder_free(decoder);
	tcs_capture_free(capture);
}

static void run_profile(struct workload *work)
{
	struct tcs_capture *capture = open_capture(work->path);
	struct tcs_decoder *decoder;
	struct tcs_profile *profile;

	check(tcs_decoder_new(capture, &decoder));
	check(tcs_profile_new(decoder, NULL, 0, &profile));
	if (tcs_profile_instructions(profile) != work->instructions)
		errx(1, "the profile and the events differ in their number of instructions");
	tcs_profile_free(profile);
	tcs_decoder_free(decoder);
	tcs_capture_free(capture);
}

static void run_call_graph(struct workload *work)
{
	struct tcs_capture *capture = open_capture(work->path);
	struct tcs_call_graph *graph;
	struct tcs_decoder *decoder;

	check(tcs_decoder_new(capture, &decoder));
	check(tcs_call_graph_new(decoder, NULL, 0, &graph));
	if (tcs_call_graph_instructions(graph) != work->instructions)
		errx(1, "the call graph and the events differ in their number of instructions");
	tcs_call_graph_free(graph);
	tcs_decoder_free(decoder);
	tcs_capture_free(capture);
}

static void run_tool(struct workload *work)
{
	char output[] = "--output=/dev/null";
	char *arguments[] = { work->tool, work->path, output, NULL };
	posix_spawn_file_actions_t actions;
	int status = -1;
	pid_t child;

	/* The seams between the copies draw warnings. */
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	if (posix_spawn(&child, work->tool, &actions, NULL, arguments, environ) != 0 ||
	    waitpid(child, &status, 0) < 0 || status)
		errx(1, "%s %s failed", work->tool, work->path);
	posix_spawn_file_actions_destroy(&actions);
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

/* Prints a row for the median of some runs, and returns its seconds. */
static double measure(const char *name, void (*run)(struct workload *), struct workload *work,
		      size_t runs, double baseline)
{
	double times[RUNS], median;

	for (size_t i = 0; i < runs; i++) {
		struct timespec start, end;

		clock_gettime(CLOCK_MONOTONIC, &start);
		run(work);
		clock_gettime(CLOCK_MONOTONIC, &end);
		times[i] = (double)(end.tv_sec - start.tv_sec) +
			   (double)(end.tv_nsec - start.tv_nsec) / 1e9;
	}
	qsort(times, runs, sizeof(times[0]), compare_times);
	median = times[runs / 2];
	printf("%-28s %8.3f %8.1f %7.1f\n", name, median, (double)work->size / 1e6 / median,
	       baseline > 0 ? baseline / median : 1);
	fflush(stdout);
	return median;
}

int main(int argc, char **argv)
{
	struct workload work = { 0 };
	uint64_t expected;
	double baseline;

	if (argc != 4)
		errx(2, "usage: bench ORIGINAL REPEATED CSREPORT");
	load(&work, argv[1]);
	run_events(&work);
	if (!baseline_decode(work.buffer, work.trace, work.size, &expected) ||
	    expected != work.instructions)
		errx(1,
		     "%s: OpenCSD alone does not give the same instructions; use formatted ETMv4 "
		     "trace",
		     argv[1]);
	unload(&work);
	load(&work, argv[2]);
	work.tool = argv[3];
	printf("%s (%" PRIu64 " instructions), repeated to %zu bytes; one thread; OpenCSD %s\n\n",
	       argv[1], expected, work.size, tcs_opencsd_version());
	printf("%-28s %8s %8s %7s\n", "", "seconds", "MB/s", "ratio");
	baseline = measure("OpenCSD alone", run_opencsd, &work, 1, 0);
	measure("ordered events", run_events, &work, RUNS, baseline);
	measure("flat profile", run_profile, &work, RUNS, baseline);
	measure("call graph", run_call_graph, &work, RUNS, baseline);
	measure("csreport, the whole process", run_tool, &work, RUNS, baseline);
	unload(&work);
	return 0;
}
