// SPDX-License-Identifier: BSD-3-Clause
#include "meter.h"

#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "screen.h"

/* Less is decoded before anyone could read the line. */
#define SMALLEST_TRACE (UINT64_C(256) * 1024)

/* In seconds: the pace before that is mostly start-up, and after it the line may change. */
#define SETTLING 0.5

static int width; /* of the line that is showing */
static struct reading {
	double time;
	uint64_t done;
	unsigned percent;
} first, shown;

void meter_erase(void)
{
	if (width)
		fprintf(stderr, "\r%*s\r", width, "");
	width = 0;
}

void meter_show(FILE *stream, double time, uint64_t done, uint64_t total)
{
	struct reading now = { time, done, 0 };
	char left[48] = "";
	int length;

	now.percent = (unsigned)(100 * (double)done / (double)total);
	if (!width || done < shown.done)
		first = now;
	else if (now.percent == shown.percent && now.time - shown.time < SETTLING)
		return;
	shown = now;
	if (now.time - first.time >= SETTLING && done > first.done) {
		double seconds = (now.time - first.time) * (double)(total - done) /
				 (double)(done - first.done);
		unsigned whole = seconds < 1e9 ? (unsigned)seconds + 1 : 1000000000;

		snprintf(left, sizeof(left), ", %u:%02u left", whole / 60, whole % 60);
	}
	length = fprintf(stream, "\rdecoding: %2u%% of %.1f MB%s", now.percent, (double)total / 1e6,
			 left);
	if (length < width)
		fprintf(stream, "%*s", width - length, "");
	else
		width = length;
}

double meter_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void show(void *data, uint64_t done, uint64_t total)
{
	(void)data;
	if (done == total || total < SMALLEST_TRACE)
		meter_erase();
	else
		meter_show(stderr, meter_now(), done, total);
}

/* A pipe may lead to the same terminal, where the two would be mixed. */
static bool may_be_seen(FILE *stream)
{
	struct stat status;

	return isatty(fileno(stream)) || fstat(fileno(stream), &status) != 0 ||
	       S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
}

void meter_attach(const struct options *options, FILE *stream)
{
	if (!options->quiet && screen_is_usable() && !(stream && may_be_seen(stream)))
		tcs_decoder_set_progress(options->decoder, show, NULL);
}
