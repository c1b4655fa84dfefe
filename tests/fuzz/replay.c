// SPDX-License-Identifier: BSD-3-Clause
/* Stands in for libFuzzer: gives a target each file named, once. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fuzz.h"

/* An input that once made a target spin must fail, not hang. */
#define SECONDS_EACH 60

static void replay(const char *path)
{
	FILE *file = fopen(path, "re");
	struct stat status;
	uint8_t *data;
	size_t size;

	fprintf(stderr, "%s\n", path);
	REQUIRE(file && fstat(fileno(file), &status) == 0);
	size = (size_t)status.st_size;
	data = malloc(size);
	REQUIRE(data && fread(data, 1, size, file) == size);
	fclose(file);
	alarm(SECONDS_EACH);
	REQUIRE(LLVMFuzzerTestOneInput(data, size) == 0);
	free(data);
}

int main(int argc, char **argv)
{
	REQUIRE(argc > 1);
	for (int i = 1; i < argc; i++)
		replay(argv[i]);
	return 0;
}
