#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Conditions and MC/DC against Clang's instrumentation; saved paths, and the names of tests.
# shellcheck disable=SC2086
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

cp "$top_srcdir/tests/coverage/decisions.c" .

# trace NAME ARGUMENT...
trace() {
	name=$1
	shift
	rm -rf "$name"
	"$TRACESIM" -o "$name" ./program "$@"
}

# For each decision of several conditions, "LINE COVERED...". Then the totals of conditions.
ours() {
	jq -r '(.files[].decisions[] | select(.size > 1) |
		"\(.line) \(.by_condition | map(.taken.decided > 0 and .not_taken.decided > 0))"),
		"\(.conditions.covered) of \(.conditions.total)"' out
}

# On line 24 each condition goes both ways, but a is true only where c masks it.
$a64-gcc -g -static decisions.c -o program
trace one 0 3
trace two 4
trace both 0 3 4
set -- --elf program --include decisions.c
run cscov both "$@" --mcdc --json
ours >whole
has whole '^24 \[false,true,true\]$'
has whole '^33 \[false,true,true\]$'
holds '.[0].files[0].decisions[] | select(.line == 24).by_condition[0] |
	[.taken.count, .not_taken.count, .taken.vector] == [1, 2, ["taken", null, "not_taken"]]'
totals=$(jq -r '.mcdc | "\(.covered) of \(.total)"' out)
exits 4 cscov both "$@" --fail-under mcdc=100 --fail-under conditions=1 --format=annotate
has err "$totals conditions of MC/DC"
has out '^    always masked when it went to condition 3; needs the path 1 > 3 > 25:[0-9]+$'
run cscov both "$@" --mcdc --format=lcov
has out '^MCDC:24,3,t,0,0,0$'
equal lcov "$totals" "$(awk -F '[:,]' '/^MCDC/ { n++; hit[$2, $6] += $5 > 0 }
	END { for (at in hit) both += hit[at] == 2; print both, "of", n / 2 }' out)"

# Saved counts keep the paths and the tests, and merge in any order.
run cscov one "$@" --mcdc --test 'first one' --save one.counts --format=lcov
has out '^TN:first_one$'
run cscov two "$@" --mcdc --save unnamed.counts
run cscov unnamed.counts "$@" --test second --save two.counts
run cscov one.counts two.counts "$@" --save 12.counts
run cscov two.counts one.counts "$@" --save 21.counts
same 12.counts 21.counts
run cscov 12.counts "$@" --mcdc --json
ours >merged
same whole merged
holds '.[0] | .tests == ["first one", "second"] and (.files[0] |
	(.by_function[] | select(.name == "nested").tests) == ["first one"] and
	(.by_line[] | select(.line == 45).tests) == ["second"])'
sed 45d decisions.c | diff -u --label a/decisions.c --label b/decisions.c - decisions.c >change || :
run cscov 12.counts "$@" --changed change
equal 'the tests for a change' second "$(sed '1,/^Tests that ran/d' out | xargs)"
run cscov two "$@" --save plain.counts
run cscov plain.counts one.counts "$@" --save mixed.counts
for counts in plain.counts mixed.counts "$fixtures/saved/version-1.counts"; do
	exits 1 cscov "$counts" "$@" --mcdc
	has err 'have no MC/DC; save each run again'
done
exits 1 cscov one two.counts "$@" --mcdc
exits 2 cscov one "$@" --test ''

# The second version stays readable, and is still what is written.
version_2=$fixtures/saved/version-2.counts
run cscov "$version_2" --elf "$fixtures/saved/version-2.elf" --json --save again.counts
holds '.[0].tests == ["first", "second"]'
same "$version_2" again.counts
run cscov "$version_2" --elf "$fixtures/saved/version-2.elf" --source-map "/src=$PWD" --mcdc --json
ours >stored
same whole stored

# What cannot be recovered is in the total, and is never covered.
run cscov both "$@" --mcdc --json --source-map "$(pwd -P)=/absent"
holds '.[0].mcdc | .total > 20 and .covered == 0 and .unrecovered == .total'
$a64-gcc -g -O2 -static decisions.c -o program
trace all 0 1 2 3 4 5 6 7
run cscov all "$@" --mcdc --json
holds '.[0].mcdc | .total > 10 and .covered == 0 and .unrecovered == .total'
echo 'int main(int n, char **v) { return n > 5 && (v || n > 2); }' >value.c
clang --target=$a64 -g -static value.c -o program
trace value
run cscov value --elf program --mcdc --json
holds '.[0].mcdc == {total: 3, covered: 0, unrecovered: 3}'

# A switch has no conditions, even in a macro.
cat >switch.c <<'END'
#define ON(value) switch (value)
int main(int n, char **v) { ON(*v[0] & n) { case 2: return 1; case 9: return 2; case 70: return 3; }
	switch (n) { case 3: return 4; } return n == 5 ? main(1, v) : 0; }
END
$a64-gcc -g -static switch.c -o program
trace switch
run cscov switch --elf program --mcdc --json
holds '.[0].mcdc.total == 1'

# Neither a cast nor a jump that others share cuts a decision in two.
cat >whole.c <<'END'
#define DISTANCE(p, q) (((p) && (q)) ? (p) - (q) : 0)
int main(int n, char **v)
{
	int d
		= (int)DISTANCE(v[0], v[1]);
	while (1) {
		if (n > 9)
			continue;
		if (d || (v[0] == 0 && n == 3))
			break;
		d = 1;
	}
	while (1) {
		if (n++ < 3) {
			d++;
			continue;
		}
		if (d > 70 || (v[0] != 0 && n == 6))
			break;
	}
	return 0;
}
END
$a64-gcc -g -static whole.c -o program
trace shapes
run cscov shapes --elf program --mcdc --json
holds '.[0].files[0].decisions | map(.size) == [2, 1, 3, 1, 3]'

# Nor does a constant with an effect. GCC's own measure has half of these outcomes covered.
cat >effect.c <<'END'
static void f(void) {}
static void decide(int a, int b)
{
	if ((a && (f(), 1)) || b)
		f();
	if (b || (a && (f(), 1)))
		f();
}
int main(void) { decide(1, 0); decide(0, 1); }
END
$a64-gcc -g -static effect.c -o program
trace shapes
run cscov shapes --elf program --mcdc --json
holds '.[0] | .mcdc.covered == 0 and (.files[0].decisions | map(.size) == [2, 2])'

command -v llvm-cov-19 >/dev/null || skip 'clang-19 and llvm-19 are not installed'

# Clang wants pairs of vectors, which is stricter than masking, but not for these.
clang-19 -fprofile-instr-generate -fcoverage-mapping -fcoverage-mcdc decisions.c -o counted
for digits in '0 7' '1 2 3' '4 5 7' '0 1 2 3 4 5 6 7'; do
	LLVM_PROFILE_FILE=raw ./counted $digits
	llvm-profdata-19 merge raw -o profile
	llvm-cov-19 export counted --instr-profile profile | jq -r '.data[0].files[0] |
		(.mcdc_records | sort[] | "\(.[0]) \(.[-1])"),
		(.branches | "\(map(select(.[4] > 0 and .[5] > 0)) | length) of \(length)")' >"clang $digits"
done
for compiler in $a64-gcc "$a32-gcc -mthumb" "clang --target=$a64" "clang --target=$a32 -mthumb"; do
	$compiler -g -static decisions.c -o program
	for expected in clang\ *; do
		trace some ${expected#clang}
		run cscov some "$@" --mcdc --json
		last="$compiler: $expected"
		# Clang does not measure the decision on line 33.
		ours | grep -v '^33 ' >actual
		same "$expected" actual
	done
done
