/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_CHECK_CHECK_H
#define TCS_RECORD_CHECK_CHECK_H

#include <tracecs/board.h>

#include "record/board/obstacles.h"

struct tcs_board_check {
	struct board board;
	char model[96]; /* empty if unknown */
	char release[80];
	const struct board_device *sink; /* NULL if each CPU uses its default one */
	struct obstacles obstacles;
	bool tried;
	struct tcs_error *failure; /* of the trial */
	uint64_t trace_bytes;
};

/* The sink that the checked capture would use for a CPU, or NULL. */
const struct board_device *tcsi_check_sink(const struct tcs_board_check *check,
					   const struct board_cpu *cpu);

/* Whether an obstacle is a reason why the check failed. */
bool tcsi_check_blames(const struct tcs_board_check *check, const struct obstacle *obstacle);

/* The name of one enum unit_feature, or NULL after the last. */
const char *tcsi_feature_name(unsigned bit);

void tcsi_check_write_text(const struct tcs_board_check *check, FILE *stream);
struct tcs_error *tcsi_check_write_json(const struct tcs_board_check *check, FILE *stream);

#endif
