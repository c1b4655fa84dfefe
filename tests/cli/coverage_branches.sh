#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# The cases of jump tables, against the compiler's labels and QEMU; and hidden conditions.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

source=$top_srcdir/tests/coverage/switches.c

# check COMPILER...
check() {
	"$@" -g -static "$source" -o program
	rm -rf trace
	"$TRACESIM" -o trace ./program
	cp trace/truth-*.txt truth
	run cscov trace --elf program --include switches.c --format=annotate --json
	last="$*"
	jq '[.files[].by_line[].code[]?]' out >code
	jump=$(jq -r '.[] | select(.cases) | .address[2:]' code)
	# Fourteen cases have code of their own, and 8 leads to the end.
	equal 'the targets' 15 "$(jq .branches.cases out)"
	# What ran after the jump, or after the branch that is its table's entry.
	jq -r '.[].cases[]? | "\(.target[2:]) \(.count)"' code >cases
	awk -v jump="$jump" 'NR == FNR { target[$1]; next }
		wait && $1 in target { ran[$1]++; wait = 0 }
		wait { wait-- }
		$1 == jump { wait = 2 }
		END { for (at in ran) print at, ran[at] }' cases truth | sort >expected
	# The branch after A32's conditional jump leads to the end too, but is not the table's.
	if [ "$(jq '.[] | select(.cases) | .not_taken // 0' code)" = 1 ]; then
		end=$(grep -A 2 -x "$jump" truth | grep -A 1 -x "$(printf %x $((0x$jump + 4)))" | tail -n 1)
		awk -v end="$end" '{ print $1, $2 - ($1 == end) }' expected >fewer
		mv fewer expected
	fi
	grep -v ' 0$' cases | sort >actual
	same expected actual
	holds '.[0].branches | .cases_covered == 7 and
		.total == .cases + 2 * (.both + .neither + .taken_only + .not_taken_only)'
}

for level in -O0 -O2; do
	check clang --target=$a64 $level
	check clang --target=$a32 -mthumb $level
	check clang --target=$a32 -marm $level
	check $a32-gcc -mthumb $level
	check $a32-gcc -marm $level
done
check $a32-gcc -marm -O2 -fno-pie
check $a32-gcc -mthumb -O0 -fno-pie
hidden() {
	jq -r '[.files[].by_function[] | select(.name == "all_three" or .name == "pick") |
		.branches | "\(.total)+\(.hidden)"] | join(" ")' out
}
equal 'branches for all conditions' '6+0 2+0' "$(hidden)"
check $a32-gcc -mthumb -O2
equal 'an IT block' 0+1 "$(hidden | cut -d ' ' -f 2)"
check $a64-gcc -O2 --param case-values-threshold=4
equal 'ccmp and csel' '2+2 0+1' "$(hidden)"
totals=$(jq -r '.branches | "\(.covered) \(.total)"' out)
count=$(jq .branches.hidden out)

set -- trace --elf program --include switches.c
run cscov "$@" --fail-under branches=1
has out 'Branches  Hidden'
has out '1/2 +50\.0% +2 .* all_three$'
has out '^Cases of jump tables: 7 of 15 taken$'
has err "leaves out $count hidden conditions"
run cscov "$@" --format=annotate
has out "^Total: .* branches [0-9/]+ \([0-9.]+%\), $count hidden conditions"
has out 'ccmp .*\[hidden condition\]$'
equal 'missed cases' 8 "$(grep -c '#####  .* case at 0x' out)"
run cscov "$@" --format=cobertura
has out "Hidden conditions.*: $count "
run cscov "$@" --format=html -o pages
has pages/index.html "hidden conditions: $count"
run cscov "$@" --format=lcov -o all.info
run lcov --rc lcov_branch_coverage=1 --summary all.info
equal lcov "$totals" "$(sed -n 's/.*(\([0-9]*\) of \([0-9]*\) branches)/\1 \2/p' out err)"

# Armv6-M's tables are not read, and so are hidden.
for level in -O2 -Os; do
	$a32-gcc -mcpu=cortex-m0 -mfloat-abi=soft -g $level -nostdlib -fno-pie -static -e main -x c - \
		-o small <<-'END'
		volatile int v;
		void __gnu_thumb1_case_uqi(void) {}
		#define C(n) case n: v = v * n + n; v = n; break;
		int main(void) { switch (v) { C(0) C(1) C(2) C(3) C(4) C(5) C(6) } return 0; }
	END
	run cscov "$fixtures/firmware" --elf small@0x10000000 --object small --json
	holds '.[0].branches | .hidden == 1 and .cases == 0'
done
