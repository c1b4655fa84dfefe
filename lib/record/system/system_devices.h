/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_SYSTEM_SYSTEM_DEVICES_H
#define TCS_RECORD_SYSTEM_SYSTEM_DEVICES_H

/* The part of system.h that changes what drivers do. Paths already begin with tcsi_sys_root(). */

/* Writes a sysfs attribute. */
int tcsi_sys_store(const char *path, const char *text);

/* Opens a node in /dev. The descriptor is closed on exec. */
int tcsi_sys_device_open(const char *path, int flags);

#endif
