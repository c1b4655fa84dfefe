#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# For "make installcheck": the example builds from the installed files and pkg-config alone.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

libdir=${libdir:?}
export PKG_CONFIG_PATH="$libdir/pkgconfig"
example=$top_srcdir/examples/count_calls.c
count=$(cut -d ' ' -f 2 "$fixtures/sort/truth.txt")

# shellcheck disable=SC2046,SC2086
if grep -q "^dlname='..*'" "$libdir/libtracecs.la"; then
	$CC "$example" $(pkg-config --cflags --libs libtracecs) -o shared
	run readelf -d shared
	has out 'NEEDED.*libtracecs'
	run env LD_LIBRARY_PATH="$libdir" ./shared "$fixtures/sort/trace.bin" "$fixtures/sort/sort"
	has out "^$count instructions"
	echo "installcheck: ran the example with the shared library"
fi

# Only libtracecs is linked statically: not every system has archives of what it needs.
# shellcheck disable=SC2046,SC2086
if grep -q "^old_library='..*'" "$libdir/libtracecs.la"; then
	$CC "$example" -o static \
		$(pkg-config --static --cflags --libs libtracecs | sed 's/-ltracecs/-l:libtracecs.a/')
	run readelf -d static
	lacks out 'NEEDED.*libtracecs'
	run ./static "$fixtures/sort/trace.bin" "$fixtures/sort/sort"
	has out "^$count instructions"
	echo "installcheck: ran the example with the static library"
fi
[ -e shared ] || [ -e static ] || fail "no library is installed in $libdir"
