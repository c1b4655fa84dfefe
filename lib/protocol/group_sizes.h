/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PROTOCOL_GROUP_SIZES_H
#define TCS_PROTOCOL_GROUP_SIZES_H

/*
 * A packet cannot be read until the size of the one before it is known, and that wait would limit
 * the inner loop. So the size of a group and its address is worked out for every byte, as if one
 * began there, with vectors.
 */

#include <stddef.h>
#include <stdint.h>

#define MOST_MEASURED 2048
/* It reads and writes up to this far beyond `count`. A size depends on the 8 bytes after its own.
 */
#define MEASURE_SLACK 64

/* `count` is at most MOST_MEASURED. */
void tcsi_measure_groups(const uint8_t *bytes, size_t count, uint8_t *sizes);

/* As from atom_packets(). */
static inline size_t measured_atom_packets(size_t size)
{
	return size >> 5;
}

/* Those and the next packet. It means nothing unless that is a plain address. */
static inline size_t measured_bytes(size_t size)
{
	return size & 31;
}

#endif
