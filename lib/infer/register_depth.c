// SPDX-License-Identifier: BSD-3-Clause
#include "infer/register_depth.h"

static void add(struct depth_log *log, struct depth_step step)
{
	if (step.kind == DEPTH_ADD)
		log->added += step.count;
	else if (step.kind == DEPTH_RESOLVE)
		log->resolved += step.count;
	else if (step.kind == DEPTH_RESOLVE_ALL_BUT)
		log->resolved += DEEPEST_SPECULATION - step.count;
	log->out_of_memory |= !ARRAY_PUSH(&log->steps, step);
}

static void log_speculation(struct depth_log *log, const struct etm4_packet *packet)
{
	struct etm4_resolution says = { .atoms = 1 };

	if (packet->bytes[0] != ETM4_HEADER_FUNCTION_RETURN)
		says = tcsi_etm4_resolution(packet);
	add(log, (struct depth_step){ DEPTH_ADD, says.atoms });
	add(log, (struct depth_step){ DEPTH_RESOLVE, says.commits + says.cancels });
}

void tcsi_depth_log(struct depth_log *log, const struct etm4_packet *packet, bool first)
{
	uint32_t value = (uint32_t)packet->value;

	if (packet->kind == ETM4_TRACE_INFO)
		add(log, (struct depth_step){ first ? DEPTH_START : DEPTH_SYNC, value });
	else if (packet->kind == ETM4_ATOMS)
		add(log, (struct depth_step){ DEPTH_ADD, atom_count(value) });
	else if (etm4_runs_code(packet->kind) ||
		 (packet->kind == ETM4_TRANSACTION && value != TCS_TRANSACTION_COMMIT))
		add(log, (struct depth_step){ DEPTH_ADD, 1 });
	else if (packet->kind == ETM4_SPECULATION)
		log_speculation(log, packet);
	else if (packet->commits && packet->bytes[0] == ETM4_HEADER_CYCLES_NEAR_DEPTH)
		add(log, (struct depth_step){ DEPTH_RESOLVE_ALL_BUT,
					      DEEPEST_SPECULATION - packet->commits });
	else if (packet->commits)
		add(log, (struct depth_step){ DEPTH_RESOLVE, packet->commits });
}

/* `matters` tells whether the depth itself decided when an element was committed. */
static unsigned replay(const struct depth_log *log, int64_t depth, bool *matters)
{
	int64_t in_flight = 0;
	unsigned faults = 0;
	bool wrong = false;

	*matters = false;
	for (size_t i = 0; i < log->steps.count; i++) {
		const struct depth_step *step = &log->steps.items[i];
		int64_t count = step->count;

		if (step->kind == DEPTH_START || step->kind == DEPTH_SYNC) {
			faults += wrong || (step->kind == DEPTH_SYNC && count != in_flight);
			wrong = count > depth;
			in_flight = count;
		} else if (step->kind == DEPTH_ADD) {
			*matters |= in_flight + count > depth;
			in_flight = MIN(in_flight + count, depth);
		} else {
			if (step->kind == DEPTH_RESOLVE_ALL_BUT) {
				count = depth - count;
				*matters = true;
			}
			wrong |= count < 0 || count > in_flight;
			in_flight -= count;
		}
	}
	return faults + wrong;
}

struct depth_fit tcsi_depth_fit(const struct depth_log *log)
{
	struct depth_fit best = { .faults = UINT32_MAX };
	bool matters = true;

	for (uint32_t depth = DEEPEST_SPECULATION; depth && (best.faults || matters); depth--) {
		unsigned faults = replay(log, depth, &matters);

		if (faults < best.faults || (!faults && !matters))
			best = (struct depth_fit){ .depth = depth, .faults = faults };
		else if (faults == best.faults)
			best.other_depth = depth;
		matters |= faults != 0;
	}
	best.fits_one = replay(log, 1, &matters) <= best.faults;
	return best;
}
