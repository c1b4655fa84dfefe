/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INPUT_TEXT_DUMP_H
#define TCS_INPUT_TEXT_DUMP_H

#include "input/blob.h"

/* The bytes that a hex dump shows, and its form in words. An error if the text is no such dump. */
struct tcs_error *tcsi_text_dump_read(const struct blob *text, struct blob **bytes,
				      const char **form);

/* Whether the text does not even begin as a hex dump, unlike one that is damaged further on. */
bool tcsi_text_is_no_dump(const struct blob *text);

#endif
