#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Builds and sources that could make code which never ran look covered.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

# trace COMPILER-COMMAND...: of a static program.
trace() {
	"$@" -static -o program
	rm -rf trace
	"$TRACESIM" -o trace ./program >/dev/null
}

# cover EXIT-CODE [OPTION]...
cover() {
	code=$1
	shift
	exits "$code" cscov trace --elf program "$@"
}

echo "lambdas, to which GCC gives no names of their own"
cat >lambdas.cc <<'END'
volatile int v, zero;
int main()
{
	auto used = [](int a) { v = a; }; auto unused = [](int a) { v = -a; };
	auto generic = [](auto a) { v += a; };
	used(1);
	if (zero)
		unused(2), generic(3);
}
END
for level in -O0 -O2; do
	trace $a64-g++ -g $level lambdas.cc
	cover 0 --include lambdas.cc --json
	holds '.[0].files[0].by_function | length == 4 and
		(map(select(.count > 0).name) | sort) == ["main", "{lambda at lambdas.cc:4:15}::operator()"]'
done

echo "optimisation that the switches do not show, or without GCC's marks"
cat >tails.c <<'END'
#include <stdio.h>
volatile int v, one = 1;
static inline int scale(int x) /* never */
{
	return x * 3 + 7; /* never */
}
__attribute__((noinline)) int choose(int x, int y)
{
	if (x > 1000)
		y = scale(y); /* never */
	return y;
}
__attribute__((noinline)) int check(int a, int b)
{
	if (a < 0) {
		puts("bad"); /* never */
		return -1; /* never */
	}
	v = a; /* ran */
	if (b > 0) {
		puts("bad");
		return -1;
	}
	return 0; /* never */
}
int main(void)
{
	v = choose(one, one) + check(one, one); /* ran */
	return 0;
}
END
echo '#pragma GCC optimize("O2")' >pragma.h
for options in '-O2 -g' '-g -include pragma.h' '-O2 -g -gno-record-gcc-switches' '-O2 -g1'; do
	# shellcheck disable=SC2086
	trace $a64-gcc $options tails.c
	cover 0 --include tails.c --format=annotate
	lacks out '^ *[0-9]+\*?:.*/\* never \*/'
	equal "lines that ran, with $options" 2 "$(grep -Ec '^ *[0-9]+\*?:.*/\* ran \*/' out)"
	cover 0 --include tails.c --json
	holds '.[0] | .units[0].optimised and all(.files[0].by_function[]; .name != "scale" or .count == 0)'
done

echo "a source that has changed since the build"
printf 'volatile int v;\nint main(void)\n{\n\tv++;\n\tv++;\n\treturn 0;\n}\n' >old.c
cp old.c edited.c
trace $a64-gcc -g edited.c
diff -u /dev/null edited.c >change.diff || :
cover 0 --changed change.diff --fail-under 100
sed '3a\\tif (v)\n\t\tv = 0;' old.c >edited.c
diff -u old.c edited.c >change.diff || :
cover 4 --changed change.diff --fail-under 100
has err 'edited.c is not the text that was compiled'
cover 0 --include edited.c --fail-under 100
has err 'warning: .*edited.c is not the text that was compiled'
# As under distcc, whose columns are those of the preprocessor's output.
printf '#define ADD(x) ((x) + (x) + (x))\nint main(int n, char **v)\n{\n\tn   =   ADD(n)   +   !v;\n\treturn !n;\n}\n' >macro.c
printf '#include <assert.h>\nint checked(int x)\n{\n\tassert(x);\n\treturn x;\n}\n' >>macro.c
$a64-gcc -E macro.c -o macro.i
trace $a64-gcc -g macro.i
cover 0 --include macro.c
lacks err 'not the text'

echo "a diff that does not show a source's lines"
for entry in 'Binary files a/macro.c and b/macro.c differ' 'Binary files old.c and macro.c differ' \
	'diff --git a/macro.c b/macro.c\nGIT binary patch\nliteral 0'; do
	printf '%b\n' "$entry" >change.diff
	cover 2 --changed change.diff
	has err 'macro.c for a binary file.*--text'
done
for name in logo.png testdata/macro.c; do
	echo "Binary files a/$name and b/$name differ" >change.diff
	cover 0 --changed change.diff --fail-under 100
done

echo "two sources with one relative path"
for name in used unused; do
	mkdir $name
	printf 'int %s(int x)\n{\n\treturn x + 1;\n}\n' $name >$name/util.c
	(cd $name && $a64-gcc -g -c "-ffile-prefix-map=$PWD=." util.c)
done
echo 'int used(int); int main(void) { return used(-1); }' >main.c
trace $a64-gcc -g main.c used/util.o unused/util.o
cover 4 --include '*.c' --fail-under 100
has err 'same lines of util.c, which may be several files'
# One file that is compiled twice is known by its text.
printf 'int NAME(int x)\n{\n\treturn x + 1;\n}\n' >util.c
for name in used unused; do
	$a64-gcc -g -c "-ffile-prefix-map=$PWD=." -DNAME=$name util.c -o $name.o
done
trace $a64-gcc -g main.c used.o unused.o
cover 0 --include '*.c' --fail-under 100

echo "another build than the one in a snapshot's memory"
sed -i 's/x + 1/x + 2/' util.c
$a64-gcc -g -c -DNAME=unused util.c -o unused.o
$a64-gcc -g -static main.c used.o unused.o -o program
cover 4 --include main.c --fail-under 100
has err "differs from the snapshot's memory"
cover 0 --include main.c --fail-under 100 --ignore-build-id
