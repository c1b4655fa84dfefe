#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# DWARF in other files: dwz's supplements, .dwo and .dwp. The oracle is llvm-symbolizer, on a build
# that has all of its DWARF in itself.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=tests/cli/perf_writer.sh
. "$top_srcdir/tests/cli/perf_writer.sh"

export HOME="$work"
unset DEBUGINFOD_URLS PERF_BUILDID_DIR
cp "$top_srcdir/tests/programs/tallies.c" .

# build COMPILER-AND-FLAG...: makes ./app.
build() {
	rm -f ./*.dwo ./*.dwp
	for part in 1 2 3; do
		"$@" -O2 -ffreestanding -fno-stack-protector -DPART=$part -c tallies.c -o part$part.o
	done
	"$@" -nostdlib -static -e start -Wl,--build-id part1.o part2.o part3.o -o app
}

# Traces ./app, and keeps what it should give however its DWARF is stored.
expect() {
	rm -rf run
	"$TRACESIM" -o run ./app
	sed 's/^/0x/' run/truth-10.txt | llvm-symbolizer --obj=app |
		awk -v RS= -F '\n' '{ print $1 }' | tally >innermost
	has innermost ' add_to_tally$'
	cscov run --elf app --format=lcov >whole.info 2>/dev/null
}

# agrees INPUT-AND-OPTION...
agrees() {
	run csreport --format=folded "$@"
	lacks err 'DWARF'
	awk '{ n = split($1, frames, ";"); sum[frames[n]] += $2 }
	     END { for (name in sum) print sum[name], name }' out | sort -k1,1nr -k2 >counts
	same innermost counts
	run cscov --format=lcov "$@"
	same whole.info out
}

# is_missed PATTERN INPUT-AND-OPTION...
is_missed() {
	pattern=$1
	shift
	run csreport --format=folded "$@"
	has err "warning: app: inlined functions are missing.*$pattern"
	equal 'warnings' 1 "$(grep -c 'DWARF' err)"
	exits 4 cscov --fail-under 1 "$@"
	has err "$pattern"
	has err 'coverage may be too high or too low: part of the DWARF of app is missing'
	has out ' count_twice$'
}

# install_app: a stripped ./app in a new root, with its debug file, and a recording of it.
install_app() {
	id=$(build_id app)
	debug=root/usr/lib/debug/.build-id/$(echo "$id" | sed 's|..|&/|').debug
	rm -rf root tree
	mkdir -p root/bin "${debug%/*}" root/usr/lib/debug/.dwz tree/deep
	$a64-objcopy --only-keep-debug --compress-debug-sections app "$debug"
	$a64-strip app -o root/bin/app
	mapping 7 400000 1000 /bin/app "$id" | one_thread run
}

# supplement LINK [DWZ-OPTION]: moves most of app's DWARF to ./common.debug.
supplement() {
	cp whole app
	cp whole twin
	dwz -m common.debug -M "$@" app twin
	install_app
}

build $a64-gcc -g
expect
cp app whole
shared=root/usr/lib/debug/.dwz/common.debug
for link in /usr/lib/debug/.dwz/common.debug ../../.dwz/common.debug; do
	for form in '' --dwarf-5; do
		supplement $link $form
		is_missed "needs $link, which was not found" --sysroot root
		agrees --sysroot root --elf common.debug
		cp common.debug tree/deep
		agrees --sysroot root --symdir tree
		$a64-objcopy --compress-debug-sections common.debug $shared
		agrees --sysroot root
	done
done

# By build ID alone: in a root, in a tree, given, and from debuginfod.
supplement /nowhere/common.debug
common=$(build_id common.debug)
cp common.debug tree/deep/renamed
agrees --sysroot root --symdir tree
agrees --sysroot root --elf tree/deep/renamed
mkdir -p "server/buildid/$common"
cp common.debug "server/buildid/$common/debuginfo"
DEBUGINFOD_URLS=file://$work/server DEBUGINFOD_CACHE_PATH=$work/cache agrees --sysroot root
unset DEBUGINFOD_URLS
by_id=root/usr/lib/debug/.build-id/$(echo "$common" | sed 's|..|&/|').debug
mkdir -p "${by_id%/*}"
mv common.debug "$by_id"
agrees --sysroot root

# The host has another build's supplement at that path, whose names must not appear.
mkdir host
supplement "$work/host/common.debug"
$a64-objcopy --remove-section .note.gnu.build-id common.debug bare
numbers 4 4 4 3 554e47 1234 >note
$a64-objcopy --add-section .note.gnu.build-id=note bare host/common.debug
is_missed 'host/common.debug belongs to another build' --sysroot root
run csreport --format=folded --sysroot root
lacks out 'add_to_tally'
head -c 200 common.debug >host/common.debug
is_missed 'host/common.debug: truncated' --sysroot root

# A supplement that has nothing but strings.
cp whole app
echo 'int add_to_tally, count_values, count_twice;' >twin.c
$a64-gcc -g -nostdlib -shared twin.c -o twin
dwz -m common.debug app twin
readelf -S common.debug >sections
lacks sections 'debug_info'
agrees run --elf app

# Split DWARF from each compiler, in each version. With one section for a unit's code, ranges count
# from the skeleton's address.
clang="clang --target=$a64"
for compiler in "$a64-gcc -gdwarf-4" "$a64-gcc -gdwarf-5" "$a32-gcc -gdwarf-5 -ffunction-sections" \
	"$a64-gcc -gdwarf-5 -fdebug-types-section" "$clang -gdwarf-4 -fsplit-dwarf-inlining" \
	"$clang -gdwarf-5"; do
	# shellcheck disable=SC2086
	build $compiler
	expect
	# shellcheck disable=SC2086
	build $compiler -gsplit-dwarf
	agrees run --elf app
	case $compiler in
	*gcc*-4) $a64-dwp -e app ;;
	*gcc*) continue ;; # Debian 12 has no tool that packs these
	*) llvm-dwp -e app -o app.dwp ;;
	esac
	rm ./*.dwo
	agrees run --elf app
done

# The places for a package, and for split units.
install_app
mv app.dwp packed
is_missed 'needs part[1-3].dwo, which was not found' --sysroot root
agrees --sysroot root --elf packed
for place in root/bin/app.dwp root/usr/lib/debug/bin/app.dwp "$debug.dwp" tree/deep/app-1.0.dwp; do
	mkdir -p "${place%/*}"
	cp packed "$place"
	agrees --sysroot root --symdir tree
	rm "$place"
done
# shellcheck disable=SC2086
build $clang -gdwarf-5 -gsplit-dwarf
install_app
mkdir -p away "root$work"
mv ./*.dwo away
agrees --sysroot root --elf away/part1.dwo --elf away/part2.dwo --elf away/part3.dwo
for place in root/bin "root$work" tree/deep; do
	cp away/* "$place"
	agrees --sysroot root --symdir tree
	rm "$place"/*.dwo
done
llvm-dwp away/part1.dwo away/part3.dwo -o root/bin/app.dwp
is_missed 'needs part2.dwo, and .*app.dwp has only some' --sysroot root
cp away/part1.dwo tree/part2.dwo
is_missed 'tree/part2.dwo belongs to another build' --sysroot root --symdir tree
cp away/part2.dwo tree/deep
agrees --sysroot root --symdir tree
