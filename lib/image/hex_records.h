/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_HEX_RECORDS_H
#define TCS_IMAGE_HEX_RECORDS_H

/* Intel HEX and Motorola S-records: text in which each line gives some bytes and their address. */

#include "image/image.h"
#include "util/text_sample.h"

bool tcsi_has_hex_records(const struct text_sample *sample);

/* Replaces the text in image->raw with the bytes that it gives, and makes at least one segment. */
struct tcs_error *tcsi_hex_records_read(struct tcs_image *image);

#endif
