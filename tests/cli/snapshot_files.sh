#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# The ways to write a snapshot's .ini files, each against QEMU's count for the fixture.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

truth=$(cut -d ' ' -f 2 "$fixtures/sort/truth.txt")

fresh() {
	rm -rf s
	cp -R "$fixtures/sort" s
	chmod -R u+w s
}

decodes() {
	run csreport s --json --strict
	holds ".[0].instructions == ${1:-$truth}"
}

refused() {
	exits 1 csreport s
	has err "$1"
}

# The three spellings of a register, in decimal too, and files as Windows editors save them.
for spelling in '(0x004)' '(id:0x4)' '(id:0x4,size:32)'; do
	fresh
	sed -i "s/^\(TRC[A-Z0-9]*\)=/\1$spelling=/; s/=0x00000010/=16/" s/etm_0.ini
	decodes
done
fresh
for file in s/*.ini; do
	{ printf '\357\273\277; comment\n' && sed 's/^\([a-z]*\)=/  \U\1 = /; s/$/\r/' "$file"; } >new
	mv new "$file"
done
decodes

# Comments after values, quotes, blanks in brackets, and file names in another case.
for edit in 's/=.*/& ; why/' 's/=.*/&	# why/' 's/=\(.*\)/ = "\1" ; "why"/' "s/=\\(.*\\)/='\\1'/" \
	's/\[\(.*\)\]/[ \1 ] ; why/' 's/.*/\U&/' '/^TRCIDR\(1\|8\|9\|1.\)=/d'; do
	fresh
	sed -i "$edit" s/*.ini
	decodes
done
fresh
mv s/snapshot.ini s/Snapshot.INI
mkdir s/Memory
mv s/sort "s/Memory/Bob's #1; code"
sed -i "s/^file=.*/file=\"memory\\\\bob's #1; code\"/" s/cpu_0.ini
decodes
for encoding in UTF-16LE UTF-16BE; do
	fresh
	{ printf '\357\273\277' && tr '\n' '\r' <s/trace.ini; } | iconv -f UTF-8 -t "$encoding" >new
	mv new s/trace.ini
	decodes
done

# Two dumps from one file, which meet in the middle of a basic block; and a backslash.
fresh
mkdir s/memory
{ printf 'abc' && cat s/sort; } >s/memory/code
sed -i '/^\[dump0\]/,$d' s/cpu_0.ini
cat >>s/cpu_0.ini <<'END'
[dump.low]
file=memory\code
address=0x400000
offset=3
length=0x304
[dump.high]
file=memory/code
address=0x400304
offset=0x307
END
decodes
sed -i 's/length=0x304/length=0x300/' s/cpu_0.ini
exits 3 csreport s --strict
has err 'code is missing, first at 0x400300'

# The program ran at non-secure EL0.
for space in N EL1N ANY; do
	fresh
	echo "space=$space" >>s/cpu_0.ini
	printf '[dump.other]\nfile=trace.bin\naddress=0x400000\nspace=EL2\n' >>s/cpu_0.ini
	decodes
done
for space in S EL2 EL3; do
	fresh
	echo "space=$space" >>s/cpu_0.ini
	refused 'no code for any traced address'
done

# Two buffers, one of them saved in two files.
fresh
head -c 1000 s/trace.bin >s/a.bin
tail -c +1001 s/trace.bin >s/b.bin
sed -i 's/^buffers=.*/buffers=buffer0, buffer1/; s/^etm_0=sink_0/etm_0=sink_0,sink_1/' s/trace.ini
printf '[buffer1]\nname=sink_1\nfile=a.bin, b.bin\nformat=coresight\n' >>s/trace.ini
decodes $((2 * truth))
run csreport s --json --buffer sink_1
holds ".[0].instructions == $truth"

# A missing memory file is a warning, and --elf can stand in for it.
fresh
rm s/sort
run csreport s --json --elf "$fixtures/sort/sort"
holds ".[0].instructions == $truth"
has err 'warning: going on without this memory: s/sort'

# Mistakes are named by file and line.
fresh
sed -i 's/^address=.*/address=0400000/' s/cpu_0.ini
refused "s/cpu_0.ini:10: address is '0400000'"
fresh
echo 'space=EL9' >>s/cpu_0.ini
refused "s/cpu_0.ini:13: 'EL9' is not a memory space"
fresh
echo 'nonsense' >>s/etm_0.ini
refused 's/etm_0.ini:18: this line is neither'
fresh
sed -i '/TRCIDR2/d' s/etm_0.ini
refused 's/etm_0.ini: section \[regs\] lacks TRCIDR2='
fresh
sed -i 's/^format=.*/format=other/' s/trace.ini
refused "s/trace.ini:7: 'other' is not a buffer format"
fresh
echo 'trcconfigr=0x1001' >>s/etm_0.ini
refused 's/etm_0.ini:18: trcconfigr has another value in line 7'
fresh
printf '\0' >>s/etm_0.ini
refused 's/etm_0.ini: offset 277 is not plain text'
fresh
printf '[dump%050d]\n' 1 >>s/cpu_0.ini
refused "s/cpu_0.ini:13: this section's name is longer"
for file in trace etm_0; do
	fresh
	sed -i 's/^name=.*/name=other/' "s/$file.ini"
	refused 's/trace.ini: no source writes to any buffer'
done

# Limits.
fresh
truncate -s 5M s/trace.ini
refused 's/trace.ini: this is not a file of up to 4 MiB'
fresh
seq -f 'R%g=0' 16384 >>s/etm_0.ini
refused 'more than 16384 entries'
fresh
{ echo '[device_list]' && seq -f 'd%g=etm_0.ini' 4096; } >>s/snapshot.ini
refused 'more than 4096 devices'
fresh
sed -i "s/^buffers=.*/buffers=$(seq -s , 1025)/" s/trace.ini
refused 's/trace.ini:2: there are more than 1024 buffers'

fresh
exits 2 csreport s -o s/trace.ini
has err 'one of the inputs'
