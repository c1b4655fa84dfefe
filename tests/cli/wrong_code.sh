#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Code that cannot be what ran is named, in every protocol.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

# Each synchronises at 0x1000 in A32 or A64 code, and then says that instructions ran.
printf '\0\0\0\0\0\0\0\0\0\0\0\200\001\0\004\202\0\010\0\0\061\367' >cortex-a53
printf '\0\0\0\0\0\200\010\0\020\0\0\041\204' >cortex-a15
printf '\0\0\0\0\0\200\010\041\0\020\0\0\274\274' >cortex-a7

{ printf '\1\1\1\1' && head -c 1048576 /dev/zero; } >zeros
tr '\0' '\1' <zeros >pattern

decode() {
	exits 3 csdecode "$1" --core "$1" --framing=none --raw-image "$2" --format=summary --json \
		--strict
}

for core in cortex-a53 cortex-a15 cortex-a7; do
	decode "$core" zeros@0xc10
	holds '.[0].instructions == 4 and .[0].health.gaps["missing-code"] == 1'
	has err 'zeros: 1 gap where it has only zeros or ones in place of code, first at 0x1010'
	exits 1 csdecode "$core" --core "$core" --framing=none --raw-image zeros@0x0
	has err 'zeros.* only zeros or ones'
done

for core in cortex-a53 cortex-a15; do
	exits 1 csdecode "$core" --core "$core" --framing=none --raw-image pattern@0x1000
	has err 'pattern.* does not lead'
done

# Code does not run off the end of an ELF file, but a copy of memory may end anywhere.
echo 'nop; nop' | aarch64-linux-gnu-as -o short.o
aarch64-linux-gnu-ld -N -Ttext=0x1000 -e 0x1000 short.o -o short 2>/dev/null
aarch64-linux-gnu-objcopy -O binary short short.bin
decode cortex-a53 short.bin@0x1000
holds '.[0].instructions == 2 and .[0].health.suspect == 0'
run csdecode cortex-a53 --core cortex-a53 --framing=none --elf short --format=summary --json
holds '.[0].instructions == 2 and .[0].health.suspect == 1'
has err 'short: 1 range is suspect'

# A snapshot's own bytes decode without fault, so only comparing them shows another build.
set -- "$fixtures/sort" --json
run csreport "$@" --elf "$fixtures/sort/sort"
lacks err differ
holds '.[0].functions[0].name == "insertion_sort"'
run csreport "$@" --elf "$fixtures/threads/threads"
has err "threads was not used for the snapshot: [0-9]+ of [0-9]+ words of its code differ"
holds '.[0] | .instructions == 102906 and all(.functions[]; .origin != "symbol")'
run csreport "$@" --elf "$fixtures/threads/threads" --ignore-build-id
has err 'threads: .* names and lines are wrong'
holds 'any(.[0].functions[]; .name == "is_prime")'
cp "$fixtures/sort/sort" patched
chmod u+w patched
printf '\0\0\040\324' | dd of=patched bs=1 seek=1024 conv=notrunc 2>/dev/null
run csreport "$@" --elf patched
has err 'patched: 1 of [0-9]+ words of its code differ'
holds '.[0].functions[0].name == "insertion_sort"'

# Two programs at one address: the snapshot's memory chooses, and in a dump the trace does.
set -- --json --elf "$fixtures/sort/sort" --elf "$fixtures/threads/threads"
run csreport "$fixtures/sort" "$@"
lacks err 'same addresses'
holds '.[0].functions[0].name == "insertion_sort"'
run csreport "$fixtures/sort/trace.bin" "$@" --strict
has err 'agrees with .*sort, so that is used where .*threads has other code'
holds '.[0] | .instructions == 102906 and .functions[0].name == "insertion_sort"'
$a64-strip "$fixtures/sort/sort" -o stripped
run csreport "$fixtures/sort/trace.bin" --elf stripped --elf "$fixtures/sort/sort" --strict
lacks err warning
