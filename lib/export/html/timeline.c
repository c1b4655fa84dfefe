// SPDX-License-Identifier: BSD-3-Clause
/* The page's timeline. */
#include <inttypes.h>

#include "analysis/timing/timeline.h"
#include "export/html/html.h"
#include "util/table.h"

/* Slices take about 50 bytes each. Whoever sets the shortest one has asked for more. */
#define USUAL_SLICES 30000
#define MOST_SLICES 500000

struct label {
	const char *name;
	const struct tcs_image *image;
	uintptr_t kind;
};

/* The label's place among the "labels", or on a CPU's track, that of the thread's track. */
static bool number_slice(struct table *labels, const struct slice *slice, uint64_t *number)
{
	struct label key = { slice->name, slice->image, slice->kind };
	const struct label *label = slice->name ? tcsi_table_get(labels, &key) : NULL;

	*number = label ? table_index(labels, label) : slice->thread;
	return label || !slice->name;
}

/* Slices are [start, end, depth, label, instructions, from, to, whole, measured]. */
static bool put_track(struct writer *out, const struct timeline *timeline,
		      const struct timeline_track *track, struct table *labels)
{
	const struct tcs_context *context = track->context;

	tcsi_put_format(out, "{\"depth\":%" PRIu32, track->depth);
	tcsi_put_bool_member(out, "is_cpu", track->is_cpu);
	tcsi_put_source(out, context->source);
	if (!track->is_cpu && context->command)
		tcsi_put_string_member(out, "command", context->command);
	if (!track->is_cpu)
		tcsi_put_known_member(out, "tid", context->tid);
	put(out, ",\"slices\":[");
	for (size_t i = 0; i < track->count; i++) {
		const struct slice *slice = &timeline->slices.items[track->first + i];
		uint64_t label;

		if (!number_slice(labels, slice, &label))
			return false;
		PUT_PAGE_ROW(out, !i, slice->start, slice->end, slice->depth, label,
			     slice->instructions, slice->from, slice->to, slice->whole,
			     slice->measured);
	}
	put(out, "]}");
	return true;
}

static bool put_timeline(struct writer *out, const struct timeline *timeline)
{
	struct table labels = TABLE_OF(struct label, struct label);
	bool good = true;

	tcsi_put_format(out, "{\"length\":%" PRIu64, timeline->length);
	tcsi_put_bool_member(out, "timed", timeline->unit == TCS_UNIT_NANOSECONDS);
	tcsi_put_number_member(out, "left_out", timeline->left_out);
	tcsi_put_number_member(out, "shortest", timeline->min_duration.value);
	tcsi_put_bool_member(out, "shortest_timed",
			     timeline->min_duration.unit == TCS_UNIT_NANOSECONDS);
	put(out, ",\"tracks\":[");
	for (size_t i = 0; good && i < timeline->tracks.count; i++) {
		put(out, i ? ",\n" : "\n");
		good = put_track(out, timeline, &timeline->tracks.items[i], &labels);
	}
	put(out, "],\"labels\":[");
	for (size_t i = 0; i < labels.count; i++) {
		const struct label *label = table_entry(&labels, i);

		put(out, i ? ",\n{" : "\n{");
		tcsi_put_page_name(out, label->name, (enum tcs_frame_kind)label->kind,
				   label->image);
		put(out, "}");
	}
	put(out, "]}\n");
	tcsi_table_clear(&labels);
	return good;
}

struct tcs_error *tcsi_write_page_timeline(const struct request *request)
{
	const struct tcs_output *output = &request->output;
	struct timeline timeline;
	struct tcs_error *error = tcsi_request_timeline(
		request, output->min_duration ? MOST_SLICES : USUAL_SLICES, &timeline);

	if (!error && !put_timeline(request->out, &timeline))
		error = tcsi_error_memory();
	tcsi_timeline_clear(&timeline);
	return error;
}
