// SPDX-License-Identifier: BSD-3-Clause
#include "util/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#include "util/array.h"

#define BLOCK_SIZE 65536
#define MOST_MEMBERS 32768

struct unpacker {
	const struct byte_source *source;
	const struct unpack_output *output;
	member_visitor *visit; /* for a list, in place of `output` */
	void *context;
	struct archive *archive;
	struct tcs_error *read_error;
	uint64_t offset, written;
	uint8_t in[BLOCK_SIZE], out[BLOCK_SIZE];
};

static la_ssize_t read_block(struct archive *archive, void *data, const void **block)
{
	struct unpacker *unpacker = data;
	const struct byte_source *source = unpacker->source;
	size_t size = (size_t)MIN(source->size - MIN(unpacker->offset, source->size), BLOCK_SIZE);

	(void)archive;
	if (size && !unpacker->read_error)
		unpacker->read_error =
			source->read(source->data, unpacker->offset, unpacker->in, size);
	unpacker->offset += size;
	*block = unpacker->in;
	return unpacker->read_error ? ARCHIVE_FATAL : (la_ssize_t)size;
}

/* The directory of a zip file is at its end. */
static la_int64_t seek(struct archive *archive, void *data, la_int64_t distance, int whence)
{
	struct unpacker *unpacker = data;
	uint64_t from = whence == SEEK_END ? unpacker->source->size : unpacker->offset;
	uint64_t to = (whence == SEEK_SET ? 0 : from) + (uint64_t)distance;

	(void)archive;
	if (to > INT64_MAX)
		return ARCHIVE_FATAL;
	unpacker->offset = to;
	return (la_int64_t)to;
}

static struct tcs_error *cannot_unpack(const struct unpacker *unpacker, const char *reason)
{
	return tcsi_error(TCS_ERROR_FORMAT,
			  "%s: cannot unpack it (%s); if it is damaged or cut short, copy it again "
			  "in binary mode, or else unpack it first",
			  unpacker->source->name, reason ? reason : "its data ends early");
}

static struct tcs_error *archive_failed(const struct unpacker *unpacker)
{
	return cannot_unpack(unpacker, archive_error_string(unpacker->archive));
}

static struct tcs_error *too_large(const struct unpacker *unpacker)
{
	return tcsi_error(TCS_ERROR_UNSUPPORTED,
			  "%s: it unpacks to more than %" PRIu64
			  " MiB, the limit for a file of its size; unpack it first",
			  unpacker->source->name, unpacker->output->limit >> 20);
}

static struct tcs_error *copy_data(struct unpacker *unpacker)
{
	const struct unpack_output *output = unpacker->output;
	struct tcs_error *error = NULL;
	la_ssize_t size;

	while (!error && (size = archive_read_data(unpacker->archive, unpacker->out, BLOCK_SIZE))) {
		if (size < 0)
			return archive_failed(unpacker);
		unpacker->written += (uint64_t)size;
		error = unpacker->written > output->limit
				? too_large(unpacker)
				: output->write(output->context, unpacker->out, (size_t)size);
	}
	return error;
}

/* libarchive verifies the checksums of the other formats, but passes over that of gzip. */
static struct tcs_error *verify_gzip(struct unpacker *unpacker)
{
	struct tcs_error *error = NULL;
	z_stream stream = { 0 };
	const void *block;
	int status;

	if (inflateInit2(&stream, 16 + MAX_WBITS) != Z_OK)
		return tcsi_error_memory();
	unpacker->offset = 0;
	do {
		if (!stream.avail_in && (status = (int)read_block(NULL, unpacker, &block)) > 0) {
			stream.next_in = unpacker->in;
			stream.avail_in = (uInt)status;
		}
		stream.next_out = unpacker->out;
		stream.avail_out = BLOCK_SIZE;
		status = inflate(&stream, Z_NO_FLUSH);
		/* Files may be joined, and zeros may pad the last. */
		if (status == Z_STREAM_END &&
		    (stream.avail_in ? *stream.next_in != 0
				     : unpacker->offset < unpacker->source->size))
			status = inflateReset(&stream);
	} while (status == Z_OK);
	if (status != Z_STREAM_END)
		error = cannot_unpack(unpacker, stream.msg);
	inflateEnd(&stream);
	return error;
}

static struct tcs_error *decompress(struct unpacker *unpacker, bool *packed)
{
	struct archive *archive = unpacker->archive;
	struct archive_entry *entry;
	struct tcs_error *error;
	int status, filters;

	archive_read_support_filter_gzip(archive);
	archive_read_support_filter_xz(archive);
	archive_read_support_filter_zstd(archive);
	archive_read_support_filter_bzip2(archive);
	archive_read_support_format_raw(archive);
	archive_read_support_format_empty(archive);
	if (archive_read_open1(archive) != ARCHIVE_OK)
		return archive_failed(unpacker);
	/* The last filter is the source itself. */
	filters = archive_filter_count(archive) - 1;
	*packed = filters > 0;
	if (!*packed)
		return NULL;
	status = archive_read_next_header(archive, &entry);
	if (status == ARCHIVE_EOF)
		return NULL;
	error = status == ARCHIVE_OK ? copy_data(unpacker) : archive_failed(unpacker);
	if (!error && archive_filter_code(archive, filters - 1) == ARCHIVE_FILTER_GZIP)
		error = verify_gzip(unpacker);
	return error;
}

static struct tcs_error *copy_member(struct unpacker *unpacker, struct archive_entry *entry)
{
	const struct unpack_output *output = unpacker->output;
	const char *name = archive_entry_pathname(entry), *same_as = archive_entry_hardlink(entry);
	struct tcs_error *error;

	if (archive_entry_filetype(entry) != AE_IFREG && !same_as)
		return NULL;
	if (!name)
		return archive_failed(unpacker);
	if (archive_entry_is_encrypted(entry))
		return cannot_unpack(unpacker, "it is encrypted");
	if ((uint64_t)archive_entry_size(entry) > output->limit - unpacker->written)
		return too_large(unpacker);
	error = output->begin(output->context, name, same_as);
	return error || same_as ? error : copy_data(unpacker);
}

/* False if the source is neither a tar nor a zip file. */
static bool open_archive(struct archive *archive)
{
	archive_read_support_format_tar(archive);
	archive_read_support_format_zip(archive);
	return archive_read_open1(archive) == ARCHIVE_OK;
}

static struct tcs_error *extract(struct unpacker *unpacker, bool *packed)
{
	struct archive *archive = unpacker->archive;
	struct tcs_error *error = NULL;
	struct archive_entry *entry;

	if (!open_archive(archive))
		return NULL;
	for (unsigned count = 0; !error; count++) {
		int status = archive_read_next_header(archive, &entry);

		/* A dump that begins with zeros reads as a tar file without members. */
		if (status == ARCHIVE_EOF)
			break;
		*packed = true;
		if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
			return archive_failed(unpacker);
		if (count == MOST_MEMBERS)
			return tcsi_error(
				TCS_ERROR_UNSUPPORTED,
				"%s: the archive has more than %d members; unpack it first",
				unpacker->source->name, MOST_MEMBERS);
		error = copy_member(unpacker, entry);
	}
	return error;
}

static struct tcs_error *list(struct unpacker *unpacker, bool *packed)
{
	struct archive *archive = unpacker->archive;
	struct archive_entry *entry;
	int status;

	*packed = open_archive(archive);
	while (*packed && (status = archive_read_next_header(archive, &entry)) != ARCHIVE_EOF) {
		struct archive_member member;

		if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
			return archive_failed(unpacker);
		member = (struct archive_member){ archive_entry_pathname(entry),
						  (uint64_t)archive_filter_bytes(archive, 0),
						  (uint64_t)archive_entry_size(entry) };
		if (archive_entry_filetype(entry) == AE_IFREG && member.name &&
		    !unpacker->visit(unpacker->context, &member))
			break;
	}
	return NULL;
}

typedef struct tcs_error *reader_function(struct unpacker *unpacker, bool *packed);

/* libarchive gives names in the locale's character set, and in "C" loses those beyond ASCII. */
static struct tcs_error *read_in_utf8(struct unpacker *unpacker, reader_function *read,
				      bool *packed)
{
	locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
	locale_t before = uselocale(utf8);
	struct tcs_error *error = read(unpacker, packed);

	uselocale(before);
	if (utf8)
		freelocale(utf8);
	return error;
}

static struct unpacker *new_unpacker(const struct byte_source *source)
{
	struct unpacker *unpacker = malloc(sizeof(*unpacker));
	struct archive *archive = unpacker ? archive_read_new() : NULL;

	if (!archive) {
		free(unpacker);
		return NULL;
	}
	memset(unpacker, 0, offsetof(struct unpacker, in));
	unpacker->source = source;
	unpacker->archive = archive;
	archive_read_set_read_callback(archive, read_block);
	archive_read_set_seek_callback(archive, seek);
	archive_read_set_callback_data(archive, unpacker);
	return unpacker;
}

static struct tcs_error *finish(struct unpacker *unpacker, struct tcs_error *error)
{
	error = tcsi_first_error(unpacker->read_error, error);
	archive_read_free(unpacker->archive);
	free(unpacker);
	return error;
}

struct tcs_error *tcsi_unpack(const struct byte_source *source, enum packing packing,
			      const struct unpack_output *output, bool *packed)
{
	struct unpacker *unpacker = new_unpacker(source);

	*packed = false;
	if (!unpacker)
		return tcsi_error_memory();
	unpacker->output = output;
	return finish(unpacker, packing == PACKING_COMPRESSED
					? decompress(unpacker, packed)
					: read_in_utf8(unpacker, extract, packed));
}

struct tcs_error *tcsi_list_members(const struct byte_source *source, member_visitor *visit,
				    void *context)
{
	struct unpacker *unpacker = new_unpacker(source);
	bool packed;

	if (!unpacker)
		return tcsi_error_memory();
	unpacker->visit = visit;
	unpacker->context = context;
	return finish(unpacker, read_in_utf8(unpacker, list, &packed));
}
