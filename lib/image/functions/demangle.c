// SPDX-License-Identifier: BSD-3-Clause
#include "image/image_private.h"

#include <stdio.h>
#include <stdlib.h>

/* From libstdc++, whose header is for C++ only. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

/* From libiberty, whose header each distribution puts in another place. */
char *rust_demangle(const char *name, int options);

/* Demangles up to the first of `stops` and keeps the rest. NULL if that fails. */
static char *demangle_before(const char *name, const char *stops)
{
	size_t length = strcspn(name, stops);
	char *mangled = strndup(name, length);
	/* Rust's older scheme is also valid C++, which would keep its hash and its escapes. */
	char *plain = mangled ? rust_demangle(mangled, 0) : NULL;
	char *whole;
	int status;

	if (mangled && !plain && starts_with(name, "_Z"))
		plain = __cxa_demangle(mangled, NULL, NULL, &status);
	if (!plain || asprintf(&whole, "%s%s", plain, name + length) < 0)
		whole = NULL;
	free(mangled);
	free(plain);
	return whole;
}

char *tcsi_demangle(const char *name)
{
	char *plain;

	/* The demangler also takes types, and would turn a C function f into "float". */
	if (!is_mangled(name))
		return NULL;
	plain = demangle_before(name, "@");
	return plain ? plain : demangle_before(name, ".@");
}
