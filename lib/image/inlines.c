// SPDX-License-Identifier: BSD-3-Clause
#include "image/inlines.h"

struct image_inline tcsi_image_inline(struct tcs_image *image, uint64_t address)
{
	(void)image, (void)address; /* UNFINISHED */
	return (struct image_inline){ NULL, UINT64_MAX };
}
