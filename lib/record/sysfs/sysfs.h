/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_SYSFS_SYSFS_H
#define TCS_RECORD_SYSFS_SYSFS_H

#include "record/core/recorder.h"

/* The recorder's modes that write a snapshot directory. */

/* What in the settings does not go with TCS_RECORD_SYSFS or TCS_RECORD_CRASH_DUMP, or NULL. */
const char *tcsi_sysfs_conflict(const struct tcs_record_settings *settings);

/* This leaves ending the command to its caller. */
struct tcs_error *tcsi_sysfs_run(struct tcs_recorder *recorder);

struct tcs_error *tcsi_crash_dump_run(struct tcs_recorder *recorder);

#endif
