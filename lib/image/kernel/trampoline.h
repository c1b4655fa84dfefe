/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_KERNEL_TRAMPOLINE_H
#define TCS_IMAGE_KERNEL_TRAMPOLINE_H

#include "image/space.h"

/*
 * With KPTI, the kernel is entered and left through a few pages of vmlinux that are mapped a second
 * time, at an address that KASLR does not move. False if the file has none.
 */
bool tcsi_trampoline_alias(struct tcs_image *vmlinux, struct placement *alias);

#endif
