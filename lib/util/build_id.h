/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_BUILD_ID_H
#define TCS_UTIL_BUILD_ID_H

#include <stdbool.h>
#include <stdint.h>

#define BUILD_ID_LONGEST 20

struct build_id {
	uint8_t bytes[BUILD_ID_LONGEST];
	uint8_t size; /* 0 if unknown */
};

struct build_id_text {
	char text[2 * BUILD_ID_LONGEST + 1];
};

/* False also for one that is all zeros. */
bool tcsi_build_id_known(const struct build_id *id);

/* Whether both are known and the same, but for zeros that a recorder padded one with. */
bool tcsi_build_id_equal(const struct build_id *a, const struct build_id *b);

/* Without the zeros that make an ID of 8 or 16 bytes into one of 20. */
struct build_id tcsi_build_id_unpadded(const struct build_id *id);

/* Lower-case hexadecimal, or "none". */
struct build_id_text tcsi_build_id_text(const struct build_id *id);

#endif
