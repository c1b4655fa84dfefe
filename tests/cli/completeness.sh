#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# What makes a decode incomplete although no packet is wrong. test_damage.c has the random cases.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

sort=$fixtures/sort/sort

# A recording that is cut short, also once it is saved.
head -c 8880 "$fixtures/perf/perf.data" >cut.data
exits 3 csreport cut.data --symdir "$fixtures" --strict --save cut.counts
has out '^# 40788 instructions; INCOMPLETE'
exits 3 csreport cut.counts --symdir "$fixtures" --strict
exits 3 csreport "$fixtures/saved/version-1-killed.data" --symdir "$fixtures" --strict

# A source that nothing describes. It is no loss to one who asks for the other.
for edit in 'etm_1.ini s/^\(TRCTRACEIDR[^=]*=\).*/\10x13/' 'trace.ini /^etm_1=/Id' \
	'etm_1.ini s/^name=.*/name=other/'; do
	rm -rf snapshot
	cp -r "$fixtures/threads" snapshot
	chmod -R u+w snapshot
	sed -i "${edit#* }" "snapshot/${edit%% *}"
	exits 3 csreport snapshot --strict
	has err 'skipped [0-9]+ bytes of trace ID 0x12.*source_buffers'
	run csreport snapshot --strict --id 0x10
done

# A second trace unit with the same ID. If the two are alike, only the CPU is unknown.
rm -rf snapshot
cp -r "$fixtures/sort" snapshot
chmod -R u+w snapshot
for device in cpu etm; do
	sed "s/^name=${device}_0/name=${device}_1/" snapshot/${device}_0.ini >snapshot/${device}_1.ini
	sed -i "/=${device}_0.ini/a ${device}1=${device}_1.ini" snapshot/snapshot.ini
done
sed -i '/^etm_0=\|^cpu_0=/{p;s/\(cpu\|etm\)_0/\1_1/g}' snapshot/trace.ini
run csdecode snapshot --strict --format=summary --json
holds '.[0] | .instructions == 102906 and (.sources[0].cpu | not)'
lacks err warning
exits 3 csreport snapshot --strict --cpu 1
has err 'several trace units claim the same bytes'
sed -i 's/^\(TRCCONFIGR[^=]*=\).*/\10x1001/' snapshot/etm_1.ini
exits 3 csreport snapshot --strict
has err 'several trace units claim the same bytes'

# A core that can speculate has not committed its last instructions, nor the exception after them.
run csdecode "$fixtures/firmware"
addresses >ran
exits 3 csdecode "$fixtures/firmware/trace.bin" --elf "$fixtures/firmware/firmware.elf" \
	--core cortex-m7 --strict
addresses >decoded
same ran decoded
tail -n 2 out >end
has end '\[suspect\]$'
has end '^-- exception: debug-halt'
has err 'suspect, because the trace ends before the core commits them'
run csdecode "$fixtures/firmware/trace.bin" --elf "$fixtures/firmware/firmware.elf" --core cortex-m7 --last 20
has err 'commits them'
lacks err 'contradicts'

# ring FILE POINTER: the last 8 KiB of a dump as a circular buffer holds them.
ring() {
	tail -c 8192 "$1" >newest
	{ tail -c "$2" newest && head -c $((8192 - $2)) newest; } >ring
}

# last_ones FILE: the exit code of a strict decode of its end, whose addresses go to the file decoded.
last_ones() {
	code=0 last="csdecode $1 with the seam at ${pointer-0}"
	csdecode "$1" --elf "$sort" --last 500 --strict >out 2>err || code=$?
	addresses >decoded
}

"$TRACESIM" -o framed "$sort"
tail -n 500 framed/truth-10.txt >ran
found=0
for pointer in $(seq 272 400 8000); do
	ring framed/trace.bin "$pointer"
	last_ones ring
	if [ $code = 0 ]; then
		same ran decoded
		has err "inferred: .*a circular buffer whose oldest byte is $pointer"
		found=$((found + 1))
	else
		equal "the exit code with the seam at $pointer" 3 $code
	fi
done
[ $found -ge 15 ] || fail "only $found of 20 seams were found"
ring framed/trace.bin 0
last_ones ring
same ran decoded
lacks err warning

# Without frames, nothing shows a seam's exact place, unless that is the start.
"$TRACESIM" --unformatted -o plain "$sort"
tail -n 500 plain/truth-10.txt >ran
for pointer in 1000 3000 5000 7000; do
	ring plain/trace.bin $pointer
	last_ones ring
	equal "the exit code with the seam at $pointer" 3 $code
	has err 'saved as it lay.*--write-pointer'
done
ring plain/trace.bin 0
last_ones ring
equal "the exit code in order" 0 $code
same ran decoded
lacks err warning

# A dump that ends without a flush, or within a frame.
head -c 8000 framed/trace.bin >unflushed
exits 3 csreport unflushed --elf "$sort" --strict
has err 'does not end with the padding of a flush.*flush and stop the formatter'
head -c 8009 framed/trace.bin >cut-frame
exits 3 csreport cut-frame --elf "$sort" --strict
has err 'last frame has only 9 of 16 bytes.*flush and stop the formatter'
lacks err 'larger buffer'

# Frames with a sync and no instruction.
{
	printf '\041\0\0\0\0\0\0\0\0\0\0\0\200\001\0\200\041\0\001'
	head -c 45 /dev/zero
} >sync-only
exits 1 csreport sync-only --elf "$sort"
has err 'inferred: formatter frames'
has err 'synchronises, but never gives an address'

# A changed byte: atoms become a cycle count, an event, an Ignore packet, a trace ID that no unit has
# and a reserved one; an address becomes Trace On.
for change in 13962:034 22495:163 21181:160 21750:067 24934:353 21284:004; do
	cp "$fixtures/perf/perf.data" changed.data
	chmod u+w changed.data
	# shellcheck disable=SC2059
	printf "\\${change#*:}" | dd of=changed.data bs=1 seek="${change%:*}" conv=notrunc status=none
	for engine in auto opencsd; do
		exits 3 csreport changed.data --symdir "$fixtures" --engine=$engine --strict
		has err 'the trace is damaged'
	done
done
