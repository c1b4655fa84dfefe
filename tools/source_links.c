// SPDX-License-Identifier: BSD-3-Clause
#include "source_links.h"

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "page_folder.h"

#define SOURCE_KEY "SF:"
/* These mean something in markup or in a URL, where a colon can make a link a script. */
#define UNFIT "<>\"'&#?%:\\"
/* In a link's name, it is followed by a character's code in hex. */
#define ESCAPE '~'

/* The absolute path in a line of the tracefile. False if the line names no source. */
static bool source_in(const char *line, char path[2 * PATH_MAX])
{
	char folder[PATH_MAX] = "";

	if (strncmp(line, SOURCE_KEY, strlen(SOURCE_KEY)) != 0)
		return false;
	line += strlen(SOURCE_KEY);
	if (*line != '/' && !getcwd(folder, sizeof(folder)))
		*folder = '\0';
	snprintf(path, 2 * (size_t)PATH_MAX, "%s%s%.*s", folder, *line == '/' ? "" : "/",
		 (int)strcspn(line, "\n"), line);
	return true;
}

/* With "..", a page would be written outside the folder. */
static bool is_unfit(const char *path, const char *at)
{
	return strchr(UNFIT, *at) || (at > path && strncmp(at - 1, "/../", 4) == 0);
}

static bool has_unfit_source(FILE *tracefile)
{
	char path[2 * PATH_MAX], *line = NULL;
	bool found = false;
	size_t size = 0;

	rewind(tracefile);
	while (!found && getline(&line, &size, tracefile) > 0)
		if (source_in(line, path))
			for (const char *at = path; *at; at++)
				found |= is_unfit(path, at);
	free(line);
	return found;
}

/* Makes the link with its folders, and names it in the new tracefile. */
static bool add_link(const struct source_links *links, const char *path)
{
	char name[PATH_MAX];
	size_t used = (size_t)snprintf(name, sizeof(name), "%s", links->root);

	for (const char *at = path; *at; at++) {
		if (used + sizeof("~XX") > sizeof(name)) {
			errno = ENAMETOOLONG;
			return false;
		}
		if (*at == '/' && mkdir(name, 0700) != 0 && errno != EEXIST)
			return false;
		used += (size_t)(is_unfit(path, at) || *at == ESCAPE
					 ? sprintf(name + used, "%c%02X", ESCAPE,
						   (unsigned char)*at)
					 : sprintf(name + used, "%c", *at));
	}
	return (symlink(path, name) == 0 || errno == EEXIST) &&
	       fprintf(links->tracefile, SOURCE_KEY "%s\n", name) > 0;
}

static bool make_root(struct source_links *links)
{
	const char *folder = getenv("TMPDIR");
	char name[PATH_MAX];

	/* genhtml splits its --prefix at commas. */
	if (!folder || *folder != '/' || strchr(folder, ','))
		folder = "/tmp";
	snprintf(name, sizeof(name), "%s/cscov.XXXXXX", folder);
	links->root = mkdtemp(name) ? realpath(name, NULL) : NULL;
	return links->root != NULL;
}

enum exit_code source_links_make(struct source_links *links, FILE *tracefile)
{
	char path[2 * PATH_MAX], *line = NULL;
	enum exit_code status = EXIT_DONE;
	size_t size = 0;
	bool ok;

	*links = (struct source_links){ 0 };
	if (!has_unfit_source(tracefile))
		return EXIT_DONE;
	links->tracefile = tmpfile();
	ok = links->tracefile && make_root(links);
	rewind(tracefile);
	while (ok && getline(&line, &size, tracefile) > 0)
		ok = source_in(line, path) ? add_link(links, path)
					   : fputs(line, links->tracefile) >= 0;
	if (!ok || fflush(links->tracefile) != 0)
		status = complain(EXIT_FAILED,
				  "cannot make temporary links to the sources: %s; set TMPDIR to a "
				  "folder with room, or use --format=lcov",
				  strerror(errno));
	free(line);
	return status;
}

void source_links_remove(struct source_links *links)
{
	remove_tree(links->root);
	free(links->root);
	if (links->tracefile)
		fclose(links->tracefile);
}
