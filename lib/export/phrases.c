// SPDX-License-Identifier: BSD-3-Clause
#include "export/phrases.h"

#include <inttypes.h>

#include "flow/diagnostics.h"
#include "util/text.h"

void tcsi_put_share(struct writer *out, uint64_t part, uint64_t whole, int width)
{
	unsigned share = hundredths_of_percent(part, whole);
	char decimals[] = ".00%";

	tcsi_put_padded_decimal(out, share / 100, (size_t)MAX(width - 4, 0));
	tcsi_decimal_before(&decimals[3], share % 100);
	put(out, decimals);
}

const char *tcsi_frame_kind_name(enum tcs_frame_kind kind)
{
	static const char *const names[] = { "function",  "inlined", "system-call", "fault",
					     "interrupt", "signal",  "untraced" };

	return names[kind];
}

static void put_health_member(struct writer *out, const struct tcs_health *health)
{
	tcsi_json_begin_object(out, "health");
	tcsi_json_bool(out, "complete", health->complete);
	tcsi_json_begin_object(out, "gaps");
	for (enum tcs_gap_reason reason = 0; reason < GAP_REASON_COUNT; reason++)
		if (health->gaps[reason])
			tcsi_json_number(out, tcs_gap_reason_name(reason), health->gaps[reason]);
	tcsi_json_end_object(out);
	tcsi_json_number(out, "suspect", health->suspect);
	tcsi_json_number(out, "suspect_instructions", health->suspect_instructions);
	if (health->crashed)
		tcsi_json_bool(out, "crashed", true);
	tcsi_json_end_object(out);
}

void tcsi_put_health(struct writer *out, const struct tcs_health *health)
{
	const char *separator = "; gaps: ";

	if (out->json) {
		put_health_member(out, health);
		return;
	}
	put(out, health->complete ? "complete" : "INCOMPLETE");
	for (enum tcs_gap_reason reason = 0; reason < GAP_REASON_COUNT; reason++) {
		if (!health->gaps[reason])
			continue;
		tcsi_put_format(out, "%s%" PRIu64 " %s", separator, health->gaps[reason],
				tcs_gap_reason_name(reason));
		separator = ", ";
	}
	if (health->suspect) {
		tcsi_put_format(out, "; %" PRIu64 " suspect range%s, with ", health->suspect,
				plural(health->suspect));
		tcsi_put_share(out, health->suspect_instructions, health->instructions, 0);
		put(out, " of the instructions");
	}
	if (health->crashed)
		put(out, "; it ends in a crash");
}

void tcsi_put_cycles(struct writer *out, uint64_t cycles, const struct cycle_totals *shared)
{
	if (!shared->counts)
		return;
	if (out->json) {
		tcsi_json_number(out, "cycles", cycles);
		tcsi_json_begin_object(out, "cycle_counts");
		tcsi_json_number(out, "counts", shared->counts);
		tcsi_json_number(out, "instructions", shared->instructions);
		tcsi_json_number(out, "uncounted", shared->uncounted);
		tcsi_json_end_object(out);
		return;
	}
	tcsi_put_format(out,
			"%" PRIu64 " cycle%s: each count is shared evenly among the instructions "
			"since the last, %" PRIu64 " on average",
			cycles, plural(cycles),
			(shared->instructions + shared->counts / 2) / shared->counts);
	if (!shared->uncounted)
		return;
	put(out, "; ");
	tcsi_put_share(out, shared->uncounted, shared->instructions + shared->uncounted, 0);
	put(out, " have no count");
}

void tcsi_put_cycles_comment(struct writer *out, uint64_t cycles, const struct cycle_totals *shared)
{
	if (shared->counts && !out->json)
		put(out, "\n# ");
	tcsi_put_cycles(out, cycles, shared);
}

void tcsi_put_frame_cycles(struct writer *out, const struct tcs_frame *frame)
{
	tcsi_json_number(out, "self_cycles", frame->self_cycles);
	tcsi_json_number(out, "total_cycles", frame->total_cycles);
}

void tcsi_put_source_name(struct writer *out, const struct tcs_source *source)
{
	tcsi_put_name(out, source->buffer);
	if (source->id)
		tcsi_put_format(out, ", trace ID 0x%x", (unsigned)source->id);
}

void tcsi_put_source(struct writer *out, const struct tcs_source *source)
{
	if (out->json) {
		tcsi_json_number(out, "id", (uint64_t)source->id);
		tcsi_json_string(out, "buffer", source->buffer);
		tcsi_json_known(out, "cpu", source->cpu);
		return;
	}
	tcsi_put_source_name(out, source);
	if (source->cpu >= 0)
		tcsi_put_format(out, ", CPU %d", source->cpu);
}

void tcsi_put_image_members(struct writer *out, const struct tcs_image *image)
{
	tcsi_json_string(out, "object", tcs_image_name(image));
	tcsi_json_string(out, "path", tcs_image_path(image));
}

void tcsi_put_function_members(struct writer *out, const struct tcs_function *function)
{
	static const char *const origins[] = { "symbol", "unwind", "guess" };

	tcsi_json_string(out, "name", function->name);
	tcsi_json_address(out, "address", function->start);
	tcsi_json_string(out, "origin", origins[function->origin]);
}
