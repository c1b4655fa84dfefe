/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INFER_OLDER_SETUPS_H
#define TCS_INFER_OLDER_SETUPS_H

/* Which of ETMv3 and PTM a raw dump's source is, and how its unit was set up, from its packets. */

#include "image/attributes.h"
#include "trace/source_list.h"

/* Whether the user has left it to the trace to tell ETMv4 from the older protocols. */
bool tcsi_protocol_is_open(const struct tcs_capture *capture);

/*
 * Gives the source the registers under which its packets make most sense, and adds a doubt for each
 * set that does nearly as well. `found` is false, and nothing changes, if none fits.
 */
struct tcs_error *tcsi_older_setup_find(struct source_list *source_list, struct source *source,
					const struct tcs_capture *capture, enum built_for built,
					bool *found);

/* How many of the index's windows hold a source's sample. */
struct tcs_error *tcsi_older_sample_windows(const struct source *source, size_t *windows);

#endif
