// SPDX-License-Identifier: BSD-3-Clause
/* Loads, calls and unloads each library on the command line, and prints where it was. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		void *symbol = library ? dlsym(library, "plugin_run") : NULL;

		if (!symbol) {
			fprintf(stderr, "%s\n", dlerror());
			return 1;
		}
		printf("%p %u\n", symbol, ((unsigned (*)(unsigned))symbol)(97));
		dlclose(library);
	}
	return 0;
}
