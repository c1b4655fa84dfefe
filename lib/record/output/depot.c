// SPDX-License-Identifier: BSD-3-Clause
#include "record/output/bundle.h"

#include <errno.h>
#include <fcntl.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/output/beneath.h"
#include "record/system/binary.h"

/* Where the decoder looks in a sysroot for what is not at its own path. */
#define BY_ID_IN_SYSROOT "/usr/lib/.build-id"
#define BY_ID_IN_CACHE "/.build-id"

static void path_by_id(char path[PATH_MAX], const char *folder, const struct build_id *id)
{
	struct build_id plain = tcsi_build_id_unpadded(id);
	struct build_id_text hex = tcsi_build_id_text(&plain);

	tcsi_path_format(path, "%s/%.2s/%s", folder, hex.text, hex.text + 2);
}

/* Of the file at `root` + `inner`; unknown if there is none. */
static struct build_id id_at(const char *root, const char *inner)
{
	struct build_id id = { 0 };
	char path[PATH_MAX];
	int fd = tcsi_path_format(path, "%s%s", root, inner) ? tcsi_open_regular(path) : -1;

	if (fd >= 0 && !tcsi_elf_build_id(fd, &id))
		id.size = 0;
	tcsi_close_once(&fd);
	return id;
}

static bool is_at(const struct depot *depot, const char *root, const char *inner)
{
	struct build_id id = id_at(root, inner);

	return tcsi_build_id_equal(&id, &depot->id);
}

static bool fail(struct depot *depot, int number, const char *inner)
{
	char path[PATH_MAX];

	tcsi_path_format(path, "%s%s", depot->root, inner);
	if (!depot->error && (number == ENOTDIR || number == ELOOP))
		depot->error = tcsi_error(TCS_ERROR_IO,
					  "%s: a link or a file is in the way; remove it", path);
	else if (!depot->error)
		depot->error = tcsi_error_errno(number, path, "write");
	return false;
}

/* With its parents, as mkdir -p. */
static int make_root(const char *root)
{
	char path[PATH_MAX];

	if (!tcsi_path_format(path, "%s/", root))
		return errno;
	for (char *end = path; (end = strchr(end + 1, '/')); *end = '/') {
		*end = '\0';
		if (mkdir(path, 0777) && access(path, F_OK) && mkdir(path, 0777))
			return errno;
	}
	return access(path, W_OK | X_OK) ? errno : 0;
}

struct tcs_error *tcsi_bundle_check(const char *folder)
{
	int number = *folder ? make_root(folder) : ENOENT;
	struct stat status, top;

	if (!stat(folder, &status) && !stat("/", &top) && status.st_dev == top.st_dev &&
	    status.st_ino == top.st_ino)
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "%s: a bundle there would replace this system's programs; name a "
				  "new folder",
				  folder);
	return number ? tcsi_error_errno(number, folder, "make a bundle") : NULL;
}

void tcsi_depot_init(struct depot *depot, const char *bundle, tcs_notify_function notify,
		     void *notify_data)
{
	*depot = (struct depot){ .bundle = bundle,
				 .notify = notify,
				 .notify_data = notify_data,
				 .fd = -1,
				 .folder = -1 };
}

static bool pass_over(struct depot *depot, const char *why)
{
	tcsi_tell(depot->notify, depot->notify_data, true, "%s was not copied: %s", depot->path,
		  why);
	return false;
}

static bool is_vdso(const struct depot *depot)
{
	return strcmp(depot->path, VDSO_NAME) == 0;
}

/* The layout is perf's, so that perf finds the copy too and can add to the entry. */
static bool place_in_cache(struct depot *depot)
{
	const char *name = is_vdso(depot) ? "vdso" : "elf";
	struct build_id plain = tcsi_build_id_unpadded(&depot->id);
	char link[PATH_MAX], path[PATH_MAX];

	if (!is_vdso(depot) && is_at(depot, "", depot->path))
		return false;
	if (!tcsi_perf_cache(depot->root))
		return pass_over(depot, "HOME is not set; set it, or give --bundle");
	path_by_id(link, BY_ID_IN_CACHE, &depot->id);
	/* In the cache of an old perf, an entry is the file itself. */
	if (is_at(depot, depot->root, link) ||
	    (tcsi_path_format(path, "%s%s/%s", depot->root, link, name) && !access(path, R_OK)))
		return false;
	depot->to_cache = true;
	return tcsi_path_format(depot->inner, "%s%s/%s/%s", is_vdso(depot) ? "/" : "", depot->path,
				tcsi_build_id_text(&plain).text, name) ||
	       pass_over(depot, strerror(errno));
}

/* Sets `root` and `inner`, unless there is a copy already. */
static bool choose_place(struct depot *depot)
{
	bool known = tcsi_build_id_known(&depot->id);

	depot->to_cache = false;
	if (is_vdso(depot) && !known)
		return false;
	if (depot->bundle)
		tcsi_path_format(depot->root, "%s", depot->bundle);
	else if (known)
		return place_in_cache(depot);
	else if (depot->beside)
		tcsi_path_format(depot->root, "%s.sysroot", depot->beside);
	else
		return pass_over(depot, "it has no build ID; give --bundle");
	if (is_vdso(depot))
		path_by_id(depot->inner, BY_ID_IN_SYSROOT, &depot->id);
	else
		tcsi_path_format(depot->inner, "%s", depot->path);
	return !is_at(depot, depot->root, depot->inner);
}

static void drop(struct depot *depot)
{
	if (depot->fd >= 0)
		unlinkat(depot->folder, depot->temporary, 0);
	tcsi_close_once(&depot->fd);
	tcsi_close_once(&depot->folder);
}

bool tcsi_depot_begin(struct depot *depot, const char *path, const struct build_id *id, mode_t mode)
{
	int number;

	drop(depot);
	depot->id = *id;
	if (depot->error)
		return false;
	if (!tcsi_path_format(depot->path, "%s", path) ||
	    !(is_vdso(depot) || tcsi_path_descends(path)))
		return pass_over(depot, "its name is not a plain path from the root");
	if (!choose_place(depot))
		return false;
	number = make_root(depot->root);
	if (number)
		return fail(depot, number, "");
	depot->folder = open(depot->root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	for (unsigned i = 0; depot->folder >= 0 && depot->fd < 0; i++) {
		snprintf(depot->temporary, sizeof(depot->temporary), ".csrecord.%u", i);
		depot->fd = openat(depot->folder, depot->temporary,
				   O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, (mode & 0777) | S_IRUSR);
		if (depot->fd < 0 && errno != EEXIST)
			break;
	}
	return depot->fd >= 0 || fail(depot, errno, "");
}

void tcsi_depot_add(struct depot *depot, const void *bytes, size_t size)
{
	int number = depot->fd >= 0 ? tcsi_write_waiting(depot->fd, bytes, size) : 0;

	if (number) {
		fail(depot, number, depot->inner);
		drop(depot);
	}
}

/* Why what arrived is not the binary that was recorded, or NULL. */
static const char *flaw(const struct depot *depot)
{
	struct build_id id = { 0 };
	char magic[4];

	/* A compressed module is checked when it is decoded. */
	if (pread(depot->fd, magic, 4, 0) != 4 || memcmp(magic, "\177ELF", 4) != 0)
		return strstr(depot->path, ".ko.") ? NULL : "it is not an ELF file";
	if (!tcsi_build_id_known(&depot->id) ||
	    (tcsi_elf_build_id(depot->fd, &id) && tcsi_build_id_equal(&id, &depot->id)))
		return NULL;
	return is_vdso(depot) ? "csrecord has another one than the traced program"
			      : "it has changed since it was recorded";
}

static bool move_to(struct depot *depot, int from, const char *name, const char *inner)
{
	int to = tcsi_folder_beneath(depot->root, inner, 0777);
	bool moved = (to >= 0 && !renameat(from, name, to, base_name(inner))) ||
		     fail(depot, errno, inner);

	tcsi_close_once(&to);
	return moved;
}

/* An earlier recording may need the build that the new one replaces. */
static bool keep_older_build(struct depot *depot)
{
	struct build_id id = id_at(depot->root, depot->inner);
	char inner[PATH_MAX];
	int folder;
	bool kept;

	if (!tcsi_build_id_known(&id))
		return true;
	path_by_id(inner, BY_ID_IN_SYSROOT, &id);
	folder = tcsi_folder_beneath(depot->root, depot->inner, 0777);
	kept = folder >= 0 ? move_to(depot, folder, base_name(depot->inner), inner)
			   : fail(depot, errno, depot->inner);
	tcsi_close_once(&folder);
	return kept;
}

static bool link_in_cache(struct depot *depot)
{
	char link[PATH_MAX], target[PATH_MAX];
	int folder;
	bool linked;

	path_by_id(link, BY_ID_IN_CACHE, &depot->id);
	tcsi_path_format(target, "../..%.*s", (int)(base_name(depot->inner) - depot->inner - 1),
			 depot->inner);
	folder = tcsi_folder_beneath(depot->root, link, 0777);
	/* If there is a link, it leads to no code, or another csrecord has just made it. */
	if (folder >= 0)
		unlinkat(folder, base_name(link), 0);
	linked =
		(folder >= 0 && (!symlinkat(target, folder, base_name(link)) || errno == EEXIST)) ||
		fail(depot, errno, link);
	tcsi_close_once(&folder);
	return linked;
}

void tcsi_depot_end(struct depot *depot, const char *problem)
{
	struct stat status;

	if (depot->fd < 0)
		return;
	if (!problem)
		problem = flaw(depot);
	if (problem) {
		pass_over(depot, problem);
	} else if (fstat(depot->fd, &status)) {
		fail(depot, errno, depot->inner);
	} else if ((depot->to_cache || keep_older_build(depot)) &&
		   move_to(depot, depot->folder, depot->temporary, depot->inner)) {
		tcsi_close_once(&depot->fd);
		if (!depot->to_cache || link_in_cache(depot)) {
			depot->copied++;
			depot->without_id += !depot->bundle && !depot->to_cache;
			depot->bytes += (uint64_t)status.st_size;
		}
	}
	drop(depot);
}

struct tcs_error *tcsi_depot_close(struct depot *depot)
{
	unsigned count = depot->copied;

	drop(depot);
	if (count)
		tcsi_tell(depot->notify, depot->notify_data, false,
			  "copied %u binar%s (%llu KiB)%s%s", count, count == 1 ? "y" : "ies",
			  (unsigned long long)(depot->bytes + 1023) / 1024,
			  depot->bundle ? "; decode with --sysroot " : " from the board",
			  depot->bundle ? depot->bundle : "");
	if (depot->without_id)
		tcsi_tell(depot->notify, depot->notify_data, true,
			  "%u of them ha%s no build ID, so decode with --sysroot %s.sysroot",
			  depot->without_id, depot->without_id == 1 ? "s" : "ve", depot->beside);
	return depot->error;
}
