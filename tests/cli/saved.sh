#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Saved counts hold what QEMU ran, report as their trace does, and merge in any order.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

export HOME="$work"
version_1=$fixtures/saved/version-1.counts

# Reads a file as docs/counts.md describes it, and prints "TIMES ADDRESS" for its A64 code.
read_counts() {
	od -An -v -tu1 "$1" | awk '
	function number(    value, scale) {
		for (scale = 1; byte[at] >= 128; scale *= 128)
			value += (byte[at++] - 128) * scale
		return value + byte[at++] * scale
	}
	function pass_text(    size) { size = number(); at += size; return size }
	{ for (i = 1; i <= NF; i++) byte[size++] = $i }
	END {
		at = 8
		for (i = 0; i < 8; i++) number()
		for (builds = number(); builds; builds--) {
			if (!pass_text()) at += 8
			kind = number(); number(); pass_text()
			if (kind == 4) { number(); number(); number() }
			for (groups = number(); groups; groups--) {
				pass_text()
				start = 0
				for (ranges = number(); ranges; ranges--) {
					start += number(); bytes = number(); number(); number(); number()
					times = number()
					for (i = 0; i < bytes; i += 4) ran[start + i] += times
				}
			}
		}
		if (at + 8 != size) exit 1
		for (address in ran) printf "%d %x\n", ran[address], address
	}' | sort -k1,1nr -k2
}

# reports_alike COUNTS TRACE [OPTION]...
reports_alike() {
	counts=$1 trace=$2
	shift 2
	run csreport "$trace" "$@" --sort=command,object,symbol,line --save "$counts"
	mv out wanted
	run csreport "$counts" "$@" --sort=command,object,symbol,line
	same wanted out
}

# The first version stays readable, and is still what is written.
run csreport "$version_1" --symdir "$fixtures" --sort=command --json --strict
counts_by .command >got
awk '{ print $1, $3 }' "$fixtures/perf/counts.txt" | sort -k1,1nr >wanted
same wanted got
reports_alike perf.counts "$fixtures/perf/perf.data" --symdir "$fixtures"
same "$version_1" perf.counts

"$TRACESIM" -o sort "$fixtures/sort/sort"
reports_alike sort.counts sort/trace.bin --elf "$fixtures/sort/sort"
tally <sort/truth-10.txt >wanted
read_counts sort.counts >got
same wanted got
run csreport sort.counts --json
counts_by .name >got
same "$fixtures/sort/functions.txt" got
run csreport - --json <sort.counts
holds '.[0].instructions == 102906'
run csreport sort/trace.bin --elf "$fixtures/sort/sort" --format=annotate --function swap
mv out wanted
run csreport sort.counts --format=annotate --function swap
same wanted out
run csreport sort/trace.bin --elf "$fixtures/sort/sort" --call-graph --save beside.counts
same sort.counts beside.counts

reports_alike kernel.counts "$fixtures/kernel/trace.bin" --elf "$fixtures/kernel/vmlinux"
reports_alike thumb.counts "$fixtures/firmware/trace.bin" --elf "$fixtures/firmware/firmware.elf"
reports_alike memory.counts "$fixtures/firmware"

# Any order and grouping gives the same bytes, with or without the binaries.
run csreport perf.counts sort.counts thumb.counts memory.counts --symdir "$fixtures" --save all.counts
run csreport memory.counts sort.counts --save two.counts
run csreport thumb.counts "$fixtures/perf/perf.data" two.counts --symdir "$fixtures" --save mixed.counts
same all.counts mixed.counts
run csreport thumb.counts two.counts perf.counts --save lacking.counts
has out INCOMPLETE
has err 'warning: 1 file .* not found, above all /usr/bin/threads'
same all.counts lacking.counts
exits 1 csreport perf.counts --save copy.counts
has err 'none of its binaries was found'
has err 'saved in copy.counts all the same'
same perf.counts copy.counts
run csreport perf.counts "$fixtures/perf/perf.data" copy.counts --symdir "$fixtures" --json
holds '.[0].functions | map(select(.name == "insertion_sort") | .self) == [3 * 40174]'

# One source in several builds, whose start-up is its only use of the system.
cat >app.c <<'END'
__attribute__((noinline)) static void work(void) { for (volatile int i = 0; i < TURNS; i++); }
void _start(void) { work(); __asm__ volatile("mov x0, #0; mov x8, #93; svc #0"); }
END
# build FOLDER GCC-OPTION...
build() {
	mkdir -p "$1"
	folder=$1
	shift
	$a64-gcc -O1 -nostdlib -static "$@" app.c -o "$folder/app"
	"$TRACESIM" -o "$folder/trace" --perf=per-thread "$folder/app"
	run csreport "$folder/trace/perf.data" --elf "$folder/app" --save "$folder.counts"
}

instructions_in() {
	grep -c '' "$1/trace/thread-1000.txt"
}

for id in sha1 none; do
	build "old-$id" -DTURNS=10 -Wl,--build-id=$id
	build "new-$id" -DTURNS=20 -Wl,--build-id=$id
	run csreport "old-$id.counts" "new-$id.counts" --elf "new-$id/app" --elf "old-$id/app" \
		--sort=object --json
	counts_by .path >got
	printf '%s\n' "$(instructions_in "new-$id") new-$id/app" "$(instructions_in "old-$id") old-$id/app" >wanted
	same wanted got
	exits 1 csreport "old-$id.counts" --elf "new-$id/app" --ignore-build-id
	has err 'found only another build'
	exits 1 csreport "old-$id.counts" --sysroot "new-$id/trace/sysroot"
	run csreport "old-$id.counts" --sysroot "old-$id/trace/sysroot" --strict
	$a64-strip "old-$id/app" -o stripped
	run csreport "old-$id.counts" --elf stripped --strict
done
exits 1 csreport old-sha1.counts --elf new-sha1/app
has err 'its build ID is'

# Load addresses leave no mark. A module's sections also move relative to each other.
cat >module.S <<'END'
	.globl _start
	.type _start, %function
_start:	mov x1, #7
1:	bl rare
	subs x1, x1, #1
	b.ne 1b
	mov x0, #0
	mov x8, #93
	svc #0
	.size _start, . - _start
	.section .cold, "ax"
	.balign 256
	.type rare, %function
rare:	nop
	ret
	.size rare, . - rare
	.section .modinfo, "a"
	.asciz "vermagic=6.0 SMP mod_unload aarch64"
END
$a64-gcc -c module.S -o module.ko
for address in 0x500000 0x7700000; do
	$a64-ld -Ttext=$address module.ko -o "linked-$address"
	"$TRACESIM" -o "at-$address" "linked-$address"
	for code in module.ko@$address linked-0x500000@+$(printf %#x $((address - 0x500000)) | sed 's/^0$/0x0/'); do
		run csreport "at-$address/trace.bin" --elf "$code" --save "${code%%[.-]*}-$address.counts"
	done
done
same module-0x500000.counts module-0x7700000.counts
same linked-0x500000.counts linked-0x7700000.counts
run csreport module-0x500000.counts --elf module.ko --json --strict
holds '.[0].functions | map([.name, .self]) == [["_start", 25], ["rare", 14]]'
run csreport module-0x500000.counts at-0x7700000/trace.bin --elf module.ko@0x7700000 --json --strict
holds '.[0].functions | map([.name, .self]) == [["_start", 50], ["rare", 28]]'

# Incomplete stays incomplete, through a merge too.
"$TRACESIM" -o lossy --overflow=30000 "$fixtures/sort/sort"
reports_alike lossy.counts lossy/trace.bin --elf "$fixtures/sort/sort"
exits 3 csreport sort.counts lossy.counts --save both.counts --strict
exits 3 csreport both.counts --strict --json
holds ".[0].health | (.complete | not) and .gaps.lost == $(grep -c overflow lossy/events-10.txt)"
has err 'warning: 1 file of counts, first both.counts, came from an incomplete decode'

for ordered in csdecode 'csdecode --format=packets' 'csreport -g' 'csreport --format=folded' \
	'csreport --function swap'; do
	# shellcheck disable=SC2086
	exits 1 $ordered sort.counts
	has err 'sort.counts: saved counts do not say in which order'
done
for selection in --from=5i --pid=1 --cpu=0; do
	exits 1 csreport sort.counts "$selection" --save none.counts
	has err 'nothing can be selected'
done

size=$(wc -c <sort.counts)
for length in 0 1 7 8 9 16 17 100 $((size - 8)) $((size - 1)); do
	head -c "$length" sort.counts >cut.counts
	exits 1 csreport sort.counts cut.counts --save none.counts
	has err '^csreport: cut.counts: .*(truncated or damaged|is empty)'
done
for offset in 0 8 12 50 $((size / 2)) $((size - 1)); do
	cp sort.counts bad.counts
	dd if=sort.counts bs=1 skip="$offset" count=1 2>/dev/null | tr '\000-\377' '\001-\377\000' |
		dd of=bad.counts bs=1 seek="$offset" conv=notrunc 2>/dev/null
	exits 1 csreport sort.counts bad.counts --save none.counts
	has err '^csreport: bad.counts: '
done
cat sort.counts sort.counts >joined.counts
exits 1 csreport joined.counts
equal "files that failed runs left" 0 "$(find . -name 'none.counts*' | wc -l)"

exits 2 csreport sort.counts --save sort.counts
has err 'is one of the inputs; give --save another name'
exits 2 csreport sort.counts --save ./same -o same
exits 2 csreport sort.counts --save -
exits 2 csdecode sort --save no.counts
exits 2 csreport old-sha1.counts --symdir old-sha1/trace/sysroot --save old-sha1/trace/sysroot/usr/bin/app
same old-sha1/app old-sha1/trace/sysroot/usr/bin/app
run csreport sort.counts --save - -o report
same sort.counts out
