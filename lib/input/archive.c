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

#include "input/perf/perf.h"
#include "input/saved.h"
#include "util/files.h"
#include "util/temporary.h"
#include "util/text_sample.h"
#include "util/unpack.h"

/* Padding and tight loops compress without bound, so small files get a fixed allowance. */
#define LEAST_LIMIT (UINT64_C(1) << 30)
#define LARGEST_RATIO 100
#define DEEPEST_PATH 32

struct extraction {
	const char *name; /* the archive's */
	char *folder; /* made when the first file comes */
	struct strings files;
	int fd; /* of the file being written */
};

/* How surely a file is the input. Those of the highest rank in an archive are its inputs. */
enum rank {
	RANK_NONE,
	RANK_TEXT,
	RANK_BINARY,
	RANK_DESCRIBED, /* a snapshot, a recording or saved counts */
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
	return replaces || tcsi_strings_add(&job->files, path) ? NULL : tcsi_error_memory();
}

static struct tcs_error *write_member(void *context, const void *bytes, size_t size)
{
	const struct extraction *job = context;

	errno = tcsi_write_waiting(job->fd, bytes, size);
	return errno ? tcsi_temporary_error(job->name) : NULL;
}

static enum rank rank_contents(const struct blob *blob)
{
	struct byte_source source = tcsi_blob_source(blob);
	struct text_sample sample;

	if (!blob->size)
		return RANK_NONE;
	if (tcsi_perf_has_magic(blob) ||
	    (blob->size >= SAVED_MAGIC_SIZE && tcsi_saved_has_magic(blob)))
		return RANK_DESCRIBED;
	/* If this is the input, reading it will give the error again. */
	tcs_error_free(tcsi_text_sample(&source, &sample));
	if (starts_with(sample.text, "\177ELF"))
		return RANK_NONE;
	return sample.is_text ? RANK_TEXT : RANK_BINARY;
}

/* Where the file stands for a folder, its path is cut to that of the folder. */
static struct tcs_error *rank_file(char *path, enum rank *rank)
{
	char *slash = strrchr(path, '/');
	struct tcs_error *error;
	struct blob *blob;

	*rank = RANK_NONE;
	/* macOS adds files such as .DS_Store and ._trace.bin. */
	if (slash[1] == '.')
		return NULL;
	if (!strcasecmp(slash, "/snapshot.ini")) {
		*slash = '\0';
		*rank = RANK_DESCRIBED;
		return NULL;
	}
	error = tcsi_blob_open(path, &blob);
	if (error)
		return error;
	*rank = rank_contents(blob);
	if (!strcmp(slash, "/data") && tcsi_perf_has_magic(blob))
		*slash = '\0';
	tcsi_blob_free(blob);
	return NULL;
}

static const char *member_name(const struct extraction *job, const char *path)
{
	path += strlen(job->folder);
	return *path ? path + 1 : ".";
}

static struct tcs_error *choose_input(struct extraction *job, char **input)
{
	const char *first = NULL, *second = NULL;
	enum rank best = RANK_TEXT;

	for (size_t i = 0; i < job->files.count; i++) {
		enum rank rank;
		struct tcs_error *error = rank_file(job->files.items[i], &rank);

		if (error)
			return error;
		if (rank > best || (rank == best && !first)) {
			best = rank;
			first = job->files.items[i];
			second = NULL;
		} else if (rank == best && !second) {
			second = job->files.items[i];
		}
	}
	if (!first)
		return tcsi_error(TCS_ERROR_FORMAT,
				  "%s: the archive holds no recording, snapshot or dump; put the "
				  "trace itself in it, not a link",
				  job->name);
	if (second)
		return tcsi_error(TCS_ERROR_FORMAT,
				  "%s: the archive holds several inputs, such as %s and %s; unpack "
				  "it, and name those to be read",
				  job->name, member_name(job, first), member_name(job, second));
	*input = strdup(first);
	return *input ? NULL : tcsi_error_memory();
}

struct tcs_error *tcsi_archive_extract(const struct blob *blob, uint64_t limit,
				       struct extracted *result)
{
	struct byte_source source = tcsi_blob_source(blob);
	struct extraction job = { .name = blob->name, .fd = -1 };
	struct unpack_output output = { begin_member, write_member, &job, limit };
	bool packed;
	struct tcs_error *error = tcsi_unpack(&source, PACKING_ARCHIVE, &output, &packed);

	tcsi_close_once(&job.fd);
	*result = (struct extracted){ .folder = job.folder };
	if (!error && packed)
		error = choose_input(&job, &result->input);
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
	free(extracted->input);
	*extracted = (struct extracted){ 0 };
}
