// SPDX-License-Identifier: BSD-3-Clause
#include "image/find/debuginfod.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

typedef void *begin_function(void);
typedef void end_function(void *client);
typedef int find_function(void *client, const unsigned char *id, int size, char **path);

struct debuginfod {
	void *library;
	void *client;
	end_function *end;
	find_function *find_executable;
	find_function *find_debuginfo;
};

bool tcsi_debuginfod_wanted(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	return urls && *urls;
}

struct debuginfod *tcsi_debuginfod_new(void)
{
	struct debuginfod *made = calloc(1, sizeof(*made));
	begin_function *begin;

	if (!made)
		return NULL;
	/* It starts libcurl, which cannot safely be unloaded. */
	made->library = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_NODELETE);
	if (made->library) {
		begin = (begin_function *)dlsym(made->library, "debuginfod_begin");
		made->end = (end_function *)dlsym(made->library, "debuginfod_end");
		made->find_executable =
			(find_function *)dlsym(made->library, "debuginfod_find_executable");
		made->find_debuginfo =
			(find_function *)dlsym(made->library, "debuginfod_find_debuginfo");
		if (begin && made->end && made->find_executable && made->find_debuginfo)
			made->client = begin();
	}
	if (made->client)
		return made;
	tcsi_debuginfod_free(made);
	return NULL;
}

void tcsi_debuginfod_free(struct debuginfod *debuginfod)
{
	if (!debuginfod)
		return;
	if (debuginfod->client)
		debuginfod->end(debuginfod->client);
	if (debuginfod->library)
		dlclose(debuginfod->library);
	free(debuginfod);
}

char *tcsi_debuginfod_fetch(struct debuginfod *debuginfod, const struct build_id *id, bool debug)
{
	find_function *find = debug ? debuginfod->find_debuginfo : debuginfod->find_executable;
	char *path = NULL;
	int descriptor = find(debuginfod->client, id->bytes, id->size, &path);

	if (descriptor < 0)
		return NULL;
	close(descriptor);
	return path;
}
