/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_JSON_H
#define TCS_UTIL_JSON_H

/*
 * All JSON is written through these, which supply the punctuation. The writer must have `json` set.
 * `key` names a member of an object, and is NULL for an element of an array or for the document.
 */

#include "util/writer.h"

void tcsi_json_begin_object(struct writer *out, const char *key);
void tcsi_json_end_object(struct writer *out);
void tcsi_json_begin_array(struct writer *out, const char *key);
void tcsi_json_end_array(struct writer *out);

/* The next value, or the end of an array, starts a line: long documents stay easy to search. */
static inline void json_break_line(struct writer *out)
{
	out->line_break = true;
}

/* Ends the outermost object, and its line. */
void tcsi_json_end_document(struct writer *out);

/* NULL gives null. */
void tcsi_json_string(struct writer *out, const char *key, const char *value);
void tcsi_json_number(struct writer *out, const char *key, uint64_t value);
void tcsi_json_bool(struct writer *out, const char *key, bool value);

/* A string in hexadecimal, since many readers would round a number of 64 bits. */
void tcsi_json_address(struct writer *out, const char *key, uint64_t value);

/* Leaves the member out if the value is negative, which means unknown. */
void tcsi_json_known(struct writer *out, const char *key, int64_t value);

/* For a number that the caller formats and writes next. */
void tcsi_json_begin_value(struct writer *out, const char *key);

/* For a string that the caller writes in between, with tcsi_put_name() for any text of a user's. */
void tcsi_json_begin_string(struct writer *out, const char *key);
void tcsi_json_end_string(struct writer *out);

/* A writer that collects members, which put_bytes() can then add to any object that has one. */
#define JSON_MEMBERS ((struct writer){ .json = true, .has_value = true })

#endif
