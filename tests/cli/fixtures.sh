#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# The fixtures decode to QEMU's addresses, however they are given and whatever is selected.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

# agrees FIXTURE ARGUMENT...: the listing of each trace ID is the truth.
agrees() {
	truth=$fixtures/$1/truth.txt
	shift
	while read -r id _; do
		run csdecode --strict --id "$id" "$@" </dev/null
		echo "$id $(addresses | grep -c '') $(addresses | digest)"
	done <"$truth" >actual
	same "$truth" actual
}

# fixture NAME ELF [OPTION]...: the options are those that the raw dump needs.
fixture() {
	folder=$fixtures/$1 name=$1 elf=$fixtures/$1/$2
	shift 2
	for engine in auto opencsd verify; do
		agrees "$name" --engine=$engine "$folder"
		agrees "$name" --engine=$engine "$folder/trace.bin" --elf "$elf" "$@"
		run csreport --json --strict --engine=$engine "$folder/trace.bin" --elf "$elf" "$@"
		counts_by .name >actual
		same "$folder/functions.txt" actual
	done
	run csreport --sort=symbol "$folder" --elf "$elf"
	awk '!/^#/ { print $2, $NF }' out | sort -k1,1nr -k2 >actual
	same "$folder/functions.txt" actual
}

fixture sort sort
fixture kernel vmlinux
fixture firmware firmware.elf --core cortex-m55
fixture threads threads --reg "$(grep TRCCONFIGR "$fixtures/threads/etm_0.ini")"

trace=$fixtures/sort/trace.bin
elf=$fixtures/sort/sort
read -r _ count hash <"$fixtures/sort/truth.txt"

run csdecode - --elf "$elf" <"$trace"
equal "from standard input" "$hash" "$(addresses | digest)"
dd if="$trace" bs=100 2>/dev/null | run csdecode - --elf "$elf"
equal "from a pipe" "$hash" "$(addresses | digest)"
run csdecode -k "$elf" -i "$trace"
equal "with perf's spellings" "$hash" "$(addresses | digest)"
cp "$elf" 'a@b'
run csdecode "$trace" --elf 'a@b'
equal "with an @ in a name" "$hash" "$(addresses | digest)"
run csdecode "$trace" --raw-image "$elf@0x400000"
equal "with a raw image" "$hash" "$(addresses | digest)"

cp "$trace" copy.bin
run csreport --json "$trace" copy.bin --elf "$elf"
awk '{ print 2 * $1, $2 }' "$fixtures/sort/functions.txt" >expected
counts_by .name >actual
same expected actual
run csreport --json --sort=object "$fixtures/sort" "$fixtures/kernel"
counts_by .object >actual
printf '%s\n' "$count sort" "$(cut -d ' ' -f 2 "$fixtures/kernel/truth.txt") vmlinux" >expected
same expected actual

for tool in csdecode csreport; do
	run $tool "$trace" --elf "$elf"
	mv out expected
	seq 1000 >written
	run $tool "$trace" --elf "$elf" -o written
	same expected written
	lacks out .
done

threads=$fixtures/threads
first=$(awk '$1 == "0x10" { print $2 }' "$threads/truth.txt")
second=$(awk '$1 == "0x12" { print $2 }' "$threads/truth.txt")

# selects COUNT OPTION...
selects() {
	selected=$1
	shift
	run csreport --json "$threads" "$@"
	holds ".[0].instructions == $selected"
	run csdecode "$threads" "$@"
	equal "instructions listed" "$selected" "$(grep -c ^0x out)"
}

selects "$first" --cpu 0
selects "$second" --cpu 1
selects "$second" --id 18
selects $((first + second)) --id 0x10 --id 0x12
selects $((first + second)) --id 0x10,18
selects "$second" --cpu 7,1-3
selects $((first + second)) --cpu 0-1
selects $((first + second)) --buffer sink_0

run csreport --json --sort=cpu "$threads"
counts_by .cpu >actual
printf '%s\n' "$first 0" "$second 1" | sort -k1,1nr >expected
same expected actual

# The listing's context lines say which thread ran each instruction.
run csdecode "$threads"
awk '/^==/ { cpu = $0 } /^-- context/ { tid[cpu] = $NF } /^0x/ { print tid[cpu] }' out |
	tally >by-thread
equal threads "1000 1001 1002" "$(cut -d ' ' -f 2 by-thread | sort | xargs)"
run csreport --json --sort=thread "$threads"
counts_by .tid >actual
same by-thread actual
while read -r instructions tid; do
	selects "$instructions" --tid "$tid" </dev/null
done <by-thread
