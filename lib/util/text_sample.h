/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_TEXT_SAMPLE_H
#define TCS_UTIL_TEXT_SAMPLE_H

/* Tells text from binary data, and from binary data that some program took for text. */

#include <stdbool.h>

#include "util/byte_source.h"

/* Text from a web page or a mail has these. */
#define NO_BREAK_SPACE "\xc2\xa0"
#define TEXT_SAMPLE_SIZE 4096

/* The start of a file, decoded as text. */
struct text_sample {
	char text[TEXT_SAMPLE_SIZE + 1];
	size_t size;
	bool is_text;
};

/* It is an error if the source is a binary file that was converted as if it were text. */
struct tcs_error *tcsi_text_sample(const struct byte_source *source, struct text_sample *sample);

/* Only that error. */
struct tcs_error *tcsi_refuse_mangled(const struct byte_source *source);

#endif
