// SPDX-License-Identifier: BSD-3-Clause
/* UNFINISHED */
#include "record/uplink.h"
#include "util/error.h"

__attribute__((weak)) struct tcs_error *tcsi_uplink_remove(struct tcs_uplink *uplink, const char *path)
{
	return tcsi_error(TCS_ERROR_UNSUPPORTED, "%p %s", (void *)uplink, path);
}

__attribute__((weak)) struct tcs_error *tcsi_uplink_write(struct tcs_uplink *uplink, const char *path, uint64_t offset, const void *bytes, size_t size)
{
	(void)offset, (void)bytes, (void)size;
	return tcsi_uplink_remove(uplink, path);
}
