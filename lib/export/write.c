// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/graph/call_graph.h"
#include "export/formats.h"
#include "pass/pass.h"
#include "util/sized.h"

/* The size of the first release's settings: no caller can have smaller ones. */
#define SMALLEST_OUTPUT (offsetof(struct tcs_output, min_duration) + sizeof(void *))

/* The settings, as bits. The first three are enum tcs_write_flag. */
enum {
	JSON = TCS_WRITE_JSON,
	SOURCE = TCS_WRITE_SOURCE,
	NO_INLINE = TCS_WRITE_NO_INLINE,
	FUNCTION = 1 << 3,
	OBJECT = 1 << 4,
	KEYS = 1 << 5,
	DURATION = 1 << 6,
	AT = 1 << 7,
};

static const char *const setting_names[] = {
	"--json",   "--source", "--no-inline",    "--function",
	"--object", "--sort",   "--min-duration", "--at",
};

static const struct format {
	const char *name;
	struct tcs_error *(*write)(const struct request *request);
	unsigned settings;
} formats[] = {
	[TCS_FORMAT_INSTRUCTIONS] = { "insn", tcsi_write_listing, JSON | SOURCE | FUNCTION },
	[TCS_FORMAT_RANGES] = { "ranges", tcsi_write_ranges, JSON | FUNCTION },
	[TCS_FORMAT_BRANCHES] = { "branches", tcsi_write_branches, JSON },
	[TCS_FORMAT_PACKETS] = { "packets", tcsi_write_packets, JSON },
	[TCS_FORMAT_SUMMARY] = { "summary", tcsi_write_summary, JSON },
	[TCS_FORMAT_CALLS] = { "calls", tcsi_write_calls, JSON | NO_INLINE | FUNCTION },
	[TCS_FORMAT_FLAT] = { "flat", tcsi_write_flat, JSON | NO_INLINE | FUNCTION | KEYS },
	[TCS_FORMAT_CALL_GRAPH] = { "call-graph", tcsi_write_call_graph,
				    JSON | NO_INLINE | FUNCTION },
	[TCS_FORMAT_LATENCY] = { "latency", tcsi_write_latency, JSON | NO_INLINE | FUNCTION },
	[TCS_FORMAT_ANNOTATE] = { "annotate", tcsi_write_annotate, JSON | FUNCTION | OBJECT },
	[TCS_FORMAT_CALLGRIND] = { "callgrind", tcsi_write_callgrind, NO_INLINE | FUNCTION },
	[TCS_FORMAT_FOLDED] = { "folded", tcsi_write_folded, NO_INLINE | FUNCTION },
	[TCS_FORMAT_TIMELINE] = { "timeline", tcsi_write_timeline,
				  NO_INLINE | FUNCTION | DURATION },
	[TCS_FORMAT_PPROF] = { "pprof", tcsi_write_pprof, NO_INLINE | FUNCTION },
	[TCS_FORMAT_AUTOFDO] = { "autofdo", tcsi_write_autofdo, OBJECT },
	[TCS_FORMAT_BOLT] = { "bolt", tcsi_write_bolt, OBJECT },
	[TCS_FORMAT_HTML] = { "html", tcsi_write_html, NO_INLINE | FUNCTION | DURATION },
	[TCS_FORMAT_BACKTRACE] = { "backtrace", tcsi_write_backtrace, JSON | NO_INLINE | AT },
};

struct consumer tcsi_request_call_graph(const struct request *request, unsigned flags,
					struct tcs_call_graph **graph)
{
	if (request->output.flags & TCS_WRITE_NO_INLINE)
		flags |= TCS_CALL_GRAPH_NO_INLINE;
	return tcsi_call_graph_consumer(request->decoder, request->output.function, flags, graph);
}

struct consumer tcsi_request_timeline(const struct request *request, size_t most_slices,
				      struct timeline *timeline)
{
	struct timeline_settings settings = {
		.function = request->output.function,
		.no_inline = request->output.flags & TCS_WRITE_NO_INLINE,
		.min_duration = request->output.min_duration,
		.most_slices = most_slices,
	};

	return tcsi_timeline_consumer(request->decoder, &settings, timeline);
}

static struct tcs_error *copy_settings(struct tcs_output *to, const struct tcs_output *from)
{
	struct tcs_error *error =
		tcsi_copy_sized(to, sizeof(*to), from, SMALLEST_OUTPUT, "tcs_output");

	if (error)
		return error;
	if ((unsigned)to->format >= COUNT_OF(formats))
		return tcsi_error(TCS_ERROR_ARGUMENT, "unknown format %d", to->format);
	return tcsi_check_flags(to->flags, JSON | SOURCE | NO_INLINE, "tcs_output");
}

static struct tcs_error *check_settings(const struct tcs_output *output)
{
	const struct format *format = &formats[output->format];
	unsigned given = output->flags | (output->function ? FUNCTION : 0) |
			 (output->object ? OBJECT : 0) | (output->key_count ? KEYS : 0) |
			 (output->min_duration ? DURATION : 0) | (output->at ? AT : 0);
	unsigned unsuited = given & ~format->settings;

	if (!unsuited)
		return NULL;
	return tcsi_error(TCS_ERROR_ARGUMENT,
			  "%s does not go with the format %s; leave it out, or change --format",
			  setting_names[__builtin_ctz(unsuited)], format->name);
}

bool tcs_output_can_merge_counts(const struct tcs_output *output)
{
	struct tcs_output copy;
	struct tcs_error *error = copy_settings(&copy, output);
	bool merges = !error && copy.format == TCS_FORMAT_FLAT && !copy.function;

	tcs_error_free(error);
	for (size_t i = 0; merges && i < copy.key_count; i++)
		merges = copy.keys[i] != TCS_KEY_CPU && copy.keys[i] != TCS_KEY_THREAD;
	return merges;
}

static void flush_output(void *out)
{
	tcsi_writer_flush(out);
}

struct tcs_error *tcs_write(struct tcs_decoder *decoder, const struct tcs_output *output,
			    FILE *stream)
{
	struct event_writer writer = { .out = { .stream = stream }, .members = JSON_MEMBERS };
	struct request request = { .decoder = decoder, .writer = &writer, .out = &writer.out };
	struct tcs_error *error = copy_settings(&request.output, output);

	if (!error)
		error = check_settings(&request.output);
	if (error)
		return error;
	writer.out.json = request.output.flags & TCS_WRITE_JSON;
	tcsi_pass_before_waiting(decoder, flush_output, &writer.out);
	error = tcsi_event_writer_close(&writer, formats[request.output.format].write(&request));
	tcsi_pass_before_waiting(decoder, NULL, NULL);
	return tcsi_first_error(tcsi_finder_check_files(tcsi_pass_capture(decoder)->finder), error);
}
