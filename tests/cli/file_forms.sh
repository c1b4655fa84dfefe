#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Code, dumps and lists in the forms that other tools and systems give them.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=tests/cli/perf_writer.sh
. "$top_srcdir/tests/cli/perf_writer.sh"

export HOME="$work"
cp "$fixtures/sort/sort" "$fixtures/sort/trace.bin" "$fixtures/perf/perf.data" .
read -r _ count hash <"$fixtures/sort/truth.txt"

decodes() {
	run csdecode --strict "$@"
	equal "the listing" "$hash" "$(addresses | digest)"
}

# refuses MESSAGE ARGUMENT...
refuses() {
	message=$1
	shift
	exits 1 csdecode "$@"
	has err "$message"
}

forms='crlf cr utf-8 utf-16le utf-16be utf-32le unmarked'

# as FORM: standard input, saved that way.
as() {
	case $1 in
	crlf) sed 's/$/\r/' ;;
	cr) tr '\n' '\r' ;;
	unmarked) iconv -f utf-8 -t utf-16le ;;
	*) { printf '\357\273\277' && sed 's/$/\r/'; } | iconv -f utf-8 -t "$1" ;;
	esac
}

echo "Intel HEX and S-records"
$a64-objcopy -O ihex sort sort.hex
$a64-objcopy -O srec sort sort.srec
$a64-objcopy -O srec --srec-forceS3 --srec-len=250 sort sort.s37
tac sort.srec >reversed.srec
cat sort.hex sort.hex >twice.hex
gzip -k sort.hex
$a64-objcopy -O ihex --change-addresses=-0x3f0000 sort low.hex
lowest=0x$($a64-objdump -h sort.hex | awk '$2 == ".sec1" { print $4 }')
for image in sort.hex sort.srec sort.s37 reversed.srec twice.hex sort.hex.gz "sort.hex@$lowest" \
	"low.hex@$lowest"; do
	decodes trace.bin --raw-image "$image"
done
for form in $forms; do
	as "$form" <sort.hex >saved.hex
	decodes trace.bin --raw-image saved.hex
done
# Two parts far apart, of which the code is the second.
{ sed '$d' low.hex && cat sort.hex; } >parts.hex
decodes trace.bin --raw-image parts.hex
run csreport trace.bin --raw-image parts.hex --save counts
for option in --raw-image=parts.hex --strict; do
	run csreport --json counts $option
	holds ".[0].instructions == $count"
done
for file in sort.hex sort.srec; do
	sed '5s/^\(.\{12\}\)[^1]/\11/; t; 5s/^\(.\{12\}\)./\12/' $file >bad
	refuses 'bad: line 5 has a wrong checksum' trace.bin --raw-image bad
	sed '5s/...$//' $file >bad
	refuses 'bad: line 5 is not a whole' trace.bin --raw-image bad
	refuses 'is Intel HEX or S-records; give code with --raw-image' $file
done
sed '$d' sort.hex >bad
refuses 'no end-of-file record' trace.bin --raw-image bad
$a64-objcopy -O srec --change-addresses=4 sort moved.srec
cat sort.srec moved.srec >bad
refuses 'give different bytes at 0x400' trace.bin --raw-image bad
od -tx1 sort >code.txt
refuses 'code.txt: the file is text' trace.bin --raw-image code.txt@0x400000
tar -cf code.tar sort
refuses 'code.tar: this is an archive' trace.bin --raw-image code.tar@0x400000

echo "od, with addresses in any radix"
{ cat trace.bin && head -c 4096 /dev/zero; } >padded
for options in -tx1 -tx1z -tx4 -tx8 '-tx1 -w8' '-Ad -tx1' '-Ad -tx4' '-Ax -tx1'; do
	# shellcheck disable=SC2086
	od $options --endian=little padded >dump.txt
	decodes dump.txt --elf sort
done
# From 2 MiB, an octal address is as long as a word.
{ head -c 2097152 /dev/zero && cat trace.bin; } | od -tx4 --endian=little >dump.txt
decodes dump.txt --elf sort
for form in $forms; do
	od -tx1 padded | as "$form" >dump.txt
	decodes dump.txt --elf sort
done
od -tx1 trace.bin | GREP_COLORS=mt=32 grep --color=always '^[0-7]*' >dump.txt
decodes dump.txt --elf sort
od -tx1 trace.bin | sed "s/ /$(printf '\302\240')/g" >dump.txt
decodes dump.txt --elf sort
od -tx1 trace.bin | sed 70d >dump.txt
refuses 'line 70 .*lines are missing' dump.txt
for options in -to1 -to2 -to4; do
	od $options trace.bin >dump.txt
	refuses 'line 1 shows its data in octal' dump.txt
done

echo "swapped bytes"
for width in 2 4 8; do
	$a64-objcopy -I binary --reverse-bytes=$width trace.bin swapped
	refuses "each $((8 * width))-bit word are swapped.*--reverse-bytes=$width\$" swapped --elf sort
done
od -tx4 --endian=big trace.bin >dump.txt
refuses 'each 32-bit word are swapped.*single bytes' dump.txt --elf sort

echo "PowerShell's >, which reads the console's code page and writes UTF-16 or UTF-8"
cp -R "$fixtures/sort" snap
chmod -R u+w snap
for form in utf-16le utf-8; do
	for file in trace.bin perf.data sort; do
		iconv -f cp437 -t utf-8 $file | as $form >$file.ps
	done
	iconv -f cp437 -t utf-8 perf.data >unmarked.ps
	cp trace.bin.ps snap/trace.bin
	for arguments in trace.bin.ps perf.data.ps unmarked.ps snap 'trace.bin --elf sort.ps' \
		'trace.bin --raw-image sort.ps@0x400000'; do
		# shellcheck disable=SC2086
		refuses "converted to Unicode text, as PowerShell's >" $arguments
	done
done

echo "kallsyms, /proc/modules, perf maps and snapshots"
mkdir -p root/tmp
$a64-nm -n sort >kallsyms
$a64-nm -S sort | awk '$3 ~ /[tT]/ { print $1, $2, $4 }' >map
{
	etm4 0 snap/etm_0.ini | header aarch64 1
	thread 7 7 program
	mapping 7 400000 1000 //anon
	trace trace.bin
} >jit.data
cp trace.bin snap
printf '%s\n' 'other 4096 0 - Live 0x300000' 'sorter 4096 0 - Live 0x400000' >modules
for form in $forms; do
	as "$form" <kallsyms >list
	run csreport --json trace.bin --raw-image sort.hex --kallsyms list
	counts_by .name >actual
	same "$fixtures/sort/functions.txt" actual
	as "$form" <map >root/tmp/perf-7.map
	run csreport --json jit.data --raw-image sort.hex --sysroot root
	counts_by .name >actual
	same "$fixtures/sort/functions.txt" actual
	as "$form" <modules >list
	exits 1 csdecode --format=summary --json trace.bin --modules list
	holds '.[0].missing | map(.path) == ["[sorter]"]'
	for file in snapshot trace cpu_0 etm_0; do
		{ echo '; in Zürich' && cat "$fixtures/sort/$file.ini"; } | as "$form" >snap/$file.ini
	done
	decodes snap
done
refuses 'sort: offset 7 is not plain text' trace.bin --raw-image sort.hex --kallsyms sort
as utf-16le <kallsyms | head -c -1 >list
refuses 'list: the file begins as UTF-16LE, but' trace.bin --raw-image sort.hex --kallsyms list
