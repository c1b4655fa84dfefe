#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Raw dumps decode as their snapshots do with only the ELF file, and what the user gives wins.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

# bare SNAPSHOT ELF INFERRED: also with the options that pin what was inferred.
bare() {
	run csdecode --format=ranges "$1" --elf "$2"
	has out '^0x'
	expected=$(events)
	run csdecode --format=ranges "$1/trace.bin" --elf "$2"
	equal "$1" "$expected" "$(events)"
	has err "inferred: [^;]*(; [^;]* fill [^;]*)?${3:+; $3}\$"
	if [ -n "$doubt" ]; then has err "$doubt"; else lacks err 'does not tell'; fi
	run csdecode --format=summary --json "$1/trace.bin" --elf "$2"
	options=$(jq -r '.options[]' out)
	# shellcheck disable=SC2086
	run csdecode --format=ranges "$1/trace.bin" --elf "$2" $options
	equal "$1 with $options" "$expected" "$(events)"
	lacks err inferred
}

# simulate PROGRAM INFERRED [TRACESIM-OPTION]...
simulate() {
	program=$1 inferred=$2
	shift 2
	echo "$program $*"
	rm -rf trace
	"$TRACESIM" -o trace --max-instructions=200000 "$@" "./$program"
	bare trace "$program" "$inferred"
}

doubt='' stack='the return stack' waits='atoms for WFI and WFE'
firmware=$fixtures/firmware threads=$fixtures/threads
bare "$fixtures/sort" "$fixtures/sort/sort" ''
bare "$fixtures/kernel" "$fixtures/kernel/vmlinux" ''
bare "$firmware" "$firmware/firmware.elf" 'a Cortex-M'
bare "$threads" "$threads/threads" "cycle counts; $stack"

$a64-gcc -static -O2 "$top_srcdir/tests/programs/jumps.c" -o jumps
$a32-gcc -static -O2 -mthumb "$top_srcdir/tests/programs/jumps.c" -o thumb
cp "$fixtures/kernel/vmlinux" "$firmware/firmware.elf" "$threads/threads" .

simulate jumps "$stack" --return-stack --sync-period=128 --slice=500
simulate jumps 'cycle counts' --cycle-counts=16 --timestamps --unformatted
simulate jumps '' --branch-broadcast --context-ids --wrap=8192 --sync-period=512
simulate jumps "$stack" --return-stack --overflow=3000 --timestamps --sync-period=512
simulate threads "$stack" --cpus=3 --return-stack --context-ids --slice=1000
simulate thumb "$stack" --return-stack --timestamps --sync-period=512
# An idle loop of WFI and a jump fits with and without an atom for the WFI.
doubt='does not tell whether WFI and WFE take atoms.*TRCIDR2'
simulate vmlinux "ETE; $waits" --bare-metal --ete
simulate vmlinux "ETE; cycle counts; $stack; $waits" --bare-metal --ete --return-stack \
	--cycle-counts --unformatted
exits 3 csreport trace/trace.bin --elf vmlinux --strict
has err "$doubt"
exits 4 cscov trace/trace.bin --elf vmlinux --fail-under instructions=1
lacks err 'lower bound'
doubt=
simulate firmware.elf "a Cortex-M; cycle counts; $stack" --bare-metal --return-stack --cycle-counts
# A real Cortex-M7 always has an element in flight, and commits it in the next cycle count.
m7='--bare-metal --speculation --cycle-counts' counts='a Cortex-M; cycle counts; commits in cycle counts'
# shellcheck disable=SC2086
{
	simulate firmware.elf "$counts; speculation" $m7 --sync-period=256
	simulate firmware.elf 'a Cortex-M; speculation' --bare-metal --speculation --sync-period=0
	simulate firmware.elf 'a Cortex-M; speculation' --bare-metal --speculation --sync-period=512 \
		--unformatted --wrap=700
	simulate firmware.elf "$counts; speculation" $m7 --sync-period=65536
}

# Here the branches after the WFE tell.
cat >wait.S <<'END'
	.global _start
_start:	mov x1, #50
1:	wfe
	cbz x1, 2f
	sub x1, x1, #1
	b 1b
2:	mov x0, #0
	mov x8, #93
	svc #0
END
$a64-gcc -nostdlib -static wait.S -o wait
simulate wait ''
simulate wait "$waits" --ete

# Nothing says that a raw image is for a Cortex-M. That changes only the names of exceptions.
printf '\0\277\376\347\0\277' >loop.bin
printf '\0\0\0\0\0\0\0\0\0\0\0\200\001\0\004\203\0\020\0\0\0\367\367' >thumb.bin
run csdecode thumb.bin --raw-image loop.bin@0x1000 --framing=none --strict
equal "the loop" '1000 1002 1002' "$(addresses | xargs)"
lacks err warning
printf '\006\035\226\001' >>thumb.bin
run csreport thumb.bin --raw-image loop.bin@0x1000 --framing=none --strict
lacks err warning
exits 3 csdecode thumb.bin --raw-image loop.bin@0x1000 --framing=none --strict
has err 'does not tell whether the core is a Cortex-M'

# A copy of flash shows it by its vector table.
printf '\0\200\0\040\001\020\0\0\001\020\0\0\001\020\0\0' >flash.bin
truncate -s 4096 flash.bin
cat loop.bin >>flash.bin
run csdecode thumb.bin --raw-image flash.bin@0x0 --framing=none --strict
has err 'inferred: a Cortex-M'
run csdecode --format=summary "$firmware/trace.bin" --raw-image flash.bin@0x0 --elf firmware.elf
has out 'core=cortex-m7'

# A given register is not corrected, and the warning names it.
exits 3 csdecode --strict "$threads/trace.bin" --elf threads --reg TRCCONFIGR=1
lacks err "inferred:.*$stack"
has err 'warning.*TRCCONFIGR'

# A preset fixes what the core is, but not how it was set up.
run csdecode --strict "$threads/trace.bin" --elf threads --core cortex-a72
has err "inferred:.*$stack"
run csdecode --format=summary "$firmware/trace.bin" --elf firmware.elf --core cortex-a53
lacks err 'Cortex-M'

# One stray packet is damage, not a feature: a commit, a Q element, a source address.
"$TRACESIM" -o plain --unformatted --sync-period=256 "$fixtures/sort/sort"
sync=$(od -An -v -tx1 -w1 plain/trace.bin | uniq -c |
	awk '{ at += $1 } $1 == 11 && $2 == "00" && ++syncs == 3 { print at - 11 }')
for packet in '\055\001' '\240\001' '\260'; do
	{
		head -c "$sync" plain/trace.bin
		# shellcheck disable=SC2059
		printf "$packet"
		tail -c +$((sync + 1)) plain/trace.bin
	} >stray.bin
	exits 3 csdecode --strict --format=summary stray.bin --elf "$fixtures/sort/sort"
	has err 'inferred: [^;]*$'
	has err 'warning.*TRCIDR0.*TRCIDR8.*TRCDEVARCH'
done

# The return stack is turned on only after the sample.
"$TRACESIM" -o late --unformatted --return-stack "$fixtures/sort/sort"
cat plain/trace.bin plain/trace.bin plain/trace.bin plain/trace.bin >four.bin
cat four.bin four.bin four.bin late/trace.bin >late.bin
exits 3 csdecode --strict --format=summary late.bin --elf "$fixtures/sort/sort"
has err 'warning.*TRCCONFIGR \(return stack\)'

read -r _ count _ <"$fixtures/sort/truth.txt"
for core in cortex-a53 cortex-a55 cortex-a57 cortex-a72 cortex-a76 \
	cortex-a73 neoverse-n1 hikey620 hikey960; do
	run csdecode --format=summary --json "$fixtures/sort/trace.bin" --elf "$fixtures/sort/sort" \
		--core $core
	holds ".[0].instructions == $count"
	case $core in
	cortex-a5? | cortex-a7[26]) lacks err 'never checked' ;;
	*) has err "$core were never checked on hardware" ;;
	esac
done
for core in cortex-m7 cortex-m33 cortex-m55; do
	run csreport --json "$firmware/trace.bin" --elf firmware.elf --core $core
	counts_by .name | head -n 3 >actual
	head -n 3 "$firmware/functions.txt" >expected
	same expected actual
done
