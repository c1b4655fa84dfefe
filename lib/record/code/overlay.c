// SPDX-License-Identifier: BSD-3-Clause
/* No system call leads from a file on overlayfs to the one in its layer, so that is sought. */
#include "record/code/overlay.h"

#include <limits.h>
#include <mntent.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "record/board/files.h"
#include "util/files.h"

#define OVERLAYFS_MAGIC 0x794c7630
#define LONGEST_MOUNT_LINE (4 * PATH_MAX)

struct search {
	char path[PATH_MAX];
	struct stat status;
	bool saw_overlay;
	int found;
};

static bool is_on_overlay(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) == 0 && system.f_type == OVERLAYFS_MAGIC;
}

/* An overlay makes up device and inode numbers, but passes on the size and the times. */
static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_size == b->st_size && a->st_mtime == b->st_mtime &&
	       a->st_ctime == b->st_ctime && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* The path may go through a bind mount or another root, so each of its tails is tried. */
static void search_layer(struct search *search, const char *layer)
{
	for (const char *tail = search->path; search->found < 0 && (tail = strchr(tail, '/'));
	     tail++) {
		char path[PATH_MAX];
		struct stat status;

		if (!tcsi_path_format(path, "%s%s", layer, tail))
			continue;
		search->found = tcsi_open_regular(path);
		if (search->found >= 0 &&
		    (is_on_overlay(search->found) || fstat(search->found, &status) != 0 ||
		     !is_same_file(&status, &search->status)))
			tcsi_close_once(&search->found);
	}
}

/*
 * An overlay's options name its layers as they were called when it was mounted. A root file system
 * has moved since, as OpenWrt's to /rom, so read-only images are tried where they are now.
 */
static void search_mounts(struct search *search, FILE *mounts)
{
	char line[LONGEST_MOUNT_LINE];
	struct mntent mount;

	if (!mounts)
		return;
	while (search->found < 0 && getmntent_r(mounts, &mount, line, sizeof(line))) {
		if (strcmp(mount.mnt_type, "squashfs") == 0 || strcmp(mount.mnt_type, "erofs") == 0)
			search_layer(search, mount.mnt_dir);
		if (strcmp(mount.mnt_type, "overlay") != 0)
			continue;
		search->saw_overlay = true;
		for (const char *word; (word = strsep(&mount.mnt_opts, ",:="));)
			if (*word == '/')
				search_layer(search, word);
	}
	fclose(mounts);
}

bool tcsi_overlay_look_beneath(int fd, int pid, int *beneath)
{
	struct search search = { .found = -1 };
	char link[32];

	*beneath = -1;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (!is_on_overlay(fd) || fstat(fd, &search.status) != 0 ||
	    readlink(link, search.path, sizeof(search.path) - 1) < 0)
		return false;
	search_mounts(&search, tcsi_board_stream("/proc/self/mounts"));
	if (pid)
		search_mounts(&search, tcsi_board_stream("/proc/%d/mounts", pid));
	*beneath = search.found;
	return search.saw_overlay || search.found >= 0;
}
