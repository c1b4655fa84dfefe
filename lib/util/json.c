// SPDX-License-Identifier: BSD-3-Clause
#include "util/json.h"

static void put_line_break(struct writer *out)
{
	if (out->line_break)
		put(out, "\n");
	out->line_break = false;
}

void tcsi_json_begin_value(struct writer *out, const char *key)
{
	if (out->has_value)
		put(out, ",");
	out->has_value = true;
	put_line_break(out);
	if (!key)
		return;
	put(out, "\"");
	put(out, key);
	put(out, "\":");
}

static void begin_container(struct writer *out, const char *key, const char *bracket)
{
	tcsi_json_begin_value(out, key);
	put_bytes(out, bracket, 1);
	out->has_value = false;
}

static void end_container(struct writer *out, const char *bracket)
{
	put_line_break(out);
	put_bytes(out, bracket, 1);
	out->has_value = true;
}

void tcsi_json_begin_object(struct writer *out, const char *key)
{
	begin_container(out, key, "{");
}

void tcsi_json_end_object(struct writer *out)
{
	end_container(out, "}");
}

void tcsi_json_begin_array(struct writer *out, const char *key)
{
	begin_container(out, key, "[");
}

void tcsi_json_end_array(struct writer *out)
{
	end_container(out, "]");
}

void tcsi_json_end_document(struct writer *out)
{
	put(out, "}\n");
	out->has_value = false;
}

void tcsi_json_begin_string(struct writer *out, const char *key)
{
	tcsi_json_begin_value(out, key);
	put(out, "\"");
}

void tcsi_json_end_string(struct writer *out)
{
	put(out, "\"");
}

void tcsi_json_string(struct writer *out, const char *key, const char *value)
{
	if (!value) {
		tcsi_json_begin_value(out, key);
		put(out, "null");
		return;
	}
	tcsi_json_begin_string(out, key);
	tcsi_put_name(out, value);
	tcsi_json_end_string(out);
}

void tcsi_json_number(struct writer *out, const char *key, uint64_t value)
{
	tcsi_json_begin_value(out, key);
	tcsi_put_decimal(out, value);
}

void tcsi_json_bool(struct writer *out, const char *key, bool value)
{
	tcsi_json_begin_value(out, key);
	put(out, value ? "true" : "false");
}

void tcsi_json_address(struct writer *out, const char *key, uint64_t value)
{
	tcsi_json_begin_string(out, key);
	tcsi_put_hex(out, value);
	tcsi_json_end_string(out);
}

void tcsi_json_known(struct writer *out, const char *key, int64_t value)
{
	if (value >= 0)
		tcsi_json_number(out, key, (uint64_t)value);
}
