/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_FIND_FINDER_PRIVATE_H
#define TCS_IMAGE_FIND_FINDER_PRIVATE_H

#include "image/find/finder.h"
#include "image/find/symdir.h"
#include "image/image_private.h"
#include "image/paths.h"
#include "util/strings.h"
#include "util/table.h"

/* A file that the user named. */
struct named_file {
	char *path;
	char *real_path; /* a library is often named through a link, and is recorded without */
	struct elf_file *file; /* the image's, if there is one */
	struct tcs_image *image;
};

struct file_identity {
	uint64_t device;
	uint64_t inode;
};

struct opened_file {
	struct file_identity identity;
	struct tcs_image *image; /* if it is a program or library that was found */
};

struct finder {
	ARRAY(struct named_file) given;
	struct strings given_parts; /* the paths of supplements, .dwp and .dwo files */
	struct strings given_archives;
	struct notes debug_notes;
	bool noted_debuglink;
	struct strings sysroots;
	ARRAY(struct symdir) symdirs;
	struct source_map source_map;
	bool ignore_build_id;
	char *kallsyms_path;
	char *modules_path;
	struct string_set names; /* of the code that those two list */
	struct debuginfod *debuginfod;
	struct kernel *kernel; /* of the recording last asked about */
	ARRAY(struct tcs_image *) images;
	ARRAY(struct elf_file *) kcores;
	struct table opened;
	struct table answers;
	uint32_t generation; /* of the options; answers hold for one */
};

/* Takes the image over. False, with the image freed, when memory runs out. */
bool tcsi_finder_keep(struct finder *finder, struct tcs_image *image);

/* Frees the remembered answers. */
void tcsi_finder_forget(struct finder *finder);

/* Records that a file is read. NULL if it is not there or memory runs out. */
struct opened_file *tcsi_finder_mark(struct finder *finder, const char *path);

/* A file in perf's cache, such as "elf" or "kallsyms". False if it is not there. */
bool tcsi_cache_path(const struct build_id *id, const char *name, char path[PATH_MAX]);

/* As tcsi_debuginfod_fetch(), if that is wanted and can be had. */
char *tcsi_finder_download(struct finder *finder, const struct build_id *id, bool debug);

/* An image's find_names; the context is the finder. */
void tcsi_find_debug_file(void *context, struct tcs_image *image, enum names_need need);

/* Likewise its find_part. */
struct elf_file *tcsi_find_debug_part(void *context, const struct tcs_image *image,
				      struct debug_part *part);

#endif
