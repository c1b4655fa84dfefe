// SPDX-License-Identifier: BSD-3-Clause
/* UNFINISHED */
#include <stddef.h>
#include <tracecs/record.h>

#include "util/error.h"

struct tcs_error *tcs_recorder_new(const struct tcs_record_settings *settings,
				   struct tcs_recorder **recorder)
{
	(void)settings;
	*recorder = NULL;
	return tcsi_error(TCS_ERROR_UNSUPPORTED, "unfinished");
}

void tcs_recorder_free(struct tcs_recorder *recorder)
{
	(void)recorder;
}

struct tcs_error *tcs_recorder_run(struct tcs_recorder *recorder)
{
	(void)recorder;
	return NULL;
}

void tcs_recorder_request(struct tcs_recorder *recorder, enum tcs_record_request request)
{
	(void)recorder;
	(void)request;
}

const struct tcs_record_result *tcs_recorder_result(const struct tcs_recorder *recorder)
{
	(void)recorder;
	return NULL;
}
