// SPDX-License-Identifier: BSD-3-Clause
#include "input/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "input/perf_magic.h"
#include "input/saved.h"
#include "util/files.h"
#include "util/temporary.h"
#include "util/text.h"
#include "util/unpack.h"

/* Padding and tight loops compress without bound, so small files get a fixed allowance. */
#define LEAST_LIMIT (UINT64_C(1) << 30)
#define LARGEST_RATIO 100
#define DEEPEST_PATH 32

struct extraction {
	const char *name; /* the archive's */
	char *folder; /* made when the first file comes */
	struct strings files;
	uint64_t size;
	int fd; /* of the file being written */
};

uint64_t tcsi_unpacked_limit(uint64_t size)
{
	return MAX(LEAST_LIMIT, MIN(size, UINT64_MAX / LARGEST_RATIO) * LARGEST_RATIO);
}

struct decompression {
	const char *name;
	struct blob *contents; /* made when the first bytes come */
};

static struct tcs_error *append_contents(void *context, const void *bytes, size_t size)
{
	struct decompression *job = context;
	struct tcs_error *error =
		job->contents ? NULL : tcsi_blob_temporary(job->name, &job->contents);

	return error ? error : tcsi_blob_append(job->contents, bytes, size);
}

struct tcs_error *tcsi_blob_decompress(const struct blob *blob, uint64_t limit,
				       struct blob **contents)
{
	struct byte_source source = tcsi_blob_source(blob);
	struct decompression job = { blob->name, NULL };
	struct unpack_output output = { NULL, append_contents, &job, limit };
	bool packed;
	struct tcs_error *error = tcsi_unpack(&source, PACKING_COMPRESSED, &output, &packed);

	if (!error && packed && !job.contents)
		error = tcsi_blob_temporary(blob->name, &job.contents);
	if (error)
		tcsi_blob_free(job.contents);
	*contents = error ? NULL : job.contents;
	return error;
}

static struct tcs_error *make_folder(struct extraction *job)
{
	struct tcs_error *error;
	char path[PATH_MAX];

	if (!tcsi_path_format(path, "%s/tracecs-XXXXXX", tcsi_temporary_directory()) ||
	    !mkdtemp(path))
		return tcsi_temporary_error(job->name);
	job->folder = realpath(path, NULL);
	if (job->folder)
		return NULL;
	error = tcsi_temporary_error(job->name);
	rmdir(path);
	return error;
}

static struct tcs_error *bad_member(const struct extraction *job, const char *member,
				    const char *why)
{
	return tcsi_error(TCS_ERROR_FORMAT,
			  "%s: cannot unpack its member %.200s: %s; unpack the archive first",
			  job->name, member, why);
}

/*
 * Where a member goes, with the folders above it made. That is always inside the private folder:
 * ".." and a leading "/" are dropped, and no symbolic link is ever made there.
 */
static struct tcs_error *place_member(const struct extraction *job, const char *member,
				      char path[PATH_MAX])
{
	size_t length = (size_t)snprintf(path, PATH_MAX, "%s", job->folder);
	const char *next = member;
	unsigned depth = 0;

	while (*(next += strspn(next, "/\\"))) {
		size_t part = strcspn(next, "/\\");

		if (part > 2 || strncmp(next, "..", part) != 0) {
			if (++depth > DEEPEST_PATH || length + part + 2 > PATH_MAX)
				return bad_member(job, member, "its path is too deep");
			if (depth > 1 && mkdir(path, 0700) && errno != EEXIST)
				return bad_member(job, member, strerror(errno));
			length += (size_t)sprintf(path + length, "/%.*s", (int)part, next);
		}
		next += part;
	}
	return depth ? NULL : bad_member(job, member, "it has no name");
}

static bool is_description(const char *path)
{
	return strcasecmp(base_name(path), "snapshot.ini") == 0;
}

static struct tcs_error *begin_member(void *context, const char *member, const char *same_as)
{
	struct extraction *job = context;
	struct tcs_error *error = job->folder ? NULL : make_folder(job);
	char path[PATH_MAX], other[PATH_MAX];
	bool replaces;

	tcsi_close_once(&job->fd);
	if (!error)
		error = place_member(job, member, path);
	if (!error && same_as)
		error = place_member(job, same_as, other);
	if (error || (same_as && !strcmp(path, other)))
		return error;
	/* Of two members with one name the later counts, as with tar. */
	replaces = unlink(path) == 0;
	if (!same_as)
		job->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (same_as ? link(other, path) != 0 : job->fd < 0)
		return bad_member(job, member, strerror(errno));
	/* A file with two names counts once, but snapshots may share their description. */
	if (same_as && !is_description(path))
		return NULL;
	return replaces || tcsi_strings_add(&job->files, path) ? NULL : tcsi_error_memory();
}

static struct tcs_error *write_member(void *context, const void *bytes, size_t size)
{
	struct extraction *job = context;

	job->size += size;
	errno = tcsi_write_waiting(job->fd, bytes, size);
	return errno ? tcsi_temporary_error(job->name) : NULL;
}

/* Whether a file says what it is. If it stands for its folder, the path is cut to that. */
static struct tcs_error *is_described(char *path, bool *described)
{
	char *slash = strrchr(path, '/');
	struct tcs_error *error;
	struct blob *blob;

	*described = is_description(path);
	if (*described) {
		*slash = '\0';
		return NULL;
	}
	error = tcsi_blob_open(path, &blob);
	if (error)
		return error;
	*described = tcsi_perf_has_magic(blob) ||
		     (blob->size >= SAVED_MAGIC_SIZE && tcsi_saved_has_magic(blob));
	if (!strcmp(slash, "/data") && tcsi_perf_has_magic(blob))
		*slash = '\0';
	tcsi_blob_free(blob);
	return NULL;
}

static bool lies_in_any(const char *path, const struct strings *folders)
{
	for (size_t i = 0; i < folders->count; i++)
		if (starts_with(path, folders->items[i]) && path[strlen(folders->items[i])] == '/')
			return true;
	return false;
}

/*
 * A file that does not say what it is may be a dump, unless it belongs to a snapshot or a
 * recording, or is hidden, as macOS's ._trace.bin and perf's .debug are.
 */
static struct tcs_error *list_inputs(struct extraction *job, struct strings *inputs)
{
	struct strings folders = { 0 }, others = { 0 };
	struct tcs_error *error = NULL;

	for (size_t i = 0; !error && i < job->files.count; i++) {
		char *path = job->files.items[i];
		size_t length = strlen(path);
		bool described = false;

		if (*base_name(path) != '.')
			error = is_described(path, &described);
		if (error || (!described && strstr(path + strlen(job->folder), "/.")))
			continue;
		if (!tcsi_strings_add(described ? inputs : &others, path) ||
		    (strlen(path) < length && !tcsi_strings_add(&folders, path)))
			error = tcsi_error_memory();
	}
	for (size_t i = 0; !error && i < others.count; i++)
		if (!lies_in_any(others.items[i], &folders) &&
		    !tcsi_strings_add(inputs, others.items[i]))
			error = tcsi_error_memory();
	tcsi_strings_clear(&folders);
	tcsi_strings_clear(&others);
	return error;
}

struct tcs_error *tcsi_archive_extract(const struct blob *blob, uint64_t limit,
				       struct extracted *result, bool *is_archive)
{
	struct byte_source source = tcsi_blob_source(blob);
	struct extraction job = { .name = blob->name, .fd = -1 };
	struct unpack_output output = { begin_member, write_member, &job, limit };
	bool packed;
	struct tcs_error *error = tcsi_unpack(&source, PACKING_ARCHIVE, &output, &packed);

	tcsi_close_once(&job.fd);
	*result = (struct extracted){ .folder = job.folder, .size = job.size };
	*is_archive = packed;
	if (!error)
		error = list_inputs(&job, &result->inputs);
	tcsi_strings_clear(&job.files);
	if (error)
		tcsi_extracted_remove(result);
	return error;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	(void)place;
	remove(path);
	return 0;
}

void tcsi_extracted_remove(struct extracted *extracted)
{
	if (extracted->folder)
		nftw(extracted->folder, remove_entry, DEEPEST_PATH, FTW_DEPTH | FTW_PHYS);
	free(extracted->folder);
	tcsi_strings_clear(&extracted->inputs);
	*extracted = (struct extracted){ 0 };
}
