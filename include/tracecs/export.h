/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TRACECS_EXPORT_H
#define TRACECS_EXPORT_H

#include <stdio.h>

#include <tracecs/decoder.h>
#include <tracecs/error.h>
#include <tracecs/profile.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The output of the tools. These write to the stream given, flush it and report its errors. */

enum tcs_format {
	TCS_FORMAT_INSTRUCTIONS = 0,
	TCS_FORMAT_RANGES = 1,
	TCS_FORMAT_BRANCHES = 2,
	TCS_FORMAT_PACKETS = 3,
	TCS_FORMAT_SUMMARY = 4,
};

enum tcs_write_flag {
	TCS_WRITE_JSON = 1 << 0,
	TCS_WRITE_SOURCE = 1 << 1, /* source lines, with TCS_FORMAT_INSTRUCTIONS only */
};

/* Makes the decoder's pass. */
struct tcs_error *tcs_write_trace(struct tcs_decoder *decoder, enum tcs_format format,
				  unsigned flags, FILE *stream);

struct tcs_error *tcs_write_profile(const struct tcs_profile *profile, unsigned flags,
				    FILE *stream);

#ifdef __cplusplus
}
#endif

#endif
