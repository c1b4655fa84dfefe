#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# check.sh ARCHITECTURE: the checks of tests/debian/run, on the packages in $root.
# shellcheck source=tests/cli/pprof_helpers.sh
. "${top_srcdir:?run this through tests/debian/run}/tests/cli/pprof_helpers.sh"
# shellcheck source=tests/cli/gdb_helpers.sh
. "$top_srcdir/tests/cli/gdb_helpers.sh"

here=$top_srcdir/tests/debian
root=${root:?}
tools=$a64
[ "$1" = arm64 ] || tools=$a32

# trace ARGUMENT...: trace/sysroot then has the files that were mapped, and no debug files. The
# loader's work grows with the environment.
trace() {
	rm -rf trace
	run env -i PATH="$PATH" "$top_builddir/tests/tracesim" --perf=per-thread --slice=0 \
		--sysroot="$root" -o trace "$@"
	perf script -i trace/perf.data --show-mmap-events --no-itrace 2>/dev/null |
		sed -n 's/.*\[0x\([0-9a-f]*\)(0x\([0-9a-f]*\)) @ 0 .* r-xp /\1 \2 /p' >mappings
}

# exports PATH...: of these mapped files, as "START END OBJECT:ADDRESS" for calls.awk.
exports() {
	for path; do
		base=$(awk -v path="$path" '$3 == path { print $1 }' mappings)
		"$tools-nm" -DS --defined-only "trace/sysroot$path" | while read -r value size type _; do
			case $type in T | W)
				start=$((0x$value & ~1))
				printf '%016x %016x %s:0x%x\n' $((0x$base + start)) \
					$((0x$base + start + 0x$size)) "${path##*/}" $start
				;;
			esac
		done
	done | sort -u >exports
}

# costs FILE OPTION...: "OBJECT:ADDRESS CALLS TOTAL" of the exported functions, by csreport.
costs() {
	file=$1
	shift
	run csreport trace/perf.data --strict --call-graph --no-inline --json "$@"
	jq -r '.functions[] | select(.address and .calls > 0) |
		"\(.object):\(.address) \(.calls) \(.total)"' out |
		awk 'NR == FNR { exported[$3]; next } $1 in exported' exports - >"$file"
}

# close_to WHAT LEAST EXPECTED ACTUAL: they have the same functions, at least that many, and each
# one's calls and cost are within 1%.
close_to() {
	between "$1: functions" "$2" 10000 "$(lines "$3")"
	equal "$1: functions" "$(lines "$3")" "$(lines "$4")"
	awk 'function off(a, b) { return 100 * (a > b ? a - b : b - a) > a }
		NR == FNR { calls[$1] = $2; total[$1] = $3; next }
		off(calls[$1] + 0, $2) || off(total[$1] + 0, $3) { print $0, "for", calls[$1], total[$1] }' \
		"$3" "$4" >wrong
	[ ! -s wrong ] || fail "$1: $(lines wrong) are off by more than 1%: $(head wrong)"
	echo "figure: $1: $(sort "$3" "$4" | uniq -d | wc -l) of $(lines "$3") functions are exact"
}

# names_agree PROGRAM LEAST: what QEMU ran in the program, summed by gdb's function and
# inlined frames for each address, is what the profile has. gdb calls a clone such as f.part.0 just f.
names_agree() {
	program=$root$1 least=$2
	awk "$awk_hex"'
		NR == 1 { base = hex($1); size = hex($2) }
		NR != FNR { count[$1]++ }
		END {
			for (address in count)
				if ((offset = hex(address) - base) >= 0 && offset < size)
					print count[address], offset
		}' mappings trace/thread-1000.txt >addresses
	run gdb-multiarch -nx -batch -iex "set debug-file-directory $root/usr/lib/debug" \
		-x "$here/frames.py" "$program"
	sort -k 2 out >by-gdb
	between "lists of frames in $program" "$least" 10000 "$(lines by-gdb)"
	# Without the libraries' debug files, whose static functions may have the same names.
	cp -R trace/sysroot own
	debug=usr/lib/debug/.build-id/$(build_id "$program" | sed 's|..|&/|').debug
	(cd "$root" && cp -R --parents "$debug" usr/lib/debug/.dwz "$work/own")
	run csreport trace/perf.data --strict --format=pprof --sysroot own
	samples
	awk 'NR == FNR { own[$NF]; next }
		{
			frames = ""
			for (i = 3; i == 3 || $(i - 1) ~ /\*$/; i++) {
				name = $i
				sub(/[.:].*/, "", name)
				frames = frames " " name
			}
			if (name in own)
				count[frames] += $1
		}
		END { for (frames in count) print count[frames] frames }' by-gdb samples | sort -k 2 >ours
	same by-gdb ours
	echo "figure: ${program##*/}: gdb gives $(lines by-gdb) lists of frames," \
		"$(awk 'NF > 2' by-gdb | wc -l) with inlined ones"
}

# Lua, whose debug files are made by dwz.
trace --stack-pointers "$root/usr/bin/lua5.4" "$here/script.lua"
has trace/output.txt 'false.caught'
names_agree /usr/bin/lua5.4 500
exports /usr/bin/lua5.4 "/lib/$tools/libc.so.6"
awk -f "$here/calls.awk" exports trace/stack-pointers.txt >by-qemu
costs named --sysroot "$root"
has out '"luaV_execute"'
costs stripped --sysroot trace/sysroot
lacks out '"luaV_execute"'
close_to "Lua with symbols, against QEMU" 100 by-qemu named
close_to "Lua stripped, against symbols" 100 named stripped

# gdb on Lua's trace, against gdb on the live Lua. That seeds its hashes from the time, so a library
# with a clock that stands still takes the place of readline, which a script does not need.
mkdir still
cp -R "$root/lib" "$root/usr" still
rm "still/lib/$tools/libreadline.so.8"
echo 'char *rl_readline_name; void readline(void) {} void add_history(void) {}
	long time(long *now) { return 1; }' >time.c
"$tools-gcc" -g -shared -fPIC time.c -o "still/lib/$tools/libreadline.so.8"
set -- "$work/still" "$work/still/usr/bin/lua5.4" "$here/script.lua"
rm -rf trace
run "$top_builddir/tests/tracesim" --perf=per-thread --slice=0 -o trace --sysroot "$@"
random_places trace 320 >places
on_qemu "${tools%%-*}" "$@" <places
backtraces >live
printf 'monitor goto start\nstepi\n' | cat - places | on_trace '' 'trace/perf.data --sysroot still'
backtraces >traced
equal backtraces '320 320' "$(lines live) $(lines traced)"
# Only places under main() count. gdb cannot unwind the live program in some hand-written code, and
# before main() it finds other tail calls there, since it has fewer libraries. In longjmp's
# assembly, the unwind tables give the destination as the caller.
grep -nE ' main \([^#]*$' live | grep -Ev '_dl_runtime_resolve|_longjmp(_chk)? \(\) ' >expected
grep -n '' traced | awk -F : 'NR == FNR { intact[$1]; next } $1 in intact' expected - >got
between 'whole live backtraces' 200 320 "$(lines expected)"
same expected got
echo "figure: gdb: $(lines got) backtraces in Lua equal the live ones, with $(grep -o '#' got | wc -l) frames"

# SQLite's shell and library, whose symbols are not in the main archive. This is the slowest check,
# and on arm64 unwind tables leave nothing to guess.
if [ "$tools" = $a32 ]; then
	trace --stack-pointers "$root/usr/bin/sqlite3" -init /dev/null :memory: \
		"$(sed /^--/d "$here/queries.sql")"
	has trace/output.txt '^ROW 4.3.7'
	exports "/usr/lib/$tools/libsqlite3.so.0" "/lib/$tools/libc.so.6"
	awk -f "$here/calls.awk" exports trace/stack-pointers.txt >by-qemu
	costs stripped --sysroot trace/sysroot
	close_to "SQLite stripped, against QEMU" 400 by-qemu stripped
fi

# Its static library has a symbol table, though no DWARF.
"$tools-gcc" -O2 -rdynamic "$top_srcdir/tests/programs/bench_sqlite.c" \
	"$root/usr/lib/$tools/libsqlite3.a" -lm -o shop
trace --fast ./shop 1 12
exports /usr/bin/shop
costs named --sysroot trace/sysroot
has out '"openDatabase"'
"$tools-strip" shop -o trace/sysroot/usr/bin/shop
costs stripped --sysroot trace/sysroot
lacks out '"openDatabase"'
close_to "SQLite stripped, against symbols" 300 named stripped
