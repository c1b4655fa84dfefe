/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PATCHES_PINS_H
#define TCS_PATCHES_PINS_H

/*
 * What a trace settled of one file, as a word that the user can give with another trace of the
 * boot: a digest of the file's sites, a colon, and a letter for each variable that is settled.
 */

#include "patches/kernel_code.h"

/* For the caller to free. Empty if nothing of the file's own is settled; NULL without memory. */
char *tcsi_pin_write(const struct kernel_file *file, const uint8_t *known);

/* Fills in `known`. False if the pin is of another file. */
bool tcsi_pin_read(const struct kernel_file *file, const char *pin, uint8_t *known);

#endif
