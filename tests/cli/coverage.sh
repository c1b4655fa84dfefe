#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# cscov: scope, formats, merging and mistakes.
# shellcheck disable=SC2086
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

mkdir -p src/coverage
cp "$top_srcdir/tests/coverage/"*.[ch] src/coverage
cp "$top_srcdir/tests/programs/calculator.c" src
sources='src/coverage/main.c src/coverage/library.c'

# record FOLDER PROGRAM [ARGUMENT]...
record() {
	rm -rf "$1"
	"$TRACESIM" --perf=per-thread --sysroot=/usr/$a64 -o "$@"
}

# Of the JSON report in out.
function_counts() {
	jq -r '[.files[] | select(.path) | .by_function[] | "\(.name)=\(.count)"] | sort | join(" ")' out
}

line() {
	jq -r ".files[] | select(.path // \"\" | endswith(\"$1\")) | .by_line[] | select(.line == $2) |
		\"\(.count)\(if .unproven then \"?\" else \"\" end)\"" out
}

# Debug information in all its forms. A header's function is one, by whatever path it was reached.
for compiler in $a64-gcc "clang --target=$a64 -fuse-ld=lld"; do
	for flags in -gdwarf-4 '-gdwarf-5 -gz -O2'; do
		$compiler $flags -ffunction-sections -Wl,--gc-sections,--build-id $sources -o program
		record run ./program
		run cscov run/perf.data --sysroot run/sysroot --json
		equal "$compiler $flags" 'main=1 scale=1 store=2 twice=2' "$(function_counts)"
		equal 'a missed line' 0 "$(line main.c 17)"
		equal 'discarded code' 0 "$(line library.c 15 | wc -l)"
		holds ".[0] | (.files | map(select(.path)) | length) == 3 and
			(.units | map(.optimised) | unique) == [(\"$flags\" | test(\"O2\"))]"
	done
done

mv out whole.json
$a64-objcopy --only-keep-debug --compress-debug-sections program program.debug
$a64-strip run/sysroot/usr/bin/program
run cscov run/perf.data --sysroot run/sysroot --elf program.debug --json
same whole.json out

# Not every libelf reads zstd.
if $a64-objcopy --only-keep-debug --compress-debug-sections=zstd program program.debug; then
	run cscov run/perf.data --sysroot run/sysroot --elf program.debug --json
	if ! cmp -s whole.json out; then
		has err 'warning: .* zstd-compressed line tables of program; run objcopy'
		exits 4 cscov run/perf.data --sysroot run/sysroot --elf program.debug \
			--fail-under functions=1
	fi
fi

# Without DWARF.
$a64-strip -g program -o run/sysroot/usr/bin/program
set -- run/perf.data --sysroot run/sysroot
run cscov "$@"
has out '^Scope: program \(the main program'
has out '^Ran, but left out: ld-linux-aarch64.so.1, libc.so.6'
has out ' 2 calls .* store$'
has err 'note: no line tables in program'
run cscov "$@" --json --fail-under functions=50
holds ".[0] | .lines.total == 0 and
	[.branches, .instructions] == $(jq -c '[.branches, .instructions]' whole.json)"
exits 1 cscov "$@" --fail-under 50
has err 'no source lines to measure'
exits 1 cscov "$@" --format=lcov -o never
has err 'needs source lines'
[ ! -e never ] || fail 'a file was left'
exits 2 cscov "$@" --include '*.c'
run cscov "$@" --object 'ld-*' --object program --json
holds '.[0].scope | .rule == "named" and (.objects | length) == 2 and .left_out[0].name == "libc.so.6"'
exits 2 cscov "$@" --object nothing
has err "no object is called 'nothing'.* libc.so.6, program"

# A destructor is one function, and a thunk none. At -O2 the thunk holds a copy of its method.
for level in -O0 -O2; do
	$a64-g++ -g $level -fno-rtti -fno-exceptions -nostdlib -static -e start \
		"$top_srcdir/tests/coverage/classes.cc" -o classes
	"$TRACESIM" -o classes$level ./classes
	run cscov classes$level --elf classes --json
	equal "C++ at $level" 'Base::~Base()=1 Both::get()=2 Both::~Both()=1' \
		"$(function_counts | tr ' ' '\n' | grep -E '~|Both::get' | xargs)"
done
run cscov classes-O0 --elf classes-O0/classes --format=cobertura
equal 'template instances' 'void store<int>() 3' "$(xmllint --xpath 'concat(
	//method[contains(@name, "store")][lines/line/@hits > 0 or @line-rate > 0]/@name, " ",
	count(//method[contains(@name, "store")][lines/line]))' out)"

# The instructions of `r = y * 3 + 7` are in an IT block, and so always run.
$a32-gcc -g -O2 $sources -o thumb
"$TRACESIM" --perf=per-thread --sysroot=/usr/$a32 -o thumb.run ./thumb
set -- thumb.run/perf.data --sysroot thumb.run/sysroot
run cscov "$@" --json
equal 'if-converted' '1 0?' "$(line library.c 8) $(line library.c 9)"
run cscov "$@" --json --accept-unproven
equal 'accepted' '1?' "$(line library.c 9)"
run cscov "$@" --format=annotate
has out '^ +\?{5}: +9: .*r = y \* 3 \+ 7;  \[unproven\]$'
has out '^ +#####: +15: .*return value \+ 1;$'
has out '^function discarded never called$'
has out '^ +1 +\| +0x[0-9a-f]+  b.*\[taken (#####, not taken 1|1, not taken #####)\]$'
has out '^Optimised units: (main.c, library.c|library.c, main.c)$'

# Globs, and source that has moved.
run cscov "$@" --include 'coverage/*.c' --exclude main.c --exclude typo --json
holds '.[0] | (.files | length) == 1 and .lines == .files[0].lines and [.units[].path] == [.files[].path]'
has err "warning: --exclude 'typo' matches no source file"
run cscov "$@" --include ./src/ --json
holds '.[0].files | length == 3'
exits 2 cscov "$@" --include elsewhere
has err 'leave no source file; .* such as /.*library.c'
mv src 'moved <&">'
run cscov "$@" --format=annotate
has err 'note: cannot read 3 source files.*--source-map'
has out '^ +#####: +15: $'
run cscov "$@" --format=annotate --source-map "$(pwd -P)/src=$PWD/moved <&\">" --include 'moved*'
has out 'return value \+ 1'
run cscov "$@" --format=cobertura --source-map "$(pwd -P)/src=/moved <&\">"
equal 'a name in XML' '/moved <&">/coverage' "$(xmllint --xpath 'string(//source)' out)"
run cscov "$@" --format=lcov --source-map "$(pwd -P)/src=/<b>$(printf '\nDA:1,1')"
has out '^SF:/_b__DA:1,1/coverage/main.c$'
mv 'moved <&">' src

# Two runs, at different load addresses, and their sum.
$a64-gcc -g -O2 src/calculator.c -o calculator
record one ./calculator 'x=3+4*5' 'sqrt(x*x)-1/0'
record two /usr/$a64/lib/ld-linux-aarch64.so.1 ./calculator 'bits prime 90' '(2' '7%4'
roots='--sysroot one/sysroot --sysroot two/sysroot'
run csdecode one/perf.data two/perf.data $roots --format=summary --json
holds '.[0].images | map(select(.path | endswith("calculator")).load_address) | unique | length == 2'
for name in one two; do
	run cscov $name/perf.data $roots --format=lcov -o $name.info --save $name.counts
done
run cscov one/perf.data two/perf.data $roots --format=lcov -o both.info
run cscov two.counts one.counts $roots --format=lcov
same both.info out
lcov -q --rc lcov_branch_coverage=1 -a one.info -a two.info -o added.info 2>/dev/null
grep -E '^(SF|FNDA|BRDA|DA|[LFB][A-Z]*[FH]):' added.info | sort >expected
grep -E '^(SF|FNDA|BRDA|DA|[LFB][A-Z]*[FH]):' both.info | sort >actual
same expected actual
! cmp -s one.info both.info || fail 'the second run added nothing'

# All formats have the same totals.
set -- one.counts two.counts $roots --include calculator.c
run cscov "$@" --json
totals=$(jq -r '[(.lines, .branches, .functions) | .covered, .total] | join(" ")' out)
run cscov "$@" --format=lcov -o both.info
run genhtml --branch-coverage -o by-hand both.info
[ ! -s err ] || fail "genhtml warns: $(cat err)"
equal genhtml "$totals" "$(for what in lines branches functions; do
	sed -n "s/.*(\([0-9]*\) of \([0-9]*\) $what)/\1 \2/p" out
done | xargs)"
run cscov "$@" --format=cobertura
equal cobertura "$totals" "$(xmllint --xpath 'concat(
	count(//class/lines/line[@hits > 0]), " ", count(//class/lines/line), " ",
	/coverage/@branches-covered, " ", /coverage/@branches-valid, " ",
	count(//method[lines/line/@hits > 0]), " ", count(//method))' out)"
equal 'a name in the project' src/calculator.c "$(xmllint --xpath 'string(//@filename)' out)"
run cscov "$@"
has out "^ *$(echo "$totals" | awk '{ print $1 "/" $2 " .* " $5 "/" $6 " .* " $3 "/" $4 }') .* Total$"

run cscov "$@" --format=html -o pages/
has pages/index.html 'Branches:'
exits 1 cscov "$@" --format=html -o both.info
has err 'give -o a folder'
mkdir bin
exits 1 env PATH="$top_builddir:$work/bin" cscov "$@" --format=html
has err 'cannot run genhtml: .*install the package lcov'

# Thresholds are exact, and the report is still written.
percent=$(echo "$totals" | awk '{ printf "%.4f", int(1e6 * $1 / $2) / 1e4 }')
run cscov "$@" --fail-under "$percent" --fail-under branches=1%
exits 4 cscov "$@" --fail-under "lines=${percent}99" -o report
has err "^cscov: [0-9]+ of [0-9]+ lines are covered: .* under ${percent}99%"
has report 'Total$'
exits 4 cscov "$@" --fail-under 1 --fail-under instructions=100
for wrong in 101 -1 '' . 8x lines= files=5 99999999999999999999999; do
	exits 2 cscov "$@" --fail-under="$wrong"
done
exits 2 cscov "$@" --format=lcov --json
exits 2 cscov "$@" --format=pdf

# Another build of the same path.
mv calculator first
$a64-gcc -g -nostdlib -static "$top_srcdir/tests/coverage/padding.S" -o calculator
record three ./calculator
set -- one/perf.data three/perf.data --sysroot one/sysroot --sysroot three/sysroot
exits 1 cscov "$@"
has err 'different builds of /usr/bin/calculator.* --object'
id=$(build_id first | cut -c 1-12)
run cscov "$@" --object "$id" --format=lcov
same one.info out

# Each snapshot brings its own copy of the code.
cp -R "$fixtures/sort" copy
run cscov "$fixtures/sort" --json
once=$(jq -c '[.instructions, (.files[0].by_function | map(2 * .count))]' out)
run cscov "$fixtures/sort" copy --json
equal 'two snapshots' "$once" "$(jq -c '[.instructions, (.files[0].by_function | map(.count))]' out)"

# A binary that never ran is all zeros.
run cscov copy --elf copy/sort --elf thumb@0x10000 --object thumb --json
holds '.[0] | .lines.total > 10 and .lines.covered == 0 and .instructions.covered == 0'

# Lost trace.
"$TRACESIM" --overflow=3000 --max-instructions=20000 -o lossy copy/sort
set -- lossy --elf copy/sort
for format in summary annotate cobertura lcov; do
	run cscov "$@" --format=$format
	has out 'lower.bound'
	has err 'warning: .* coverage is a lower bound'
done
exits 3 cscov "$@" --json --strict --fail-under 100
holds '.[0] | .lower_bound and (.health.complete | not)'
