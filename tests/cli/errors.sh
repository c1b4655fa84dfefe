#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# What cannot be done gets a sentence that names the cause, and the right exit code.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

# refuses CODE PATTERN ARGUMENT...
refuses() {
	code=$1 pattern=$2
	shift 2
	exits "$code" "$tool" -q "$@"
	has err "^$tool: .*$pattern"
	lacks out '^0x|%'
}

to_full_disk() {
	"$@" >/dev/full
}

cp "$fixtures/sort/trace.bin" "$fixtures/sort/sort" "$fixtures/firmware/firmware.elf" .
cp "$top_srcdir/LICENSE" text
gzip -c trace.bin | head -c 100 >packed
head -c 4096 /dev/zero >zeros
head -c 100 sort >cut-short
: >empty
mkdir folder
cp -R "$fixtures/sort" no-buffer
chmod -R u+w no-buffer
rm no-buffer/trace.bin
# e_machine becomes EM_X86_64, so that this works on any host.
{ head -c 18 sort && printf '\076\000' && tail -c +21 sort; } >foreign

for tool in csdecode csreport; do
	refuses 1 'absent: .*No such file' absent --elf sort
	refuses 1 'empty: .*is empty' empty --elf sort
	refuses 1 'is empty' - --elf sort <empty
	refuses 1 'text: .*is text' text --elf sort
	refuses 1 'packed: cannot unpack it' packed --elf sort
	refuses 1 'zeros: none of its 4096 bytes' zeros --elf sort
	refuses 1 'sort: .*ELF file.*--elf' sort
	refuses 1 'folder: .*snapshot.ini' folder
	refuses 1 'trace.bin: .*No such file' no-buffer
	refuses 1 'no input'

	refuses 1 'no code.*--elf' trace.bin
	refuses 1 'absent: .*No such file' trace.bin --elf absent
	refuses 1 'empty: .*is empty' trace.bin --elf empty
	refuses 1 'text: not an ELF file' trace.bin --elf text
	refuses 1 'cut-short: ' trace.bin --elf cut-short
	refuses 1 'foreign: .*x86-64' trace.bin --elf foreign
	refuses 1 'firmware.elf is 32-bit.*AArch64' trace.bin --elf firmware.elf
	refuses 1 'vmlinux has code at 0xffff8' trace.bin --elf "$fixtures/kernel/vmlinux"
	refuses 1 'no trace matches' trace.bin --elf sort --id 5
	refuses 1 'no trace matches' "$fixtures/sort" --buffer other
	refuses 1 'thread asked for' "$fixtures/threads" --tid 4
	refuses 1 'only perf.data says which process.*--tid' "$fixtures/threads" --pid 1000

	refuses 2 "'--nonsense' is not an option" trace.bin --nonsense
	refuses 2 '--elf needs a value' trace.bin --elf
	refuses 2 "'fast'.*auto, opencsd, verify" trace.bin --engine=fast
	refuses 2 "'odd'" trace.bin --framing=odd
	refuses 2 "--id .*'ten'" trace.bin --id ten
	for list in '1,' ,1 3-1 1-2-3 0-99999; do
		refuses 2 "--cpu .*0,4-7, not '$list'" trace.bin --cpu "$list"
	done
	refuses 2 "--pid .*'1-3'" trace.bin --pid 1-3
	refuses 2 'an address begins with 0x: sort@0x400000$' trace.bin --elf sort@400000
	refuses 2 'z80' trace.bin --core z80
	refuses 2 'TRCNOTHING' trace.bin --reg TRCNOTHING=1
	refuses 2 '--reg .*TRCCONFIGR' trace.bin --reg TRCCONFIGR
	refuses 2 'needs the address' trace.bin --raw-image sort
	refuses 2 "'0xzz'" trace.bin --elf sort@0xzz

	refuses 1 'absent/out: .*No such file' trace.bin --elf sort -o absent/out
	refuses 1 'No space left' trace.bin --elf sort -o /dev/full
	exits 1 to_full_disk $tool trace.bin --elf sort
	has err 'No space left'

	run $tool --help
	has out "^Usage: $tool "
	run $tool --version
	has out "^$tool \(libtracecs\) [0-9.]+, with OpenCSD [0-9]"
done

tool=csdecode
refuses 2 "'novel'.*insn" trace.bin --format=novel
tool=csreport
refuses 2 'colour' trace.bin --sort=colour

# An input without trace is not hidden by a good one.
exits 3 csreport trace.bin zeros --elf sort --strict --json
has err 'warning: zeros: nothing in it could be decoded'
holds '.[0] | .instructions == 102906 and .health.gaps.lost == 1'

# A reader that leaves early: the tool stops without a word, by SIGPIPE or with success.
last="csdecode | head"
{
	code=0
	env --default-signal=PIPE csdecode -q trace.bin --elf sort 2>err || code=$?
	echo "$code" >status
} | head -n 3 >out
has status '^(0|141)$'
has out '^0x'
lacks err .
