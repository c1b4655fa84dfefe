#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# --diff across a rebuild gives what QEMU and addr2line say of each build.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

export HOME="$work"

cat >main.c <<'END'
#define SPIN(turns) for (volatile int i = 0; i < (turns); i++)
#define KEEP __attribute__((noipa))
void other(void);
static KEEP void step(void) { SPIN(10 * VERSION); }
static KEEP void steady(void) { SPIN(30); }
#if VERSION == 1
static KEEP void dropped(void) { SPIN(5); }
static KEEP void scale(int n) { SPIN(n); }
#else
static KEEP void added(void) { SPIN(6); }
static __attribute__((noinline)) void scale(int n) { SPIN(n); }
#define dropped added
#endif
void _start(void)
{
	step(), steady(), dropped(), scale(40), other();
	__asm__ volatile("mov x0, #0; mov x8, #93; svc #0");
}
END
cat >other.c <<'END'
static __attribute__((noipa)) void step(void) { for (volatile int i = 0; i < 90 / VERSION; i++); }
void other(void) { step(); __asm__(""); }
END

# Lines of "COUNT NAME FILE" for what a build ran.
truth_of() {
	sed 's/^/0x/' "$1/trace/thread-1000.txt" | $a64-addr2line -fse "$1/app" | paste - - |
		sed 's/\t/ /; s/:.*//; s/^scale[^ ]*/scale/' | tally
}

# The same from the report in out, for "." or ".baseline".
side() {
	jq -r ".functions[] | ($1 | .self) as \$self | select(\$self > 0) |
	       \"\\(\$self) \\(.name) \\(.unit // if .name == \"other\" then \"other.c\" else \"main.c\" end)\"" out |
		sort -k1,1nr -k2
}

for version in 1 2; do
	mkdir v$version
	$a64-gcc -O3 -g -nostdlib -static -Wl,--build-id -DVERSION=$version main.c other.c -o v$version/app
	"$TRACESIM" -o v$version/trace --perf=per-thread v$version/app
	"$TRACESIM" -o v$version/raw v$version/app
	truth_of v$version >v$version.truth
done
$a64-nm v2/app >symbols
has symbols 'scale\.constprop\.0'

compares() {
	run csreport --json --strict "$@"
	side .baseline >got
	same v1.truth got
	side . >got
	same v2.truth got
}

run csreport v1/trace/perf.data --elf v1/app --save v1.counts
run csreport v2/trace/perf.data --elf v2/app --save v2.counts
compares --diff v1.counts v2.counts --symdir .
compares --diff v1.counts v2/trace/perf.data --sysroot v2/trace/sysroot --baseline-sysroot v1/trace/sysroot
compares --diff v1/trace/perf.data v2/trace/perf.data --elf v2/app --baseline-symdir v1 -j 2
compares --diff v1/raw/trace.bin v2/raw/trace.bin --elf v2/app --baseline-elf v1/app
holds '.[0] | .change == .instructions - .baseline.instructions and
       .change == (.functions | map(.change) | add) and .baseline.health.complete'
holds '.[0].functions | map(.change | fabs) | . == (sort | reverse)'
# shellcheck disable=SC2016
holds '.[0] | . as $all | .functions | all(.change == .self - .baseline.self and
       (.share - .self / $all.instructions | fabs) < 1e-8 and
       (.share_change - .share + .baseline.self / $all.baseline.instructions | fabs) < 1e-8)'

run csreport --diff v1.counts v2.counts --symdir .
before=$(awk '$2 == "step" && $3 == "other.c" { print $1 }' v1.truth)
now=$(awk '$2 == "step" && $3 == "other.c" { print $1 }' v2.truth)
has out "^ +$((now - before)) +-4[0-9]\\.[0-9]{2}% +$before +$now .* app +step \\(other\\.c\\)\$"
has out '^ +\+[0-9]+ +new +0 .* added$'
has out '^ +-[0-9]+ +gone .* dropped$'
lacks out 'steady|constprop'
has out '^# [0-9] functions ran as many instructions as before'

# Without the names of source files, namesakes share a row that says so.
$a64-objcopy --strip-debug --strip-symbol=main.c --strip-symbol=other.c v1/app bare
run csreport --diff v1.counts v2.counts --elf v2/app --baseline-elf bare
has out ' step  \[functions summed: 2 -> 2\]$'
has out "^# app is compared with the baseline's bare"

# Addresses name functions only within one build.
$a64-strip v1/app -o v1/stripped
$a64-strip v2/app -o v2/stripped
run csreport --diff v1.counts v2.counts --elf v2/stripped --baseline-elf v1/stripped --json
holds '.[0] | (.functions | length) == 1 and (.functions[0] | has("name") | not) and .functions[0].change == .change'
cp v1.counts second.counts
run csreport --diff v1.counts v1.counts second.counts --elf v1/stripped --json
holds '.[0].functions | length == 7 and all((.name | startswith("0x")) and .self == 2 * .baseline.self)'

# The wrong build for the baseline does not pass in silence.
exits 1 csreport --diff v1/trace/perf.data v2/trace/perf.data --elf v2/app
has err 'that was the baseline; its own binaries go with --baseline-elf'
run csreport --diff v1/raw/trace.bin v1/raw/trace.bin --elf v1/app
has err 'note: the baseline was given the same --elf'

"$TRACESIM" -o lossy --overflow=30000 "$fixtures/sort/sort"
exits 3 csreport --diff lossy "$fixtures/sort" --elf "$fixtures/sort/sort" --strict
has out '^# Baseline: .*INCOMPLETE'
has err 'warning: baseline: .* lost'
has err 'the decode of the baseline is incomplete'

exits 2 csreport v2.counts --baseline-elf v1/app
exits 2 csreport v2.counts --diff v1.counts --symdir . --latency
exits 1 csreport v2.counts --diff v1.counts --symdir . --call-graph
has err 'saved counts'
exits 2 csreport v2.counts --diff v1.counts --symdir . -o v1.counts
exits 1 csreport v2.counts --diff absent

# After LTO no static function has a file, and either name of the program selects all its rows.
$a64-gcc -O3 -g -flto -nostdlib -static -DVERSION=1 main.c other.c -o linked
"$TRACESIM" -o lto --perf=per-thread ./linked
for name in app linked; do
	run csreport --diff v1/trace/perf.data lto/perf.data --symdir . --object $name --json
	holds '.[0].functions | map(select(.name == "step")) | length == 1 and .[0].change == 0'
	holds '.[0] | .instructions == (.functions | map(.self) | add) and
		.baseline.instructions == (.functions | map(.baseline.self) | add)'
done

# A lambda that has only moved has not changed.
cat >lambda.cc <<'END'
extern "C" void _start()
{
	[] { __asm__ volatile("nop; nop"); }();
	__asm__ volatile("mov x0, #0; mov x8, #93; svc #0");
}
END
for version in 1 2; do
	$a64-g++ -O2 -g -nostdlib -static lambda.cc -o v$version/lambda
	"$TRACESIM" -o v$version/moved --perf=per-thread v$version/lambda
	sed -i '1i // A new line.' lambda.cc
done
run csreport --diff v1/moved/perf.data v2/moved/perf.data --elf v2/lambda --baseline-elf v1/lambda -g --json
holds '.[0].functions | all(.change == 0) and any(.name == "{lambdas in lambda.cc}")'

# Two versions of a library that both sides have are not taken for each other.
cat >loader.c <<'END'
#include <dlfcn.h>
int main(void)
{
	((void (*)(void))dlsym(dlopen("./libp.so.1", RTLD_NOW), "entry"))();
	((void (*)(void))dlsym(dlopen("./libp.so.2", RTLD_NOW), "entry"))();
}
END
for version in 1 2; do
	echo "void entry(void) { __asm__(\".rept $version; nop; .endr\"); }" |
		$a64-gcc -O2 -shared -fPIC -xc - -o libp.so.$version
done
$a64-gcc loader.c -o loader
run "$TRACESIM" -o loaded --sysroot="/usr/$a64" --perf=per-thread ./loader
run csreport --diff loaded/perf.data loaded/perf.data --sysroot loaded/sysroot --json
holds '[.[0].functions[] | select(.name == "entry") | "\(.object) \(.self)"] | sort == ["libp.so.1 2", "libp.so.2 3"]'
