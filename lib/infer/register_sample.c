// SPDX-License-Identifier: BSD-3-Clause
#include "infer/register_sample.h"

#include <stdlib.h>

#include "protocol/itm.h"
#include "protocol/reader.h"

/* How many windows with a source's bytes are searched for its synchronisation points. */
#define SEARCHED_WINDOWS 512
#define ITM_SAMPLE_SIZE 8192
#define SIGHTING_DISTANCE 16
/* Process IDs and VMIDs stay below this; bytes of other packets seldom do. */
#define UNLIKELY_ID (INT64_C(1) << 24)
#define FIRST_M_ONLY_EXCEPTION 16

struct sampler {
	struct sample *sample;
	struct packet_reader reader;
	uint64_t position;
	uint64_t quiet_until[SIGN_COUNT];
	enum etm4_kind previous;
	bool odd;
	bool had_context;
	bool in_transaction;
};

static void sight(struct sampler *sampler, enum sign sign, bool shown)
{
	if (!shown || sampler->position < sampler->quiet_until[sign])
		return;
	sampler->sample->seen[sign]++;
	sampler->quiet_until[sign] = sampler->position + SIGHTING_DISTANCE;
}

static void look_at_context(struct sampler *sampler, const struct processor_state *state)
{
	sampler->sample->begins_with_vmid |= !sampler->had_context && state->vmid >= 0;
	sampler->had_context = true;
	sight(sampler, SIGN_VMID, state->vmid >= 0);
	sight(sampler, SIGN_NOT_M, state->aarch64 || state->vmid >= 0 || state->context_id >= 0);
	sight(sampler, SIGN_NON_SECURE, state->security == TCS_SECURITY_NON_SECURE);
	sampler->odd |= state->vmid >= UNLIKELY_ID || state->context_id >= UNLIKELY_ID;
}

static void look_at(struct sampler *sampler, const struct etm4_packet *packet)
{
	uint8_t header = packet->bytes[0];
	enum etm4_kind kind = packet->kind;

	if (packet->context_bytes)
		look_at_context(sampler, &packet->state);
	if (kind == ETM4_TRANSACTION) {
		bool starts = packet->value == TCS_TRANSACTION_START;

		sight(sampler, SIGN_TRANSACTION_END, sampler->in_transaction && !starts);
		sampler->in_transaction = starts;
	}
	sight(sampler, SIGN_CYCLE_COUNT,
	      kind == ETM4_TRACE_INFO && sampler->reader.parser.cycle_threshold);
	sight(sampler, SIGN_LONG_CYCLE_COUNT, header >> 1 == ETM4_HEADER_LONG_CYCLE_COUNT >> 1);
	sight(sampler, SIGN_SPECULATION,
	      (kind == ETM4_SPECULATION && header != ETM4_HEADER_FUNCTION_RETURN) ||
		      (kind == ETM4_CYCLES && packet->commits) ||
		      (kind == ETM4_TRACE_INFO && packet->value));
	sight(sampler, SIGN_IN_FLIGHT, kind == ETM4_TRACE_INFO && packet->value);
	sight(sampler, SIGN_COUNT_AFTER_COUNT,
	      kind == ETM4_CYCLES && sampler->previous == ETM4_CYCLES);
	sight(sampler, SIGN_COUNT_WITHOUT_COMMIT,
	      kind == ETM4_CYCLES && sampler->previous != ETM4_SPECULATION);
	sampler->previous = kind;
	sight(sampler, SIGN_Q, kind == ETM4_Q);
	sight(sampler, SIGN_ETE,
	      kind == ETM4_SOURCE_ADDRESS || kind == ETM4_TRANSACTION ||
		      header == ETM4_HEADER_INSTRUMENTATION ||
		      header == ETM4_HEADER_TIMESTAMP_MARKER);
	sight(sampler, SIGN_EXCEPTION_RETURN, kind == ETM4_EXCEPTION_RETURN);
	sight(sampler, SIGN_IGNORE, header == ETM4_HEADER_IGNORE);
	sight(sampler, SIGN_TIMESTAMP_MARKER, header == ETM4_HEADER_TIMESTAMP_MARKER);
	sight(sampler, packet->address & 1 ? SIGN_T32 : SIGN_NOT_M, kind == ETM4_ADDRESS);
	sight(sampler, SIGN_M,
	      header == ETM4_HEADER_FUNCTION_RETURN ||
		      (kind == ETM4_EXCEPTION && packet->value >= FIRST_M_ONLY_EXCEPTION));
}

static void end_period(struct sampler *sampler)
{
	sampler->sample->periods++;
	sampler->sample->odd += sampler->odd;
	sampler->odd = false;
}

static void read_sample(struct sampler *sampler, uint64_t limit)
{
	struct etm4_packet packet;
	bool in_run = false;

	while (sampler->position < limit && tcsi_reader_next(&sampler->reader, &packet)) {
		if (in_run && (packet.kind == ETM4_TRACE_INFO || packet.kind == ETM4_OVERFLOW))
			end_period(sampler);
		if (packet.kind != ETM4_OVERFLOW) {
			look_at(sampler, &packet);
			tcsi_depth_log(&sampler->sample->log, &packet, !in_run);
			sampler->position += packet.size;
		}
		sampler->sample->broken += sampler->reader.was_bad;
		in_run = packet.kind != ETM4_OVERFLOW;
	}
	if (in_run)
		end_period(sampler);
}

struct frame_index tcsi_searched_part(const struct source *source)
{
	const struct frame_index *index = source->index;
	size_t count = 0;

	for (size_t found = 0; count < index->windows.count && found < SEARCHED_WINDOWS; count++)
		found += window_has_id(&index->windows.items[count], source->stream_id);
	return index_head(index, count);
}

struct tcs_error *tcsi_sample_take(struct sample *sample, const struct source *source,
				   struct reading reading, uint64_t size)
{
	struct frame_index index = tcsi_searched_part(source);
	struct source lenient = *source;
	struct sampler sampler = { .sample = sample };
	struct etm4_parser *parser = &sampler.reader.initial;
	struct tcs_error *error;

	*sample = (struct sample){ 0 };
	lenient.index = &index;
	register_set(&lenient.config.registers, REG_TRCIDR8, DEEPEST_SPECULATION);
	if (!tcsi_reader_open(&sampler.reader, &lenient))
		return tcsi_error_memory();
	sampler.reader.waits_for_commits = false;
	parser->context_id_size = 4;
	parser->vmid_size = reading.vmid_size;
	parser->cycles_commit = reading.cycles_commit;
	parser->ete = reading.ete;
	parser->m_profile = !reading.ete;
	parser->has_q = true;
	read_sample(&sampler, size);
	sample->windows = sampler.reader.stream->window;
	error = tcsi_reader_close(&sampler.reader);
	return !error && sample->log.out_of_memory ? tcsi_error_memory() : error;
}

void tcsi_sample_free(struct sample *sample)
{
	free(sample->log.steps.items);
	sample->log.steps.items = NULL;
}

struct tcs_error *tcsi_sample_find_itm(struct source *source)
{
	struct stream *stream = tcsi_stream_new(source->index, source->stream_id);
	uint8_t bytes[ITM_SAMPLE_SIZE];
	enum boundary boundary;
	size_t size = 0;

	while (stream && size < sizeof(bytes) && tcsi_stream_next_stretch(stream, &boundary))
		while (size < sizeof(bytes) && stream_need(stream, 1))
			bytes[size++] = *stream->next++;
	if (tcsi_looks_like_itm(bytes, size)) {
		source->config =
			(struct trace_config){ TCS_PROTOCOL_ITM, PROFILE_M_V7, .core = NULL };
		source->public.protocol = TCS_PROTOCOL_ITM;
	}
	return tcsi_stream_close(stream);
}
