// SPDX-License-Identifier: BSD-3-Clause
#include "image/find/identity.h"

#include <lzma.h>
#include <stdlib.h>

#include "image/find/finder_private.h"
#include "image/kernel/module.h"

/* The finder wants addresses, and takes one above 4 GiB to mean 64-bit code. */
#define LOW_ADDRESS UINT64_C(0x1000)
#define HIGH_ADDRESS (UINT64_C(1) << 32)
#define ANY_SIZE (UINT64_C(1) << 46)

static enum build_kind kind_of(const struct tcs_image *image)
{
	if (!image->code)
		return BUILD_MEMORY;
	if (image->code->header.e_type == ET_REL)
		return BUILD_MODULE;
	if (image->board_path && !strcmp(image->board_path, "[vdso]"))
		return BUILD_VDSO;
	return !strcmp(tcs_image_name(image), "vmlinux") || tcsi_elf_is_kernel(image->code)
		       ? BUILD_KERNEL
		       : BUILD_FILE;
}

/* The board's path where one is known, and else this host's. */
static char *path_of(const struct finder *finder, const struct tcs_image *image,
		     enum build_kind kind)
{
	char *path;

	/* A recording's name for the kernel is no path. */
	if (image->board_path && kind != BUILD_KERNEL)
		return strdup(image->board_path);
	for (size_t i = 0; kind == BUILD_KERNEL && i < finder->sysroots.count; i++) {
		const char *root = finder->sysroots.items[i];

		if (!strncmp(image->path, root, strlen(root)) && image->path[strlen(root)] == '/')
			return strdup(image->path + strlen(root));
	}
	path = realpath(image->path, NULL);
	return path ? path : strdup(image->path);
}

/*
 * Stripping rewrites the ELF header, which often lies in the first segment of code. Addresses count
 * because equal bytes in two places of memory are not the same code.
 */
static uint64_t digest_segments(const struct tcs_image *image)
{
	uint64_t header = image->code ? sizeof(Elf64_Ehdr) : 0, digest = 0;

	for (size_t i = 0; i < image->segments.count; i++) {
		const struct image_segment *segment = &image->segments.items[i];
		uint64_t skip = MIN(header - MIN(header, segment->file_offset), segment->size);
		uint8_t place[16];

		store64(place, segment->address);
		store64(place + 8, segment->size);
		digest = lzma_crc64(place, sizeof(place), digest);
		digest = lzma_crc64(segment->bytes + skip, (size_t)(segment->size - skip), digest);
	}
	return digest;
}

/* The image's own copy of the file has been laid out and relocated, so a fresh one is read. */
static struct tcs_error *describe_module(struct portable_image *result, uint64_t *digest)
{
	const struct elf_file *loaded = result->image->code;
	struct elf_file *file;
	struct tcs_error *error = tcsi_elf_open(result->image->path, &file);
	uint64_t next = 0;

	if (error)
		return error;
	for (size_t i = 0; !error && i < MIN(file->section_count, loaded->section_count); i++) {
		struct cursor code = tcsi_elf_section_bytes(file, &file->sections[i]);
		struct portion portion = { loaded->sections[i].header.sh_addr, next,
					   loaded->sections[i].header.sh_size };

		if (!tcsi_module_pack(&file->sections[i], &next))
			continue;
		*digest = lzma_crc64(code.next, (size_t)(code.end - code.next), *digest);
		if (section_is_code(&loaded->sections[i]) &&
		    !ARRAY_PUSH(&result->portions, portion))
			error = tcsi_error_memory();
	}
	tcsi_elf_free(file);
	return error;
}

struct tcs_error *tcsi_portable_image(const struct finder *finder, struct tcs_image *image,
				      struct portable_image *result)
{
	const struct image_segment *first = image->segments.items;
	const struct build_id *id = tcsi_image_build_id(image);
	struct build *build = &result->build;
	struct portion whole = { 0, 0, UINT64_MAX };
	struct tcs_error *error = NULL;
	uint64_t digest = 0;

	*result = (struct portable_image){ .image = image };
	build->kind = kind_of(image);
	build->machine = image->machine;
	build->path = result->path = path_of(finder, image, build->kind);
	if (build->kind == BUILD_MEMORY) {
		build->address = first->address;
		build->file_offset = first->file_offset;
		build->size = first->size;
	}
	if (!result->path)
		return tcsi_error_memory();
	if (build->kind == BUILD_MODULE)
		error = describe_module(result, &digest);
	else if (!ARRAY_PUSH(&result->portions, whole))
		error = tcsi_error_memory();
	if (tcsi_build_id_known(id)) {
		memcpy(build->identity.build_id.bytes, id->bytes, id->size);
		build->identity.build_id.size = id->size;
	} else {
		build->identity.digest =
			build->kind == BUILD_MODULE ? digest : digest_segments(image);
	}
	return error;
}

void tcsi_portable_image_clear(struct portable_image *portable)
{
	free(portable->path);
	free(portable->portions.items);
}

const struct portion *tcsi_portion_at(const struct portable_image *portable, uint64_t address,
				      bool is_portable)
{
	for (size_t i = 0; i < portable->portions.count; i++) {
		const struct portion *portion = &portable->portions.items[i];

		if (address - (is_portable ? portion->portable : portion->address) < portion->size)
			return portion;
	}
	return NULL;
}

static struct tcs_error *find_memory(struct finder *finder, const struct build *build,
				     struct tcs_image **image)
{
	tcs_error_free(tcsi_image_open_raw(build->path, build->file_offset, build->size,
					   build->address, image));
	if (!*image)
		return NULL;
	tcsi_finder_mark(finder, build->path);
	return tcsi_finder_keep(finder, *image) ? NULL : tcsi_error_memory();
}

struct tcs_error *tcsi_find_build(struct finder *finder, const struct build *build,
				  struct tcs_image **image, const char **sought)
{
	uint64_t start = build->machine == IMAGE_MACHINE_ARM ? LOW_ADDRESS : HIGH_ADDRESS;
	/* Nothing says where a kernel ran, and nothing needs to: it is found as a program is. */
	struct wanted_code wanted = { .kind = build->kind == BUILD_MODULE ? CODE_MODULE
					      : build->kind == BUILD_VDSO ? CODE_VDSO
									  : CODE_FILE,
				      .path = build->path,
				      .build_id = build->identity.build_id,
				      .start = start,
				      .end = start + ANY_SIZE,
				      .pid = -1,
				      .packed = true };
	struct placements placements = { 0 };
	struct notes unheard = { 0 };
	struct tcs_error *error;

	*image = NULL;
	*sought = "looked at that path and at the --raw-image files";
	if (build->kind == BUILD_MEMORY)
		return find_memory(finder, build, image);
	error = tcsi_finder_place(finder, &wanted, NULL, &placements, sought, &unheard);
	if (!error && placements.list.count)
		*image = placements.list.items[0].image;
	if (*image && build->kind == BUILD_KERNEL && !tcsi_image_rename(*image, "vmlinux"))
		error = tcsi_error_memory();
	free(placements.list.items);
	tcsi_notes_clear(&unheard);
	return error;
}
