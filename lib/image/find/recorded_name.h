/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_FIND_RECORDED_NAME_H
#define TCS_IMAGE_FIND_RECORDED_NAME_H

#include "image/find/finder.h"
#include "util/files.h"

#define DELETED_MARK " (deleted)"

/* What a mapping's name says besides a path. */
struct recorded_name {
	char path[PATH_MAX]; /* without the marks of these */
	bool deleted;
	bool in_memory; /* a memfd, which has a name but never had a path */
};

/* The mapping as a search takes it. Its path is in `name`. A memfd is sought as a file is. */
struct wanted_code tcsi_read_recorded_name(const struct wanted_code *wanted,
					   struct recorded_name *name);

#endif
