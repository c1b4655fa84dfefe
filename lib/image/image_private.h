/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_IMAGE_PRIVATE_H
#define TCS_IMAGE_IMAGE_PRIVATE_H

#include <string.h>

#include "image/debug_part.h"
#include "image/elf/file.h"
#include "image/image.h"
#include "image/source_map.h"
#include "image/space.h"
#include "util/array.h"
#include "util/files.h"
#include "util/notes.h"
#include "util/pool.h"
#include "util/strings.h"

/* A function from a list that lies beside the code: kallsyms, or a JIT's map. */
struct listed_symbol {
	uint64_t start;
	uint64_t size; /* 0 if it runs up to the next */
	const char *name;
	bool global;
};

enum names_need {
	NEED_NOTHING,
	NEED_SYMBOLS,
	NEED_LINES
};

struct tcs_image {
	char *path;
	char *name; /* NULL for the last part of the path */
	bool unpatched_kernel;
	enum image_machine machine;
	uint64_t base;
	bool needs_address;
	ARRAY(struct image_segment) segments;
	struct file_map raw; /* behind a raw image */
	struct elf_file *code; /* bytes, PLT and unwind tables; NULL for a copy of memory */
	struct elf_file
		*names; /* symbols and DWARF: `code` or another file at the same addresses */
	struct elf_file *mini; /* MiniDebugInfo */
	bool is_live; /* a kcore is behind the segments */
	struct module_links *links; /* of a module whose code is its file's */
	struct patch_table *patches; /* read on first use */
	struct placement trampoline; /* of vmlinux; without an image if it has none */
	bool trampoline_sought;
	ARRAY(struct listed_symbol) listed;
	struct pool listed_names;
	/* Looks for a debug file, once for each need, so that code that never ran costs nothing. */
	void (*find_names)(void *context, struct tcs_image *image, enum names_need need);
	struct elf_file *(*find_part)(void *context, const struct tcs_image *image,
				      struct debug_part *part);
	void *names_context;
	struct notes *debug_notes; /* the finder's, or NULL */
	bool lacks_debug_file; /* it names one that was not found, or one was turned down */
	bool lacks_part; /* some of the DWARF that was read refers to a file that is missing */
	enum names_need names_sought;
	char *board_path; /* as recorded, or NULL */
	struct source_map *source_map; /* the finder's, or NULL */
	struct function_table *functions; /* built on first use */
	struct line_index *lines; /* built on first use */
	struct inline_index *inlines; /* built on first use */
};

static inline enum image_machine elf_machine(const struct elf_file *file)
{
	return file->header.e_machine == EM_ARM ? IMAGE_MACHINE_ARM : IMAGE_MACHINE_AARCH64;
}

/* An image without segments. Takes over `file`, which may be NULL, even when memory runs out. */
struct tcs_image *tcsi_image_new(const char *path, struct elf_file *file);

/* Passes `error` on, and hands `made` to the caller or, after an error, frees it. */
struct tcs_error *tcsi_image_finish(struct tcs_image *made, struct tcs_error *error,
				    struct tcs_image **image);

/* Takes the file over, even on failure. */
struct tcs_error *tcsi_image_from_elf(const char *path, struct elf_file *file,
				      struct tcs_image **image);

/* Each is false when memory runs out. Symbols count only if listed before the first look-up. */
bool tcsi_image_rename(struct tcs_image *image, const char *name);
bool tcsi_image_list_symbol(struct tcs_image *image, uint64_t start, uint64_t size,
			    const char *name, bool global);

/* Brings in the debug file and MiniDebugInfo, if there are any. */
void tcsi_image_need_names(struct tcs_image *image, enum names_need need);

/* The caller frees the file. NULL if none fits. */
struct elf_file *tcsi_image_find_part(const struct tcs_image *image, struct debug_part *part);

/* Warns of the first part of an image's DWARF that is missing. */
void tcsi_image_lacks_part(struct tcs_image *image, const struct debug_part *part);

/* Fills in the machine, addresses and segments from image->code. */
struct tcs_error *tcsi_image_read_layout(struct tcs_image *image);

/* NULL outside the segments. */
const struct image_segment *tcsi_image_segment_at(const struct tcs_image *image, uint64_t address);

/* Whether these are bytes of the image's ELF file, and not those of a copy of memory. */
static inline bool is_file_code(const struct tcs_image *image, const uint8_t *bytes)
{
	return image->code &&
	       (uintptr_t)bytes - (uintptr_t)image->code->map.bytes < image->code->map.size;
}

/* Whether an address is in a segment and, if there are sections, in an executable one. */
bool tcsi_image_is_code(const struct tcs_image *image, uint64_t address);

void tcsi_function_table_free(struct function_table *table);
void tcsi_patch_table_free(struct patch_table *table);
void tcsi_module_links_free(struct module_links *links);
void tcsi_line_index_free(struct line_index *index);
void tcsi_inline_index_free(struct inline_index *index);

/* Whether a symbol begins as those of C++ and of Rust's two schemes do. */
static inline bool is_mangled(const char *name)
{
	return starts_with(name, "_Z") || starts_with(name, "_R");
}

/* A C++ or Rust symbol as the source spells it, for the caller to free; NULL for any other. */
char *tcsi_demangle(const char *name);

#endif
