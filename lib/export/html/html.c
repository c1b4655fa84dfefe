// SPDX-License-Identifier: BSD-3-Clause
/* One page: its markup, then the result of each pass as JSON, then the script that shows them. */
#include "export/html/html.h"

#include "pass/pass.h"

static const struct {
	const char *id;
	struct tcs_error *(*write)(const struct request *request);
} parts[] = {
	{ "summary", tcsi_write_summary },
	{ "timeline", tcsi_write_page_timeline },
	{ "graph", tcsi_write_page_graph },
};

void tcsi_put_page_name(struct writer *out, const char *name, enum tcs_frame_kind kind,
			const struct tcs_image *image)
{
	put(out, "\"kind\":");
	tcsi_put_decimal(out, kind);
	tcsi_put_string_member(out, "name", name);
	if (image)
		tcsi_put_string_member(out, "object", tcs_image_name(image));
}

void tcsi_put_page_row(struct writer *out, bool first, const uint64_t *numbers, size_t count)
{
	put(out, first ? "\n[" : ",\n[");
	for (size_t i = 0; i < count; i++) {
		tcsi_put_decimal(out, numbers[i]);
		put(out, i + 1 < count ? "," : "]");
	}
}

/* Only "<" can end a script element or change how it is read, and JSON has it only in strings. */
static void put_data(struct writer *out, const char *id, const struct writer *json)
{
	const char *text = json->text.items, *end = text + json->text.count;

	tcsi_put_format(out, "<script type=\"application/json\" id=\"%s-data\">\n", id);
	for (const char *angle; (angle = memchr(text, '<', (size_t)(end - text)));
	     text = angle + 1) {
		put_bytes(out, text, (size_t)(angle - text));
		put(out, "\\u003c");
	}
	put_bytes(out, text, (size_t)(end - text));
	put(out, "</script>\n");
}

struct tcs_error *tcsi_write_html(const struct request *request)
{
	struct writer data[COUNT_OF(parts)] = { 0 };
	/* The passes after the first need a reset, which would free the caller's results. */
	struct tcs_error *error = tcsi_refuse_if_begun(request->decoder);
	struct writer *out = request->out;

	for (size_t i = 0; i < COUNT_OF(parts) && !error; i++) {
		struct request pass = *request;

		if (i)
			tcs_decoder_reset(request->decoder);
		pass.out = &data[i];
		pass.out->json = true;
		error = parts[i].write(&pass);
		if (!error && pass.out->failure)
			error = tcsi_error_memory();
	}
	if (!error) {
		put(out, (const char *)tcsi_page_markup);
		for (size_t i = 0; i < COUNT_OF(parts); i++)
			put_data(out, parts[i].id, &data[i]);
		put(out, "<script>\n");
		put(out, (const char *)tcsi_page_script);
		put(out, "</script>\n");
	}
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		error = tcsi_writer_close(&data[i], error);
	return error;
}
