// SPDX-License-Identifier: BSD-3-Clause
#include "export/formats.h"

struct tcs_error *tcsi_write_html(const struct request *request)
{
	(void)request;
	return tcsi_error(TCS_ERROR_UNSUPPORTED, "UNFINISHED");
}
