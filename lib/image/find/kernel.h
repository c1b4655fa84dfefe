/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_FIND_KERNEL_H
#define TCS_IMAGE_FIND_KERNEL_H

#include "image/find/search.h"
#include "image/kernel/kallsyms.h"

/* What is known of the kernel that one recording ran under. */
struct kernel {
	struct code_hints hints;
	uint32_t generation;
	struct kallsyms kallsyms;
	bool this_boot; /* kallsyms has the kernel itself where it ran */
	bool names_memory; /* kallsyms has functions in some copy of memory */
	struct tcs_image *image; /* of vmlinux, once that is placed */
	uint64_t slide;
	struct kallsyms exports; /* from vmlinux, if a module needed them */
};

/* The finder's, made anew if the search is for another recording. */
struct tcs_error *tcsi_kernel_for(struct search *search, struct kernel **kernel);
void tcsi_kernel_free(struct kernel *kernel);

/*
 * Each runs the search and gives an image that the finder owns, with its bias; or NULL. A module
 * can call into vmlinux, and the vDSO be taken from it, only if the kernel was asked for first.
 */
struct tcs_error *tcsi_find_kernel(struct search *search, struct tcs_image **image, uint64_t *bias);
struct tcs_error *tcsi_find_module(struct search *search, struct tcs_image **image, uint64_t *bias);

/* For a search that found nothing: takes the vDSO out of vmlinux, if that is at hand. */
void tcsi_extract_vdso(struct search *search);

#endif
