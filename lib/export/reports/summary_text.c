// SPDX-License-Identifier: BSD-3-Clause
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/summary.h"
#include "export/formats.h"
#include "pass/pass.h"
#include "protocol/names.h"

/* In quotes if a shell would not take it as it is. */
static void put_shell_word(struct writer *out, const char *word)
{
	bool plain = true;

	for (const char *c = word; *c; c++)
		plain &= isalnum((unsigned char)*c) || strchr("-_=@+.,/:", *c);
	put(out, plain ? "" : "'");
	while (*word) {
		size_t length = strcspn(word, "'");

		tcsi_put_name_start(out, word, length);
		word += length;
		if (*word == '\'') {
			put(out, "'\\''");
			word++;
		}
	}
	put(out, plain ? "" : "'");
}

/* The options that would give the same decode with nothing left to infer. */
static void put_options(struct writer *out, const struct tcs_decoder *decoder)
{
	const char *option;

	if (out->json)
		tcsi_json_begin_array(out, "options");
	else if (tcs_decoder_inferred_at(decoder, 0))
		put(out, "\nInferred:    ");
	for (size_t i = 0; (option = tcs_decoder_inferred_at(decoder, i)); i++) {

		if (out->json) {
			tcsi_json_string(out, NULL, option);
		} else {
			put(out, " ");
			put_shell_word(out, option);
		}
	}
	if (out->json)
		tcsi_json_end_array(out);
}

static void put_account(struct writer *out, const struct tcs_decoder *decoder)
{
	struct byte_account account = tcsi_account_for_bytes(decoder);
	const struct {
		const char *key, *words;
		uint64_t bytes;
	} parts[] = {
		{ "decoded", "decoded", account.decoded },
		{ "padding", "padding", account.padding },
		{ "before_sync", "before the first sync", account.before_sync },
		{ "lost", "lost", account.lost },
		{ "stale", "stale", account.stale },
		{ "other", "of other sources", account.other },
		{ "unread", "outside the part", account.unread },
	};

	if (out->json) {
		tcsi_json_begin_object(out, "bytes");
		tcsi_json_number(out, "total", account.total);
	} else {
		tcsi_put_format(out, "\nBytes:        %" PRIu64, account.total);
	}
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		if (out->json)
			tcsi_json_number(out, parts[i].key, parts[i].bytes);
		else if (!i || parts[i].bytes)
			tcsi_put_format(out, " %c %" PRIu64 " %s", i ? '+' : '=', parts[i].bytes,
					parts[i].words);
	}
	if (out->json)
		tcsi_json_end_object(out);
}

static void put_missing_json(struct writer *out, const struct tcs_decoder *decoder)
{
	const struct tcs_missing *missing;

	tcsi_json_begin_array(out, "missing");
	for (size_t i = 0; (missing = tcs_decoder_missing_at(decoder, i)); i++) {
		tcsi_json_begin_object(out, NULL);
		tcsi_json_number(out, "entered", missing->entered);
		tcsi_json_string(out, "path", missing->path);
		if (missing->build_id)
			tcsi_json_string(out, "build_id", missing->build_id);
		tcsi_json_string(out, "sought", missing->sought);
		tcsi_json_bool(out, "anonymous", missing->anonymous);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_array(out);
}

static void put_missing_text(struct writer *out, const struct tcs_decoder *decoder)
{
	const struct tcs_missing *missing;

	for (size_t i = 0; (missing = tcs_decoder_missing_at(decoder, i)); i++) {
		if (!i)
			tcsi_put_format(out, "\n%14s  %s\n", "Times entered",
					"Not found, or unusable");
		tcsi_put_format(out, "%14" PRIu64 "  ", missing->entered);
		tcsi_put_name(out, missing->path);
		if (missing->build_id)
			tcsi_put_format(out, ", build ID %s", missing->build_id);
		tcsi_put_format(out, "\n%16s", "");
		tcsi_put_name(out, missing->sought);
		put(out, "\n");
	}
}

static void put_json(struct writer *out, const struct tcs_decoder *decoder,
		     const struct summary *summary, const struct tcs_health *health)
{
	tcsi_json_begin_object(out, NULL);
	tcsi_json_number(out, "instructions", summary->instructions);
	tcsi_json_number(out, "ranges", summary->ranges);
	tcsi_json_begin_array(out, "sources");
	for (size_t i = 0; i < summary->sources.count; i++) {
		const struct source_total *total = table_entry(&summary->sources, i);

		tcsi_json_begin_object(out, NULL);
		tcsi_json_string(out, "protocol", tcsi_protocol_name(total->source->protocol));
		tcsi_put_source(out, total->source);
		tcsi_json_number(out, "bytes", total->source->bytes);
		tcsi_json_number(out, "ranges", total->ranges);
		tcsi_json_number(out, "instructions", total->instructions);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_array(out);
	tcsi_json_begin_array(out, "images");
	for (size_t i = 0; i < summary->images.count; i++) {
		const struct image_total *total = table_entry(&summary->images, i);

		tcsi_json_begin_object(out, NULL);
		tcsi_json_number(out, "instructions", total->instructions);
		tcsi_json_string(out, "path", tcs_image_path(total->key.image));
		tcsi_json_address(out, "load_address", total->key.load_address);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_array(out);
	put_missing_json(out, decoder);
	put_account(out, decoder);
	put_options(out, decoder);
	tcsi_put_health(out, health);
	tcsi_json_end_document(out);
}

static void put_text(struct writer *out, const struct tcs_decoder *decoder,
		     const struct summary *summary, const struct tcs_health *health)
{
	tcsi_put_format(out, "Instructions: %" PRIu64 "\nRanges:       %" PRIu64 "\nDecode:       ",
			summary->instructions, summary->ranges);
	tcsi_put_health(out, health);
	put_account(out, decoder);
	put_options(out, decoder);
	tcsi_put_format(out, "\n\n%14s  %12s  %-8s  %s\n", "Instructions", "Bytes", "Protocol",
			"Source");
	for (size_t i = 0; i < summary->sources.count; i++) {
		const struct source_total *total = table_entry(&summary->sources, i);

		tcsi_put_format(out, "%14" PRIu64 "  %12" PRIu64 "  %-8s  ", total->instructions,
				total->source->bytes, tcsi_protocol_name(total->source->protocol));
		tcsi_put_source(out, total->source);
		put(out, "\n");
	}
	if (summary->images.count)
		tcsi_put_format(out, "\n%14s  %-22s  %s\n", "Instructions", "Load address",
				"Image");
	for (size_t i = 0; i < summary->images.count; i++) {
		const struct image_total *total = table_entry(&summary->images, i);

		tcsi_put_format(out, "%14" PRIu64 "  0x%-20" PRIx64 "  ", total->instructions,
				total->key.load_address);
		tcsi_put_name(out, tcs_image_path(total->key.image));
		put(out, "\n");
	}
	put_missing_text(out, decoder);
}

struct tcs_error *tcsi_write_summary(const struct request *request)
{
	struct tcs_decoder *decoder = request->decoder;
	struct writer *out = request->out;
	struct tcs_error *error = tcs_decoder_count(decoder);
	const struct tcs_health *health = tcs_decoder_health(decoder);
	struct summary summary;

	/* When nothing decodes, the sources and gaps are what the user needs to see. */
	if (error && (tcs_error_code(error) != TCS_ERROR_NOTHING_DECODED ||
		      !tcs_decoder_source_at(decoder, 0)))
		return error;
	if (!tcsi_summary_make(&summary, decoder))
		error = error ? error : tcsi_error_memory();
	else if (out->json)
		put_json(out, decoder, &summary, health);
	else
		put_text(out, decoder, &summary, health);
	tcsi_summary_clear(&summary);
	return error;
}
