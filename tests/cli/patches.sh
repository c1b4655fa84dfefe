#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# A kernel's patches, on a small one whose tables can be varied. tests/linux/run has real kernels.
. "${top_srcdir:?}/tests/cli/helpers.sh"

# build NAME [FLAG]...
build() {
	name=$1
	shift
	$a64-gcc -nostdlib -static -e _text -Wl,-Ttext=0x40080000,--section-start=.head.text=0x40070000 \
		-Wl,--build-id=none,-z,max-page-size=4096 "$@" "$top_srcdir/tests/images/patched.S" -o "$name"
}

build live -DLIVE
build vmlinux
build old -DABSOLUTE
$a64-strip -o stripped vmlinux
$a64-strip -o old-stripped old

for stack in '' --return-stack; do
	"$TRACESIM" --bare-metal $stack -o whole live
	for file in vmlinux old stripped old-stripped; do
		run csdecode whole/trace.bin --elf $file --strict --engine=verify
		addresses >decoded
		same whole/truth-10.txt decoded
		has err "inferred: .*the kernel's patches"
	done
done

# The patched text belongs to the decoder, which a coverage may outlive.
run cscov whole/trace.bin --elf vmlinux --format=annotate
mv out expected
run "$top_builddir/tests/late_coverage" whole/trace.bin vmlinux
same expected out

# The listing has the words that ran. It gives both where the trace cannot tell.
run csdecode whole/trace.bin --elf live
grep -v 'x1, x1' out >ran
run csdecode whole/trace.bin --elf vmlinux
grep -v 'x1, x1' out >listed
same ran listed
has out 'add x0, x0, #2$'
has out 'add x1, x1, #3  \[or: add x1, x1, #4\]$'
run csdecode whole/trace.bin --elf vmlinux --json
holds 'any(.text == "add x1, x1, #3" and .or == "add x1, x1, #4")'

# Coverage leaves out the six replacements, and so the branch that is one of them.
run cscov whole/trace.bin --elf vmlinux --json --save counts
size=$($a64-size -A vmlinux | awk '/text/ { bytes += $2 } END { print bytes / 4 }')
# The NOP of .init.text is in no function.
holds ".[0] | .instructions.total == $size - 6 - 1 and .branches.total == 6"
jq -e '.branches, .instructions' out >totals
run cscov counts --elf vmlinux --json
jq -e '.branches, .instructions' out >saved
same totals saved

# Without its end, the trace leaves a site open. The longer one's summary settles it.
"$TRACESIM" --bare-metal --return-stack --max-instructions=400 -o short live
exits 3 csdecode short/trace.bin --elf vmlinux --strict
equal "suspect functions" mitigate "$(awk '/\[suspect\]/ { sub(/\+.*/, "", $2); print $2 }' out | sort -u)"
has err 'does not settle how the kernel patched.*In all, [0-9]+\.[0-9]{2}% of the instructions'
run csreport short/trace.bin --elf vmlinux
has out 'suspect ranges, with [0-9]+\.[0-9]{2}% of the instructions'
run csreport short/trace.bin --elf vmlinux --json
holds '.[0] | .health.suspect_instructions == ([.functions[].suspect] | add)'
run csdecode whole/trace.bin --elf vmlinux --format=summary
pin=$(grep -o -e '--patches=[^ ]*' out)
run csdecode short/trace.bin --elf vmlinux --strict "$pin"
addresses >decoded
same short/truth-10.txt decoded

# A pin that is of another boot, of another file, or no pin.
opposite=${pin%:*}:$(echo "${pin#*:}" | tr 'a-zA-Z' 'A-Za-z')
run csdecode whole/trace.bin --elf vmlinux "$opposite"
has err 'contradicts the pinned patches'
addresses >decoded
same whole/truth-10.txt decoded
run csdecode whole/trace.bin --elf vmlinux --patches=01234567:aB
has err 'pinned patches 01234567 were not used'
exits 2 csdecode whole/trace.bin --elf vmlinux --patches=yes
has err "'yes' is not a kernel's pinned patches"

# A key that is switched 500 times during the trace. Each of its two ways runs in 2,000 rounds.
build switched-live -DLIVE -DSWITCHED
build switched -DSWITCHED
for stack in '' --return-stack; do
	"$TRACESIM" --bare-metal --self-modifying --sync-period=512 $stack -o switching switched-live
	for way in --engine=verify --engine=opencsd --jobs=4; do
		run csdecode switching/trace.bin --elf switched --strict $way
		addresses >decoded
		same switching/truth-10.txt decoded
		has err "kernel code that changes during the trace"
	done
	equal "times that the key's site was a NOP" 2000 "$(grep -c ' switched\(+0x0\)\? .* nop$' out)"
	run csreport switching/trace.bin --elf switched --strict --json
	holds '.[0].functions[] | select(.name == "switched") | .self == 2000 * (3 + 4)'
	run csreport switching/trace.bin --elf switched --strict --latency --function switched --json
	holds '.[0].functions[0] | .calls == 4000 and .instructions.min == 3 and .instructions.max == 4'
done

# A table that is not understood is not read as another.
for table in 'JUMPS static keys' 'ALTERNATIVES alternatives'; do
	build odd "-DODD_${table%% *}"
	exits 3 csdecode whole/trace.bin --elf odd --strict
	has err "odd: its table of ${table#* } has a layout that is not understood"
	equal "instructions that are not suspect" 0 "$(grep '^0x' out | grep -vc '\[suspect\]' || :)"
done

# kallsyms names a copy of memory.
$a64-objcopy -O binary -j .text live text.bin
$a64-nm -n live >kallsyms
run csdecode whole/trace.bin --raw-image text.bin@0x40080000 --kallsyms kallsyms
has out ' mitigate\+0x4 '
run csdecode "$fixtures/sort/trace.bin" --elf "$fixtures/sort/sort" --kallsyms kallsyms
has err 'kallsyms was not used'

# /proc/modules as it is read without privileges, and other files.
echo 'fuse 143360 1 - Live 0x0000000000000000' >modules
exits 1 csdecode whole/trace.bin --elf vmlinux --modules modules
has err 'modules: .*root'
exits 1 csdecode whole/trace.bin --elf vmlinux --modules kallsyms
has err 'kallsyms.*/proc/modules'
