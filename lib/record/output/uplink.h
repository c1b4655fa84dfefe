/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_OUTPUT_UPLINK_H
#define TCS_RECORD_OUTPUT_UPLINK_H

#include <stddef.h>
#include <stdint.h>

#include <tracecs/error.h>

struct tcs_uplink;

/*
 * Writes to a file on the workstation, which makes it and its folders when it is first named.
 * `path` is the output's name, with or without ".NUMBER", then any "/NAME"s. For "-", the offset
 * is ignored.
 */
struct tcs_error *tcsi_uplink_write(struct tcs_uplink *uplink, const char *path, uint64_t offset,
				    const void *bytes, size_t size);

/* Removes one that was written before, and puts back what it replaced. */
struct tcs_error *tcsi_uplink_remove(struct tcs_uplink *uplink, const char *path);

/*
 * Waits until ssh has taken all that was written. A capture of whole CPUs would otherwise be full
 * of the sending of its own beginning, such as the kernel's code. Does nothing with NULL.
 */
struct tcs_error *tcsi_uplink_drain(struct tcs_uplink *uplink);

/* As tcsi_output_last_number(), for the output on the workstation. */
unsigned tcsi_uplink_last_number(const struct tcs_uplink *uplink);

#endif
