/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INPUT_SNAPSHOT_DEVICE_H
#define TCS_INPUT_SNAPSHOT_DEVICE_H

#include "input/capture.h"
#include "input/ini_file.h"

/* A core or a trace source, as one .ini file of a snapshot describes it. */
struct device {
	struct ini_file file;
	const char *name;
	const char *type;
	bool is_core;
	int cpu;
	struct placements memory;
};

/* What has been opened, so that cores which name the same dump share one image. */
struct dumps {
	struct tcs_capture *capture;
	const char *directory;
	ARRAY(struct opened_dump) opened;
	unsigned count; /* also those that share an image */
};

struct opened_dump {
	uint64_t offset, length, address;
	struct tcs_image *image;
};

/* A file that a snapshot names, with either slash and in any case. NULL when memory runs out. */
char *tcsi_snapshot_path(const char *directory, const char *name, size_t length);

/* Free the device even if this fails. */
struct tcs_error *tcsi_device_read(const char *path, struct dumps *dumps, struct device *device);
void tcsi_device_free(struct device *device);

/* False for STM, ITM and whatever else does not trace instructions. */
bool tcsi_device_protocol(const struct device *device, enum tcs_protocol *protocol);

struct tcs_error *tcsi_device_registers(const struct device *device, struct trace_config *config);

#endif
