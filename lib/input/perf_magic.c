// SPDX-License-Identifier: BSD-3-Clause
#include "input/perf_magic.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool tcsi_perf_has_magic(const struct blob *blob)
{
	char magic[PERF_MAGIC_SIZE];
	struct tcs_error *error = tcsi_blob_read(blob, 0, magic, PERF_MAGIC_SIZE);
	bool found = !error && (memcmp(magic, "PERFILE2", PERF_MAGIC_SIZE) == 0 ||
				memcmp(magic, "2ELIFREP", PERF_MAGIC_SIZE) == 0);

	tcs_error_free(error);
	return found;
}

bool tcsi_perf_is_directory(const char *path)
{
	struct blob *blob = NULL;
	struct stat status;
	bool found;
	char *data;

	if (asprintf(&data, "%s/data", path) < 0)
		return false;
	found = stat(data, &status) == 0 && S_ISREG(status.st_mode);
	if (found)
		tcs_error_free(tcsi_blob_open(data, &blob));
	/* If it cannot be opened, the attempt to read it will say why. */
	if (blob)
		found = tcsi_perf_has_magic(blob);
	tcsi_blob_free(blob);
	free(data);
	return found;
}
