/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_SNAPSHOT_H
#define SIM_SNAPSHOT_H

#include "stream.h"
#include "unit.h"

/* Writes an Arm snapshot directory: the buffers of options->cpus streams, and the program. */
void snapshot_write(struct stream *streams, const struct unit *unit, const struct program *program,
		    const struct options *options);

#endif
