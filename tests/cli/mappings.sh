#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Mappings whose name is no plain path, or whose offset is not that of the copy at hand.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=tests/cli/perf_writer.sh
. "$top_srcdir/tests/cli/perf_writer.sh"

export HOME="$work"
unset DEBUGINFOD_URLS PERF_BUILDID_DIR
id=00112233445566778899aabbccddeeff00112233

for part in 1 2 3; do
	$a64-gcc -g -O2 -ffreestanding -fno-stack-protector -fPIE -falign-functions=4096 -DPART=$part \
		-c "$top_srcdir/tests/programs/tallies.c" -o part$part.o
done
# link FILE PAGE-SIZE BUILD-ID [OPTION]: three pages of code, from just below a huge page.
link() {
	$a64-gcc -nostdlib "${4--static-pie}" -e start part?.o -o "$1" \
		-Wl,-Ttext=0x1ff000,-z,separate-code,-z,max-page-size="$2",--build-id="$3"
}
link full 4096 0x$id
link moved 65536 0x$id
link anonymous 4096 none
$a64-strip full -o bare

# Traces a program, and finds where it was loaded and what ran in each function.
trace_of() {
	rm -rf run
	"$TRACESIM" -o run "./$1"
	base=$((0x$(head -n 1 run/truth-10.txt) - 0x$($a64-nm "$1" | sed -n 's/ T start$//p')))
	sed 's/^/0x/' run/truth-10.txt | llvm-symbolizer --no-inlines --adjust-vma=$base --obj="$1" |
		awk -v RS= -F '\n' '{ print $1 }' | tally >functions
}
trace_of full
offset=$(readelf -lW full | awk '/LOAD.* R E/ { print $2 }')
readelf -lW moved >segments
lacks segments "LOAD +$offset .* R E"

# pages FIRST COUNT PATH [BUILD-ID [ARCHIVE-OFFSET]]: a mapping of those pages of the code.
pages() {
	mapping 7 "$(hex $((base + 0x1ff000 + $1 * 4096)))" "$(hex $(($2 * 4096)))" "$3" "${4-}" \
		"$(hex $((offset + $1 * 4096 + ${5-0})))"
}

# decodes OPTION...: to what QEMU ran, under the right names.
decodes() {
	run csreport --json --strict "$@"
	counts_by .name >counts
	same functions counts
	lacks err warning
}

# put FILE PATH: into a new root or tree.
put() {
	rm -rf "${2%%/*}"
	mkdir -p "${2%/*}"
	cp "$1" "$2"
}

# The same build at other offsets, also when a part of it is mapped again.
put bare root/bin/app
pages 0 3 /bin/app $id | one_thread run
decodes --elf moved
decodes --elf moved --sysroot root
{ pages 0 3 /bin/app $id && pages 1 1 /bin/app $id; } | one_thread run
put moved tree/deep/renamed
decodes --symdir tree
# With pages of 64 KiB.
mapping 7 "$(hex $((base + 0x1f0000)))" 20000 /bin/app $id 0 | one_thread run
decodes --elf full

# Deleted. Without a build ID, the host's file at that path is its successor.
pages 0 3 '/bin/app (deleted)' | one_thread run
put full root/bin/app
decodes --sysroot root
has err 'note: using root/bin/app .* make sure'
decodes --elf root/bin/app
decodes --symdir root
put full 'root/bin/app (deleted)'
decodes --sysroot root
pages 0 3 "$work/full (deleted)" | one_thread run
exits 1 csreport
has err 'not found'

# A memfd, by build ID or by name.
pages 0 3 '/memfd:plugin (deleted)' $id | one_thread run
decodes --symdir tree
exits 1 csreport
has err 'not found, above all /memfd:plugin'
pages 0 3 '/memfd:full (deleted)' | one_thread run
decodes --elf full
exits 1 csreport --symdir tree
has err 'JIT or anonymous code'

# Two libraries in an APK, each of which begins on a page. A local header has 30 bytes and the name.
mkdir -p apk/lib
head -c $((4096 - 30 - 3 - 30 - 12)) /dev/zero >apk/dex
cp "$fixtures/sort/sort" apk/lib/other.so
truncate -s $((65536 - 30 - 12)) apk/lib/other.so
cp bare apk/lib/libap.so
(cd apk && zip -qX0 ../app.apk dex lib/other.so lib/libap.so)
put app.apk root/data/base.apk
{
	mapping 7 400000 1000 /data/base.apk '' 1000
	pages 0 3 /data/base.apk '' $((4096 + 65536))
} | one_thread run
decodes --sysroot root --symdir tree
holds 'all(.[0].functions[]; .object == "libap.so")'
decodes --sysroot root --elf full
decodes --symdir root --symdir tree
decodes --elf app.apk --elf full
run cscov --sysroot root --symdir tree --save saved.counts
decodes saved.counts --sysroot root --symdir tree
pages 0 3 '/data/base.apk!/lib/libap.so' $id | one_thread run
decodes --sysroot root --elf app.apk --symdir tree
pages 0 3 '/data/base.apk!/lib/libap.so' | one_thread run
decodes --sysroot root --symdir tree

# Found, but unusable.
unusable() {
	exits 1 csreport --sysroot root
	has err "found but cannot be used, above all .*$1"
	lacks err 'not found'
}
(cd apk && zip -qX ../root/data/base.apk lib/libap.so)
unusable 'libap.so is compressed'
pages 0 3 /data/base.apk '' $((1 << 24)) | one_thread run
unusable 'has no member at offset 0x100'
pages 0 3 /bin/app $id | one_thread run
put "$fixtures/sort/sort" root/bin/app
unusable 'root/bin/app has build ID'
head -c 5000 full >root/bin/app
unusable 'root/bin/app: truncated'
echo text >root/bin/app
unusable 'root/bin/app: not an ELF file'
{ pages 0 2 /bin/app && pages 2 1 /bin/full $id; } | one_thread run
cp full root/bin
exits 4 cscov --sysroot root --fail-under 1
has err '/bin/app ran but the file that was found cannot be used'

# Copied onto anonymous pages: over the main program, over all of a library, and as /proc shows it.
put full root/bin/app
copied() {
	one_thread run
	decodes --sysroot root
	has err 'note: anonymous pages .* /bin/app are taken for a copy'
}
program() {
	mapping 7 400000 1000 /bin/main
}
{ pages 0 3 /bin/app && pages 1 1 //anon; } | copied
{ pages 0 3 /bin/app && pages 1 512 '/anon_hugepage (deleted)'; } | copied
{ program && pages 0 3 /bin/app && pages 0 3 //anon; } | copied
{ program && pages 0 1 /bin/app && pages 1 1 //anon && pages 2 1 /bin/app; } | copied
{ program && pages 0 1 /bin/app && pages 1 512 '/huge/libhugetlbfs.tmp.x (deleted)'; } | copied
# A JIT's code, where a library was unloaded.
{ program && pages 0 3 /bin/app && pages 1 1 //anon; } | one_thread run
exits 3 csreport --strict --sysroot root
has err 'JIT or anonymous code'

# Without a build ID, a tree's file is known by its bytes, under any name.
trace_of anonymous
pages 0 3 /bin/app | one_thread run
$a64-strip anonymous -o root/bin/app
for name in app app-1.0; do
	put anonymous tree/build/$name
	decodes --sysroot root --symdir tree
done
llvm-objcopy --strip-sections root/bin/app
decodes --sysroot root --symdir tree
put anonymous tree/build/app
numbers 4 d503201f | dd of=tree/build/app bs=1 seek=$((offset)) conv=notrunc status=none
run csreport --sysroot root --symdir tree
lacks out count_twice
has err 'warning: app lacks its debug information: tree/build/app is of another build'

# A debug file that is named and absent. Another binary has lines, so coverage leaves this one out.
$a64-objcopy --strip-all --add-gnu-debuglink=anonymous anonymous root/bin/app
run csreport --sysroot root
has err 'note: the debug file of app was not found \(anonymous\)'
{ pages 0 2 /bin/app && pages 2 1 /bin/full $id; } | one_thread run
cp full root/bin
run cscov --sysroot root
has err 'warning: the totals leave out app, whose debug information is missing'

# A program with fixed addresses, of whose mapping only the copy is left.
link fixed 4096 none -static
trace_of fixed
pages 0 3 //anon | one_thread run
decodes --elf fixed
# Its addresses place any part of it, whatever the offsets.
put fixed root/bin/app
{ program && pages -511 512 //anon '' $((2 << 20)) && pages 1 2 /bin/app '' $((2 << 20)); } | copied
