// SPDX-License-Identifier: BSD-3-Clause
/* UNFINISHED */
#include "record_modes.h"

enum exit_code record_board(const struct record_options *options)
{
	(void)options;
	return complain(EXIT_FAILED, "unfinished");
}
