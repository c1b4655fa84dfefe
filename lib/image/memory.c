// SPDX-License-Identifier: BSD-3-Clause
/* Images that are copies of memory, without the headers and symbols of an ELF file. */
#include "image/image_private.h"

#include <inttypes.h>

#include "image/elf/unpack.h"
#include "image/hex_records.h"
#include "util/text_sample.h"
#include "util/unpack.h"

/* A few instructions could pass for text. */
#define SHORTEST_TEXT 64

static struct tcs_error *off_the_end(const struct tcs_image *image, uint64_t size, uint64_t address)
{
	return tcsi_error(TCS_ERROR_ARGUMENT,
			  "%s: %" PRIu64 " bytes at 0x%" PRIx64
			  " run off the end of the address space; check the address",
			  image->path, size, address);
}

static struct tcs_error *set_memory(struct tcs_image *image, struct image_segment segment)
{
	if (!segment.size || !segment.bytes)
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "%s: the image is empty; give at least one instruction",
				  image->path);
	if (segment.size > UINT64_MAX - segment.address)
		return off_the_end(image, segment.size, segment.address);
	image->base = segment.address;
	return ARRAY_PUSH(&image->segments, segment) ? NULL : tcsi_error_memory();
}

static struct tcs_error *set_raw(struct tcs_image *image, uint64_t offset, uint64_t length,
				 uint64_t address)
{
	uint64_t size = image->raw.size;
	struct tcs_error *error;

	if (offset >= size)
		return tcsi_error(TCS_ERROR_FORMAT,
				  "%s: offset %" PRIu64 " is beyond the file's %" PRIu64
				  " bytes; check the offset, or copy the file again",
				  image->path, offset, size);
	if (length > size - offset)
		return tcsi_error(TCS_ERROR_FORMAT,
				  "%s: length %" PRIu64 " from offset %" PRIu64
				  " is beyond the file's %" PRIu64
				  " bytes; check the length, or copy the file again",
				  image->path, length, offset, size);
	if (!length)
		length = size - offset;
	error = tcsi_file_map_load_memory(&image->raw, offset, length);
	return error ? error
		     : set_memory(image, (struct image_segment){ address, length, offset,
								 image->raw.bytes + offset });
}

/* With `address`, the lowest byte goes there and the others keep their distances. */
static struct tcs_error *set_records(struct tcs_image *image, const uint64_t *address)
{
	struct tcs_error *error = tcsi_hex_records_read(image);
	const struct image_segment *last;
	uint64_t lowest;

	if (error)
		return error;
	lowest = image->segments.items[0].address;
	last = &image->segments.items[image->segments.count - 1];
	image->base = address ? *address : lowest;
	if (last->address + last->size - lowest > UINT64_MAX - image->base)
		return off_the_end(image, last->address + last->size - lowest, image->base);
	for (size_t i = 0; i < image->segments.count; i++)
		image->segments.items[i].address += image->base - lowest;
	return NULL;
}

/* `image` gets NULL when memory runs out, and else an image that is to be finished. */
static struct tcs_error *open_file(const char *path, struct tcs_image **image,
				   struct text_sample *sample)
{
	struct byte_source source;
	struct tcs_error *error;

	*sample = (struct text_sample){ 0 };
	*image = tcsi_image_new(path, NULL);
	if (!*image)
		return tcsi_error_memory();
	error = tcsi_file_map_open_unpacked(&(*image)->raw, path);
	source = tcsi_file_map_source(&(*image)->raw, (*image)->path);
	return error ? error : tcsi_text_sample(&source, sample);
}

struct tcs_error *tcsi_image_open_raw(const char *path, uint64_t offset, uint64_t length,
				      uint64_t address, struct tcs_image **image)
{
	struct text_sample sample;
	struct tcs_image *made;
	struct tcs_error *error = open_file(path, &made, &sample);

	if (!error)
		error = tcsi_has_hex_records(&sample) ? set_records(made, &address)
						      : set_raw(made, offset, length, address);
	return tcsi_image_finish(made, error, image);
}

static struct tcs_error *refuse_member(void *context, const char *name, const char *same_as)
{
	const struct tcs_image *image = context;

	(void)same_as;
	return tcsi_error(TCS_ERROR_FORMAT,
			  "%s: this is an archive, not code; unpack it, and give a file such as %s",
			  image->path, name);
}

static struct tcs_error *set_given(struct tcs_image *image, const struct text_sample *sample,
				   const uint64_t *address)
{
	struct byte_source source = tcsi_file_map_source(&image->raw, image->path);
	struct unpack_output output = { refuse_member, NULL, image, UINT64_MAX };
	struct tcs_error *error;
	bool packed;

	if (tcsi_has_hex_records(sample))
		return set_records(image, address);
	if (sample->is_text && sample->size >= SHORTEST_TEXT)
		return tcsi_error(TCS_ERROR_FORMAT,
				  "%s: the file is text, and neither Intel HEX nor S-records; give "
				  "the code in one of those forms, or in binary",
				  image->path);
	error = tcsi_unpack(&source, PACKING_ARCHIVE, &output, &packed);
	if (!error && !address)
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "%s: it is neither Intel HEX nor S-records, so --raw-image needs "
				  "the address of the code: %s@0xADDRESS",
				  image->path, image->path);
	return error ? error : set_raw(image, 0, 0, *address);
}

struct tcs_error *tcsi_image_open_given(const char *path, const uint64_t *address,
					struct tcs_image **image)
{
	struct text_sample sample;
	struct tcs_image *made;
	struct tcs_error *error = open_file(path, &made, &sample);

	return tcsi_image_finish(made, error ? error : set_given(made, &sample, address), image);
}

struct tcs_error *tcsi_image_from_memory(const char *name, const void *bytes, size_t size,
					 uint64_t address, struct tcs_image **image)
{
	struct tcs_image *made = tcsi_image_new(name, NULL);

	if (!made)
		return tcsi_error_memory();
	return tcsi_image_finish(
		made, set_memory(made, (struct image_segment){ address, size, 0, bytes }), image);
}
