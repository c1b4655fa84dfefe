#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# tests/cli/installed.sh [tools|shared|static|all_static]...
# Installed files alone give the fixtures' true counts: the tools in $bindir, and the example linked
# through pkg-config with the library in $libdir, or else the system's. "make installcheck" names
# nothing, which means the kinds of library that were built.
# shellcheck disable=SC2317 # The checks are called by name.
top_srcdir=$(cd "$(dirname "$0")/../.." && pwd) top_builddir=${bindir:-/nonexistent}
# shellcheck source=tests/cli/helpers.sh
. "$top_srcdir/tests/cli/helpers.sh"

[ -z "${libdir-}" ] || export PKG_CONFIG_PATH="$libdir/pkgconfig"
sort=$fixtures/sort
read -r _ count hash <"$sort/truth.txt"

# on_sort TOOL [OPTION]...: the process that ran sort, in the recording.
on_sort() {
	tool=${bindir:?}/$1
	shift
	run "$tool" --strict "$fixtures/perf/perf.data" --symdir "$fixtures" --tid 2000 "$@"
}

check_tools() {
	for engine in auto opencsd; do
		on_sort csreport --json --engine=$engine
		counts_by .name >actual
		same "$sort/functions.txt" actual
	done
	on_sort csdecode
	equal "the listing's digest" "$hash" "$(addresses | digest)"
	distinct=$(addresses | sort -u | wc -l)
	on_sort cscov --json --object sort
	holds ".[0].instructions.covered == $distinct"
}

# example FLAGS: builds and runs it, and leaves its dynamic section in out.
example() {
	# shellcheck disable=SC2086
	run ${CC:-cc} "$top_srcdir/examples/trace_calls.c" -o example $1
	run env LD_LIBRARY_PATH="${libdir-}" ./example "$sort/trace.bin" "$sort/sort"
	has out "^# $count instructions"
	run readelf -d example
	rm -f example
}

flags() {
	pkg-config "$@" --cflags --libs libtracecs
}

check_shared() {
	example "$(flags)"
	has out 'NEEDED.*libtracecs'
}

# Only libtracecs is linked statically: not every system has archives of what it needs.
check_static() {
	example "$(flags --static | sed 's/-ltracecs/-l:libtracecs.a/')"
	lacks out 'NEEDED.*libtracecs'
}

check_all_static() {
	example "-static $(flags --static)"
	lacks out NEEDED
}

if [ $# = 0 ]; then
	[ ! -e "${libdir:?}/libtracecs.so" ] || set -- "$@" shared
	[ ! -e "$libdir/libtracecs.a" ] || set -- "$@" static
	[ $# != 0 ] || fail "no library is installed in $libdir"
	[ -z "${bindir-}" ] || set -- "$@" tools
fi
for check; do
	"check_$check"
	[ -e "$work/.failed" ] || echo "installcheck: $check: the counts are true"
done
