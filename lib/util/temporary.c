// SPDX-License-Identifier: BSD-3-Clause
#include "util/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/files.h"

const char *tcsi_temporary_directory(void)
{
	const char *directory = getenv("TMPDIR");

	return directory && *directory ? directory : "/tmp";
}

struct tcs_error *tcsi_temporary_error(const char *name)
{
	return tcsi_error(TCS_ERROR_IO,
			  "%s: cannot copy it to a temporary file in %s: %s; set TMPDIR to a "
			  "folder with room",
			  name, tcsi_temporary_directory(), strerror(errno));
}

int tcsi_temporary_file(void)
{
	char path[PATH_MAX];
	int fd = tcsi_path_format(path, "%s/tracecs-XXXXXX", tcsi_temporary_directory())
			 ? mkostemp(path, O_CLOEXEC)
			 : -1;

	if (fd >= 0)
		unlink(path);
	return fd;
}
