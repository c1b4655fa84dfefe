#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# The headers stand alone, and the library exports exactly what they declare.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

include=$top_srcdir/include
strict="-Wall -Wextra -Wshadow -pedantic -Werror -fsyntax-only"
: >declarations
for header in "$include"/*.h "$include"/tracecs/*.h; do
	printf '#include <%s>\n' "${header#"$include"/}" "${header#"$include"/}" >alone.c
	echo 'extern int not_empty;' >>alone.c
	# shellcheck disable=SC2086
	{
		run $CC -std=c99 $strict -I"$include" alone.c
		run ${CXX:-c++} -x c++ -std=c++11 $strict -I"$include" alone.c
		$CC -E -P -I"$include" alone.c >>declarations
	}
done
lacks declarations 'ocsd_|tcsi_'
grep -oE '\<tcs_[a-z0-9_]+ *\(([^*]|$)' declarations | sed 's/ *(.*//' | sort -u >declared

# A static-only build has no dynamic symbols; its version script still has to be right.
sed -n 's/^[[:space:]]*\(tcs_[a-z0-9_]*\);/\1/p' "$top_srcdir/lib/libtracecs.sym" | sort >listed
same declared listed
if grep -q "^dlname='..*'" "$top_builddir/libtracecs.la"; then
	nm -D --defined-only "$top_builddir/.libs/libtracecs.so" |
		awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort >exported
	same declared exported
fi

# Seen from C++, every function has C linkage.
{
	echo '#include <tracecs.h>'
	sed 's/.*/auto *use_& = &;/' declared
} >linkage.cc
run "${CXX:-c++}" -c -I"$include" linkage.cc
nm -u linkage.o | awk '/tcs_/ { print $2 }' | sort >referenced
same declared referenced
