// SPDX-License-Identifier: BSD-3-Clause
#include "meter.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Less is decoded before anyone could read the line. */
#define SMALLEST_TRACE (UINT64_C(256) * 1024)

static int width; /* of the line that is showing */
static unsigned shown;

void meter_erase(void)
{
	if (width)
		fprintf(stderr, "\r%*s\r", width, "");
	width = 0;
}

static void show(void *data, uint64_t done, uint64_t total)
{
	unsigned percent;

	(void)data;
	if (done == total || total < SMALLEST_TRACE) {
		meter_erase();
		return;
	}
	percent = (unsigned)(100 * (double)done / (double)total);
	if (width && percent == shown)
		return;
	shown = percent;
	width = fprintf(stderr, "\rdecoding: %2u%% of %.1f MB", percent, (double)total / 1e6);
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
	const char *terminal = getenv("TERM");

	if (!options->quiet && isatty(STDERR_FILENO) && !(terminal && !strcmp(terminal, "dumb")) &&
	    !(stream && may_be_seen(stream)))
		tcs_decoder_set_progress(options->decoder, show, NULL);
}
