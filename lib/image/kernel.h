/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_KERNEL_H
#define TCS_IMAGE_KERNEL_H

#include "image/search.h"

/* What is known of the kernel that one recording ran under. */
struct kernel;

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
