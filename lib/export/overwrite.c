// SPDX-License-Identifier: BSD-3-Clause
/* Tells the files that an output may replace from those that could not be made again. */
#include <elf.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <tracecs/export.h>

#include "input/perf/perf.h"
#include "pass/pass.h"
#include "util/files.h"
#include "util/text_sample.h"

/* One core for each protocol, since each has its own synchronisation packet. */
static const char *const cores[] = { "cortex-a53", "cortex-a15", "cortex-a7" };

/* Keeps the errors that leave open what the file is. The others say that it is not trace. */
static struct tcs_error *only_if_unreadable(struct tcs_error *error)
{
	if (!error || tcs_error_code(error) == TCS_ERROR_IO ||
	    tcs_error_code(error) == TCS_ERROR_MEMORY)
		return error;
	tcs_error_free(error);
	return NULL;
}

static struct tcs_error *find_sync(struct tcs_capture *capture, const char *core, bool *found)
{
	struct tcs_error *error = tcs_capture_set_core(capture, core);
	struct tcs_decoder *decoder = NULL;

	if (!error)
		error = tcs_decoder_new(capture, &decoder);
	if (error)
		return error;
	error = tcs_decoder_count(decoder);
	/* That error is for trace whose words are swapped. */
	*found = tcsi_pass_diagnostics(decoder)->synchronised ||
		 (error && tcs_error_code(error) == TCS_ERROR_FORMAT);
	tcs_decoder_free(decoder);
	return only_if_unreadable(error);
}

static bool is_text(const struct blob *blob)
{
	struct byte_source source = tcsi_blob_source(blob);
	struct text_sample sample;

	tcs_error_free(tcsi_text_sample(&source, &sample));
	return sample.is_text;
}

/*
 * Reads the file as an input, so that every form of trace that can be decoded is recognised. No
 * report is binary and also refused as an input, but a damaged or encrypted archive is.
 */
static struct tcs_error *describe_by_trace(const char *path, const struct blob *blob,
					   const char **what)
{
	struct tcs_capture *capture;
	struct tcs_error *error = tcs_capture_new(&capture);
	bool found;

	if (error)
		return error;
	error = tcs_capture_add_path(capture, path);
	if (error && !is_text(blob))
		*what = "is a packed or damaged input";
	found = !error && (capture->recordings.count || capture->saved.count);
	for (size_t i = 0; !error && !found && i < COUNT_OF(cores); i++)
		error = find_sync(capture, cores[i], &found);
	if (found)
		*what = "holds trace";
	tcs_capture_free(capture);
	return only_if_unreadable(error);
}

/* A snapshot's descriptions and copies of memory have no mark of their own. */
static bool is_in_snapshot(const char *path)
{
	int length = (int)(base_name(path) - path);
	struct tcs_capture *capture = NULL;
	struct tcs_error *error;
	char name[PATH_MAX];
	bool found;

	if (strcmp(base_name(path), "snapshot.ini") == 0)
		return true;
	if (!tcsi_path_format(name, "%.*ssnapshot.ini", length, path) || access(name, F_OK) != 0 ||
	    !tcsi_path_format(name, "%.*s.", length, path))
		return false;
	error = tcs_capture_new(&capture);
	if (!error)
		error = tcs_capture_add_path(capture, name);
	found = !error && tcs_capture_reads(capture, path);
	tcs_error_free(error);
	tcs_capture_free(capture);
	return found;
}

/* By its first bytes alone, so that a damaged file is recognised too. NULL if they do not tell. */
static const char *describe_by_magic(const struct blob *blob)
{
	char magic[SELFMAG] = "";

	if (tcsi_saved_has_magic(blob))
		return "holds saved counts";
	if (tcsi_perf_has_magic(blob))
		return "is a recording";
	if (blob->size >= SELFMAG)
		tcs_error_free(tcsi_blob_read(blob, 0, magic, SELFMAG));
	return memcmp(magic, ELFMAG, SELFMAG) == 0 ? "is an ELF file" : NULL;
}

static struct tcs_error *check_for_counts(const char *path, const struct blob *blob)
{
	const char *what = describe_by_magic(blob);

	if (tcsi_saved_has_magic(blob))
		return NULL;
	return tcsi_error(TCS_ERROR_ARGUMENT,
			  "%s %s, and --save replaces only saved counts; give --save a name of its "
			  "own, or remove the file",
			  path, what ? what : "exists");
}

static struct tcs_error *check_for_report(const char *path, const struct blob *blob)
{
	const char *what = describe_by_magic(blob);
	struct tcs_error *error = NULL;

	if (!what && is_in_snapshot(path))
		what = "is part of a snapshot";
	if (!what)
		error = describe_by_trace(path, blob, &what);
	if (error || !what)
		return error;
	return tcsi_error(TCS_ERROR_ARGUMENT,
			  "%s %s, which a report does not replace; give -o another name, or remove "
			  "the file",
			  path, what);
}

struct tcs_error *tcs_check_overwrite(const char *path, enum tcs_content content)
{
	struct tcs_error *error;
	struct stat status;
	struct blob *blob;

	if ((unsigned)content > TCS_CONTENT_COUNTS)
		return tcsi_error(TCS_ERROR_ARGUMENT, "unknown content %d", content);
	if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
	    !status.st_size)
		return NULL;
	error = tcsi_blob_open(path, &blob);
	if (error)
		return error;
	error = content == TCS_CONTENT_COUNTS ? check_for_counts(path, blob)
					      : check_for_report(path, blob);
	tcsi_blob_free(blob);
	return error;
}
