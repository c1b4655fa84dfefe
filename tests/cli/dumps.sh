#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# A raw dump as debuggers save it: as text, with stale bytes, or as a circular buffer lay.
# shellcheck source=tests/cli/helpers.sh disable=SC2016
. "$(dirname "$0")/helpers.sh"

cp "$fixtures/sort/trace.bin" "$fixtures/sort/sort" .
size=$(wc -c <trace.bin)
run csdecode --format=ranges trace.bin --elf sort
grep '^0x' out >expected

decodes() {
	run csdecode --format=ranges --strict --elf sort "$@"
	grep '^0x' out >actual || true
	same expected actual
}

# refuses PATTERN: of the text on standard input.
refuses() {
	exits 1 csdecode - --elf sort
	has err "$1"
}

# words PER-LINE STEP ADDRESS-FORMAT WORD-FORMAT
words() {
	od -An -v -tx4 -w"$((4 * $1))" --endian=little trace.bin |
		awk -v step="$2" -v address="$3" -v word="$4" '{
			printf address, 65536 + (NR - 1) * step, (NR - 1) * step
			for (i = 1; i <= NF; i++) printf word, $i
			print ""
		}'
}

words 4 16 '0x%x:' '\t0x%s' >gdb
words 4 16 '0x%x <ring<int>::bytes+%d>:' '\t0x%s' >gdb-symbols
{ echo '> mdw 0x10000 3148' && words 8 32 '0x%08x: ' '%s ' && printf '> '; } >openocd
{ echo 'xsct% mrd 0x10000 3148' && words 1 4 '%8X:' '   %s' | tr a-f A-F; } >xsct
words 4 16 '%08X =' ' %s' | tr a-f A-F >j-link
words 4 16 '0x%08X :' ' %s' >cube
words 1 0 '0x%08x: ' '%s' >register
words 1 0 '' '%s' >bare
{ printf '\357\273\277ETB contents\n' && words 4 0 '' '0x%s, '; } | sed 's/$/\r/' >windows
{ printf '\377\376' && iconv -t UTF-16LE gdb; } >wide
{ cat trace.bin && head -c 4096 /dev/zero; } >padded
od -Ax -tx1 padded >repeats
texts='gdb gdb-symbols openocd xsct j-link cube register bare windows wide repeats'
if command -v xxd >/dev/null; then
	for option in -g1 -g2 -g4 -e -p -a -u; do
		xxd "$option" padded >"xxd$option"
		texts="$texts xxd$option"
	done
	xxd trace.bin | cut -c 1-49 | refuses 'line 1 .*byte order is ambiguous'
fi
for text in $texts; do
	decodes "$text"
	has err 'inferred: a text dump'
done
exits 2 csdecode gdb --elf sort -o gdb
sed 7d gdb | refuses 'line 7 .*missing'
sed '7s/.$//' bare | refuses 'line 7 '
sed '7s/.*/timeout/' bare | refuses 'line 7 is not hex data'
sed '$s/:.*/: Cannot access memory/' gdb | refuses "line $((size / 16)) "
sed '$d' repeats | refuses 'number of repeats is unknown'

# The options in the summary leave nothing to infer.
{ printf abcde && cat padded; } >shifted
run csdecode --format=summary --json shifted --elf sort
holds '.[0].bytes | .before_sync == 5 and .stale == 4096 and .decoded + .padding == '"$size"
holds '.[0] | .bytes.decoded == .sources[0].bytes and (.bytes | add == 2 * .total)'
# shellcheck disable=SC2046
decodes shifted $(jq -r '.options[]' out)
lacks err 'inferred:.*(frame|fill)'
run csdecode --format=summary shifted --elf sort
has out "^Bytes: +$((size + 4101)) = [0-9]+ decoded .* 5 before the first sync \+ 4096 stale"

{ tail -c +6001 trace.bin && head -c 6000 trace.bin; } >circular
decodes circular --write-pointer $((size - 6000))
exits 2 csdecode circular --elf sort --write-pointer 0x80000000
has err 'write pointer is beyond'

tail -c +161 trace.bin | head -c 1600 >unsynchronised
exits 1 csdecode unsynchronised --elf sort
has err '1600 bytes -> 1 trace ID -> 0 synchronisation points -> 0 packets -> 0 instructions'
has err 'no ETMv4 synchronisation packet.*TRCSYNCPR'
exits 1 csdecode trace.bin
has err ' -> 3 synchronisation points -> [1-9][0-9]+ packets -> 0 instructions'
tail -c +161 trace.bin | head -c 4800 >little
run csdecode little --elf sort
has err ' -> 1 synchronisation point -> .* -> [1-9][0-9]* instructions; most of the trace comes before'
for _ in $(seq 200); do cat unsynchronised; done >late
for _ in $(seq 10); do cat trace.bin; done >>late
for command in csreport 'csdecode --format=ranges'; do
	# shellcheck disable=SC2086
	run $command late --elf sort --framing=frames --core cortex-a53
	has err ' packets -> 1029060 instructions; most of the trace comes before'
done

# A reader that drops a word leaves two alignments, and the trace of only one can be decoded.
{ head -c 1000 trace.bin && tail -c +1005 trace.bin; } >dropped
exits 3 csreport dropped --elf sort --strict
has err 'bytes were dropped or added early on'
