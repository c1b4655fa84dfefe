#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# -o and --save replace their own earlier output, and nothing that could not be made again.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

# spares FILE CAUSE COMMAND...
spares() {
	file=$1 cause=$2
	shift 2
	cp "$file" before
	exits 2 "$@"
	has err "$file $cause.*; give"
	same before "$file"
}

cp "$fixtures/perf/perf.data" "$fixtures/sort/sort" .
cp -R "$fixtures/sort" snapshot
chmod -R u+w .
cp snapshot/trace.bin frames.bin
cp "$fixtures/firmware/trace.bin" firmware.bin
head -c 200 perf.data >cut.data
od -Ax -v -tx1 frames.bin >hex.txt
{ head -c 1048576 /dev/zero && cat frames.bin; } >late.bin
printf '\0\0\0\0\0\200\010\0\020\0\0\041\204' >ptm.bin
printf '\0\0\0\0\0\200\010\041\0\020\0\0\274\274' >etm3.bin
$a64-objcopy -I binary --reverse-bytes=4 frames.bin swapped.bin
gzip <perf.data | head -c 3000 >cut.gz
xz <./sort >sort.xz
zip -q -P word secret.zip perf.data
ln -s perf.data link
echo 'a note' >text
set -- "$fixtures/sort" --elf "$fixtures/sort/sort"
run csreport "$@" --save sort.counts
head -c 20 sort.counts >cut.counts

while read -r name what; do
	for tool in csdecode csreport cscov; do
		spares "$name" "$what" $tool "$@" -o "$name"
	done
	case $name in
	*.counts) ;;
	*) spares "$name" '.*--save replaces only saved counts' cscov "$@" --save "$name" ;;
	esac
done <<'END'
perf.data is a recording
cut.data is a recording
link is a recording
sort is an ELF file
sort.counts holds saved counts
cut.counts holds saved counts
frames.bin holds trace
firmware.bin holds trace
late.bin holds trace
hex.txt holds trace
ptm.bin holds trace
etm3.bin holds trace
swapped.bin holds trace
cut.gz is a packed or damaged input
sort.xz is a packed or damaged input
secret.zip is a packed or damaged input
snapshot/snapshot.ini is part of a snapshot
snapshot/etm_0.ini is part of a snapshot
END
spares text 'exists, and --save replaces only' csreport "$@" --save text

# The name after --save is forgotten.
mkdir runs
cp perf.data runs/1.data
cp perf.data runs/2.data
spares runs/1.data 'is a recording' cscov --symdir "$fixtures" --save runs/*.data
equal 'files left' 'runs/1.data runs/2.data' "$(echo runs/*)"

# Each report replaces the one before it, whatever that was.
run csreport "$@" --json
mv out expected
while read -r command; do
	# shellcheck disable=SC2086
	run $command "$@" -o snapshot/report
	run csreport "$@" --json -o snapshot/report
	same expected snapshot/report
done <<END
$(printf 'csdecode --format=%s\n' insn ranges branches calls packets summary 'packets --json')
$(printf 'csreport --format=%s\n' flat call-graph latency annotate callgrind folded timeline pprof \
	autofdo bolt html crash)
$(printf 'cscov --format=%s\n' summary annotate lcov cobertura)
END
head -c 4096 /dev/zero >zeros
: >empty
for name in text zeros empty; do
	run csreport "$@" --json -o $name
	same expected $name
done
: >empty
for name in cut.counts empty; do
	run csreport "$@" --save $name
	same sort.counts $name
done

# What the shell opened to append to is not replaced.
echo first >log
run csreport "$@" --json -o /dev/fd/3 3>>log
echo first | cat - expected >both
same both log
