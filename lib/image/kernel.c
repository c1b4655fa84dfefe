// SPDX-License-Identifier: BSD-3-Clause
#include "image/kernel.h"

void tcsi_kernel_free(struct kernel *kernel)
{
	(void)kernel;
}

struct tcs_error *tcsi_find_kernel(struct search *search, struct tcs_image **image, uint64_t *bias)
{
	tcsi_search_refuse(search, "kernel code is not supported");
	*image = NULL;
	*bias = 0;
	return NULL;
}

struct tcs_error *tcsi_find_module(struct search *search, struct tcs_image **image, uint64_t *bias)
{
	return tcsi_find_kernel(search, image, bias);
}

void tcsi_extract_vdso(struct search *search)
{
	(void)search;
}
