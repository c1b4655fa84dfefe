// SPDX-License-Identifier: BSD-3-Clause
#include <tracecs/board.h>

#include "record_modes.h"

enum exit_code record_board(const struct record_options *options)
{
	struct tcs_board_check *check;
	enum exit_code status = report(tcs_board_check_new(&options->settings, &check));

	if (!status)
		status = report(
			tcs_board_check_write(check, options->json ? TCS_WRITE_JSON : 0, stdout));
	if (!status && !tcs_board_check_passed(check))
		status = EXIT_FAILED;
	tcs_board_check_free(check);
	return status;
}
