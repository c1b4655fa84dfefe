// SPDX-License-Identifier: BSD-3-Clause
/* The code that the user gives a capture, and the places to look for more. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "input/capture.h"

struct tcs_error *tcsi_capture_own_image(struct tcs_capture *capture, struct tcs_image *image)
{
	if (ARRAY_PUSH(&capture->images, image))
		return NULL;
	tcsi_image_free(image);
	return tcsi_error_memory();
}

static struct tcs_error *add_given(struct tcs_capture *capture, const char *path,
				   struct given_file file)
{
	file.path = strdup(path);
	if (file.path && ARRAY_PUSH(&capture->given, file))
		return NULL;
	free(file.path);
	return tcsi_error_memory();
}

struct tcs_error *tcs_capture_add_elf(struct tcs_capture *capture, const char *path,
				      enum tcs_placement placement, uint64_t address)
{
	struct given_file file = { .has_address = placement != TCS_PLACE_AUTO, .address = address };
	struct tcs_error *error;

	if ((unsigned)placement > TCS_PLACE_SLIDE)
		return tcsi_error(TCS_ERROR_ARGUMENT, "%s: unknown placement %d", path, placement);
	if (file.has_address && address % 4)
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "%s: 0x%" PRIx64
				  " would misalign its code; give the start of its first mapping",
				  path, address);
	error = tcsi_finder_add_file(capture->finder, path, &file.image);
	if (error)
		return error;
	if (placement == TCS_PLACE_AT && file.image)
		file.bias = address - tcsi_image_base(file.image);
	else if (placement == TCS_PLACE_SLIDE)
		file.bias = address;
	return add_given(capture, path, file);
}

static struct tcs_error *add_memory(struct tcs_capture *capture, struct tcs_image *image)
{
	struct given_file file = { .image = image,
				   .is_memory = true,
				   .has_address = true,
				   .address = tcsi_image_base(image) };
	struct tcs_error *error = tcsi_capture_own_image(capture, image);

	return error ? error : add_given(capture, tcs_image_path(image), file);
}

struct tcs_error *tcs_capture_add_raw_image(struct tcs_capture *capture, const char *path,
					    uint64_t address)
{
	struct tcs_image *image;
	struct tcs_error *error = tcsi_image_open_given(path, &address, &image);

	return error ? error : add_memory(capture, image);
}

struct tcs_error *tcs_capture_add_hex_image(struct tcs_capture *capture, const char *path)
{
	struct tcs_image *image;
	struct tcs_error *error = tcsi_image_open_given(path, NULL, &image);

	return error ? error : add_memory(capture, image);
}

struct tcs_error *tcs_capture_add_code(struct tcs_capture *capture, const char *name,
				       const void *bytes, size_t size, uint64_t address)
{
	struct tcs_image *image;
	struct tcs_error *error = tcsi_image_from_memory(name, bytes, size, address, &image);

	return error ? error : add_memory(capture, image);
}

struct tcs_error *tcs_capture_add_sysroot(struct tcs_capture *capture, const char *directory)
{
	return tcsi_finder_add_sysroot(capture->finder, directory);
}

struct tcs_error *tcs_capture_add_symdir(struct tcs_capture *capture, const char *directory)
{
	return tcsi_finder_add_symdir(capture->finder, directory);
}

struct tcs_error *tcs_capture_add_source_map(struct tcs_capture *capture, const char *from,
					     const char *to)
{
	return tcsi_finder_map_sources(capture->finder, from, to);
}

struct tcs_error *tcs_capture_set_kallsyms(struct tcs_capture *capture, const char *path)
{
	return tcsi_finder_set_kallsyms(capture->finder, path);
}

struct tcs_error *tcs_capture_set_modules(struct tcs_capture *capture, const char *path)
{
	return tcsi_finder_set_modules(capture->finder, path);
}

struct tcs_error *tcs_capture_add_patches(struct tcs_capture *capture, const char *patches)
{
	static const char letters[] = ".ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

	if (strspn(patches, "0123456789abcdef") != PIN_DIGITS || patches[PIN_DIGITS] != ':' ||
	    patches[PIN_DIGITS + 1 + strspn(patches + PIN_DIGITS + 1, letters)])
		return tcsi_error(
			TCS_ERROR_ARGUMENT,
			"'%.24s' is not a kernel's pinned patches; copy the whole word from the "
			"summary of a longer trace",
			patches);
	return tcsi_strings_add(&capture->pins, patches) ? NULL : tcsi_error_memory();
}

void tcs_capture_ignore_build_id(struct tcs_capture *capture, bool ignore)
{
	capture->ignore_build_id = ignore;
	tcsi_finder_ignore_build_id(capture->finder, ignore);
}
