/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_SYSFS_HARDWARE_H
#define TCS_RECORD_SYSFS_HARDWARE_H

#include "record/code/filter.h"
#include "record/sysfs/saved.h"

/* Trace units and one sink, driven through sysfs. Set the first group and zero the rest. */
struct sysfs_hardware {
	const struct board *board;
	const struct board_request *request;
	const struct board_device *sink;
	bool user;
	uint64_t buffer_size; /* of an ETR; 0 leaves it as it is */
	bool survive_panic; /* an ETR is to use its reserved memory */
	const struct address_range *ranges; /* as many as the request has filters */

	struct saved_settings saved;
	size_t enabled; /* those of the board's first CPUs that are in the request are tracing */
};

/* Whatever these two return, call tcsi_sysfs_stop(), then tcsi_sysfs_restore(). */
struct tcs_error *tcsi_sysfs_program(struct sysfs_hardware *hardware);
struct tcs_error *tcsi_sysfs_start(struct sysfs_hardware *hardware);

struct tcs_error *tcsi_sysfs_stop(struct sysfs_hardware *hardware);

#endif
