/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_FUNCTIONS_WANTED_H
#define TCS_IMAGE_FUNCTIONS_WANTED_H

/* Finds the function that the user names. */

#include <tracecs/image.h>

#include "util/notes.h"

/* A C++ name may lack its parameters, and a clone its suffix. */
bool tcsi_name_matches(const char *name, const char *wanted);

/*
 * The same for code that is shown as `name`. If that is a function of an image, every symbol at its
 * start names it too; otherwise `function` is NULL. Warns of a match that may mislead.
 */
bool tcsi_function_matches(const char *name, const struct tcs_image *image,
			   const struct tcs_function *function, const char *wanted,
			   struct notes *notes);

struct tcs_error *tcsi_error_never_ran(const char *function);

#endif
