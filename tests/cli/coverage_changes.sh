#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# What counts in CI: the lines of a diff, against git blame; markers, against lcov; the scope.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

command -v git >/dev/null || skip 'git is not installed'
export HOME="$work" GIT_CONFIG_NOSYSTEM=1 PERF_BUILDID_DIR="$work/no-cache"
unset DEBUGINFOD_URLS GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
odd=$(printf 'src/a b\303\251.c')

commit() {
	git add -- '*.c' README
	git -c user.name=test -c user.email=test@example.org commit -qm "$1"
}

# The lines of the JSON report in out, as "PATH:LINE COUNT".
listed() {
	jq -r --arg top "$(pwd -P)/" '.files[] | select(.path) | (.path | ltrimstr($top)) as $path |
		.by_line[] | "\($path):\(.line) \(.count)"' out | sort
}

git init -q . 2>/dev/null
mkdir src
cat >old <<'END'
int other(int), inner(int);
int untouched(int x)
{
	return x + 1;
}
int main(int argc, char **argv)
{
	int sum = other(argc) + inner(argc);
	/* new */ sum += 2;
	if (argc > 5) {
		/* new */ sum = untouched(sum);
		/* new */ sum++;
	}
	/* new */
	return sum == 0;
}
END
grep -v new old >util.c
printf 'int inner(int x)\n{\n\tx++;\n\tx++;\n\tx++;\n\tx++;\n\tx++;\n\tx++;\n\treturn x;\n}\n' >src/util.c
echo one >README
commit first
cp old util.c
printf 'int other(int x)\n{\n++ x;\n\treturn x;\n}' >"$odd"
echo two >>README
commit second
$a64-gcc -g -static util.c src/*.c -o program
"$TRACESIM" -o trace ./program
set -- trace --elf program

run cscov "$@" --json
listed >all
for file in util.c src/util.c "$odd"; do
	git blame -s -- "$file" | grep -n -v '^^' | sed "s|:.*| |; s|^|$file:|"
done | grep -F -f - all | grep -v ^src/util >expected
for options in -U3 -U0 --no-prefix; do
	git diff "$options" HEAD^ >change.diff
	run cscov "$@" --changed change.diff --json
	listed >actual
	same expected actual
done
holds '.[0] | .functions == {total: 2, covered: 2} and .changed.unmeasured == ["README"] and
	(.changed.missed | map(.line)) == [11, 12]'
exits 4 sh -c 'git diff HEAD^ | cscov trace --elf program --changed - --fail-under 80'
has out '^  /.*/util.c:11-12$'
has err '6 of 8 lines'
run cscov "$@" --changed change.diff --fail-under 70 --fail-under branches=100 --format=annotate
lacks out 'untouched\(int'

# The job in the manual.
mkdir runs build
cp program build
run cscov "$@" --save runs/1.counts
git update-ref refs/remotes/origin/main HEAD^
# shellcheck disable=SC2016
sed -n '/^```sh/,/^```$/{/```/!p}' "$top_srcdir/docs/ci.md" >job
exits 4 sh job
has out 'util.c:11-12$'
"$TRACESIM" -o more ./program 1 2 3 4 5
run cscov more --elf program --save runs/2.counts
run sh job

# From another folder the text tells the two util.c apart, and without the text nothing does.
mkdir away before
git diff HEAD^ >change.diff
run sh -c 'cd away && cscov ../trace --elf ../program --changed ../change.diff --json'
listed >actual
same expected actual
exits 2 cscov "$@" --changed change.diff --source-map "$(pwd -P)=/absent"
has err 'util.c of the diff may be .* or '
git show HEAD^:util.c >before/util.c
diff -u before/util.c ./util.c | sed 's/$/\r/' >plain.diff
run cscov "$@" --changed plain.diff --json
holds '.[0].lines == {total: 3, covered: 1, unproven: 0}'
sed 's/$/  /' change.diff >padded.diff
run cscov "$@" --changed padded.diff --json
listed >actual
same expected actual

# A change without code passes in every format. What is no diff of this source does not.
git diff HEAD^ README >text.diff
for format in summary annotate lcov cobertura html; do
	run cscov "$@" --changed text.diff --fail-under 100 --format=$format
	has err 'no changed line has code'
done
run cscov "$@" --changed /dev/null --fail-under 100
sed 's/sum++/sum--/' change.diff >stale.diff
exits 2 cscov "$@" --changed stale.diff
has err 'line 12 of .*util.c is not what the diff adds'
git diff --color HEAD^ >colour.diff
sed '$d' plain.diff >cut.diff
for wrong in colour.diff cut.diff program; do
	exits 1 cscov "$@" --changed $wrong
	has err "$wrong: line [0-9]+: .*give the whole output"
done
$a64-strip -g program -o bare
exits 2 cscov trace --elf bare --changed change.diff
has err 'no line tables'

# Markers.
cat >marked.c <<'END'
volatile int v;
/* LCOV_EXCL_START */
void debug(void) { if (v) v = 1; }
/* LCOV_EXCL_STOP */
int main(void) {
	if (v == 1) /* LCOV_EXCL_BR_LINE */
		debug(); /* LCOV_EXCL_LINE */
	if (v == 2) /* LCOV_EXCL_START */
		v = 3;
	if (v == 3) /* LCOV_EXCL_STOP */
		v = 4;
	if (v == 4) /* LCOV_EXCL_BR_START */
		v = 5;
	if (v == 5) /* LCOV_EXCL_BR_STOP */
		v = 6;
	return v; }
END
records() {
	sed -nE 's/^(DA:.*|FN:.*)/\1/p; s/^(BRDA:[0-9]+),.*/\1/p' "$1" | sort
}
$a64-gcc --coverage -static marked.c -o counted
qemu-aarch64 ./counted
$a64-gcc -g -static marked.c -o marked
"$TRACESIM" -o marked.trace ./marked
set -- marked.trace --elf marked --include marked.c
for option in --no-markers -q; do
	run lcov -c -d . --gcov-tool $a64-gcov --rc lcov_branch_coverage=1 $option -o gcov.info
	records gcov.info | sed -E 's/^(FN:[0-9]+),[0-9]+,/\1,/' >expected
	run cscov "$@" $option --format=lcov
	records out >actual
	same expected actual
done
run cscov "$@" --json
holds '.[0] | .scope.excluded_lines == 4 and .functions.total == 1 and .branches.total == 4'
sed -i /BR_STOP/s/LCOV// marked.c
run cscov "$@"
has out '^Excluded by markers: 4 lines'
has err 'warning: .*marked.c: LCOV_EXCL_BR_START excludes all the rest'

# A system's library is not in scope for having a debug file. One's own is.
echo 'int twice(int x) { return 2 * x; }' >twice.c
echo 'int twice(int); int main(void) { return twice(0); }' >user.c
$a64-gcc -g -shared -fPIC -Wl,--build-id twice.c -o libtwice.so
$a64-gcc -g user.c -L. -ltwice -Wl,-rpath,"$work" -o user
mkdir symbols
$a64-objcopy --only-keep-debug libtwice.so symbols/twice.debug
$a64-strip libtwice.so
"$TRACESIM" --perf=per-thread --sysroot=/usr/$a64 -o dynamic ./user
set -- dynamic/perf.data --sysroot dynamic/sysroot
run cscov "$@" --symdir symbols
has out '^Scope: libtwice.so, user '
installed=dynamic/sysroot/usr/lib/debug/.build-id/$(build_id libtwice.so | sed 's|..|&/|').debug
mkdir -p "${installed%/*}"
mv symbols/twice.debug "$installed"
run cscov "$@"
has out '^Scope: user '
has out '^System libraries, left out: libtwice.so '
run cscov "$@" --object 'libtwice*' --json
holds '.[0].lines == {total: 1, covered: 1, unproven: 0}'
