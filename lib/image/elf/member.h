/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_ELF_MEMBER_H
#define TCS_IMAGE_ELF_MEMBER_H

/* ELF files that were mapped from inside an archive, as Android's libraries are from an APK. */
#include "image/elf/file.h"

/* As Android writes it, in "base.apk!/lib/arm64-v8a/libmain.so". */
#define MEMBER_MARK "!/"

bool tcsi_is_archive(const char *path);

/*
 * The member with that name or, for NULL, the one that holds `offset`. Its path is
 * that of the archive, the mark and its name.
 */
struct tcs_error *tcsi_elf_open_member(const char *archive, const char *name, uint64_t offset,
				       struct elf_file **file);

#endif
