// SPDX-License-Identifier: BSD-3-Clause
/* The page's timeline. */
#include <inttypes.h>

#include "analysis/timing/timeline.h"
#include "export/html/html.h"
#include "export/names.h"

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

	tcsi_json_begin_object(out, NULL);
	tcsi_json_number(out, "depth", track->depth);
	tcsi_json_bool(out, "is_cpu", track->is_cpu);
	tcsi_put_source(out, context->source);
	if (!track->is_cpu && context->command)
		tcsi_json_string(out, "command", context->command);
	if (track->task)
		tcsi_json_string(out, "task", tcsi_shown_name(out, track->task));
	if (!track->is_cpu)
		tcsi_json_known(out, "tid", context->tid);
	tcsi_json_begin_array(out, "slices");
	for (size_t i = 0; i < track->count; i++) {
		const struct slice *slice = &timeline->slices.items[track->first + i];
		uint64_t label;

		if (!number_slice(labels, slice, &label))
			return false;
		PUT_PAGE_ROW(out, slice->start, slice->end, slice->depth, label,
			     slice->instructions, slice->from, slice->to, slice->whole,
			     slice->measured);
	}
	tcsi_json_end_array(out);
	tcsi_json_end_object(out);
	return true;
}

bool tcsi_put_page_timeline(struct writer *out, const struct page *page,
			    const struct timeline *timeline)
{
	struct table labels = TABLE_OF(struct label, struct label);
	bool good = true;

	tcsi_json_begin_object(out, NULL);
	tcsi_json_number(out, "length", timeline->length);
	tcsi_json_bool(out, "timed", timeline->unit == TCS_UNIT_NANOSECONDS);
	tcsi_json_number(out, "left_out", timeline->left_out);
	tcsi_json_number(out, "shortest", timeline->min_duration.value);
	tcsi_json_bool(out, "shortest_timed", timeline->min_duration.unit == TCS_UNIT_NANOSECONDS);
	tcsi_json_begin_array(out, "tracks");
	for (size_t i = 0; good && i < timeline->tracks.count; i++) {
		json_break_line(out);
		good = put_track(out, timeline, &timeline->tracks.items[i], &labels);
	}
	tcsi_json_end_array(out);
	tcsi_json_begin_array(out, "labels");
	for (size_t i = 0; i < labels.count; i++) {
		const struct label *label = table_entry(&labels, i);

		json_break_line(out);
		tcsi_json_begin_object(out, NULL);
		tcsi_put_page_label(out, page, label->name, (enum tcs_frame_kind)label->kind,
				    label->image);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_array(out);
	tcsi_json_end_document(out);
	tcsi_table_clear(&labels);
	return good;
}
