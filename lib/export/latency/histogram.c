// SPDX-License-Identifier: BSD-3-Clause
#include <inttypes.h>

#include "export/latency/report.h"

#define BAR_WIDTH 40

static void put_json(struct writer *out, const struct bucket *bins, size_t count)
{
	tcsi_json_begin_array(out, "histogram");
	for (size_t i = 0; i < count; i++) {
		tcsi_json_begin_object(out, NULL);
		tcsi_json_number(out, "min", bins[i].least);
		tcsi_json_number(out, "max", bins[i].most);
		tcsi_json_number(out, "calls", bins[i].count);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_array(out);
}

static void put_heading(struct writer *out, const struct latency_row *row, enum tcs_measure measure)
{
	const struct tcs_durations *durations = &row->measures[measure].public;

	put(out, "\n# ");
	tcsi_put_latency_row_name(out, row);
	tcsi_put_format(
		out, "\n# %s: median %s, max %s%s\n# %10s %10s %10s\n",
		tcsi_measures[measure].title, tcsi_bounds_text(median_of(durations), measure).text,
		tcsi_bounds_text((struct bounds){ durations->at_least.max, durations->at_most.max },
				 measure)
			.text,
		durations->at_least.mean == durations->at_most.mean
			? ""
			: "; each is drawn at its lower bound",
		"From", "To", is_period(measure) ? "Periods" : "Calls");
}

void tcsi_put_histogram(struct writer *out, const struct latency_row *row, enum tcs_measure measure)
{
	struct bucket bins[MOST_BINS];
	size_t count = tcsi_histogram_bins(&row->measures[measure].least, bins);
	uint64_t highest = 1;

	if (out->json) {
		put_json(out, bins, count);
		return;
	}
	put_heading(out, row, measure);
	for (size_t i = 0; i < count; i++)
		highest = MAX(highest, bins[i].count);
	for (size_t i = 0; i < count; i++) {
		struct bucket bin = bins[i];

		while (!bin.count && i + 1 < count && !bins[i + 1].count)
			bin.most = bins[++i].most;
		tcsi_put_format(out, "  %10s %10s %10" PRIu64 "%s",
				tcsi_duration_text((double)bin.least, measure, ROUND_NEAREST).text,
				tcsi_duration_text((double)bin.most, measure, ROUND_NEAREST).text,
				bin.count, bin.count ? "  " : "");
		/* A single call among millions must still show. */
		for (uint64_t mark = 0; mark * highest < bin.count * BAR_WIDTH; mark++)
			put(out, "#");
		put(out, "\n");
	}
}
