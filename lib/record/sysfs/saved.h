/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_SYSFS_SAVED_H
#define TCS_RECORD_SYSFS_SAVED_H

#include "record/board/board.h"

struct saved_setting {
	const struct board_device *device;
	const char *name;
	char value[56];
	bool always; /* what the attribute shows does not tell whether it needs writing */
};

/* The writes, in order, that put devices back as they were. All zeros is an empty list. */
struct saved_settings {
	ARRAY(struct saved_setting) list;
};

/* Writes an attribute, or says why that failed. */
struct tcs_error *tcsi_sysfs_set(const struct board_device *device, const char *name,
				 const char *value);

/* Writes an attribute after saving its value. */
struct tcs_error *tcsi_sysfs_change(struct saved_settings *saved, const struct board_device *device,
				    const char *name, const char *value);

/* Adds a write to the list. */
struct tcs_error *tcsi_sysfs_undo_with(struct saved_settings *saved,
				       const struct board_device *device, const char *name,
				       const char *value);

/*
 * Saves the settings of a trace unit that need no index. With `reset`, it saves the comparators,
 * counters and the like as well, and resets the unit.
 */
struct tcs_error *tcsi_sysfs_save_unit(struct saved_settings *saved,
				       const struct board_device *unit, bool reset);

enum comparator_use {
	COMPARATOR_UNUSED,
	COMPARATOR_INCLUDES,
	COMPARATOR_EXCLUDES,
	COMPARATOR_STOPS,
	COMPARATOR_OTHER, /* or the kernel does not show it */
};

/* Of the address comparator that addr_idx selects. */
enum comparator_use tcsi_sysfs_comparator_use(const struct board_device *unit);

/* Tries every write and empties the list. Returns the first failure. */
struct tcs_error *tcsi_sysfs_restore(struct saved_settings *saved);

#endif
