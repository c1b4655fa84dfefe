/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_FUNCTIONS_VERSIONS_H
#define TCS_IMAGE_FUNCTIONS_VERSIONS_H

/* An indirect function, as glibc's memcpy is, only chooses which of its versions is to run. */

#include <tracecs/image.h>

/* Whether the code of the resolver at `address` works out the address of `function`. */
bool tcsi_is_version_of(const struct tcs_image *image, uint64_t address, uint64_t size,
			const struct tcs_function *function);

#endif
