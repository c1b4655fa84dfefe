#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Load addresses are inferred from a raw dump, and a file that did not run is never placed.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

root=/usr/$a64
libc=$root/lib/libc.so.6
loader=$root/lib/ld-linux-aarch64.so.1
programs=$top_srcdir/tests/programs

# number OFFSET SIZE: of trace/perf.data.
number() {
	od -An -j "$1" -N "$2" -t "u$2" trace/perf.data | tr -d ' '
}

# dump TRACESIM-ARGUMENT...: only a recording has the libraries' trace, so cut dump.bin out of one.
dump() {
	rm -rf trace
	"$TRACESIM" --perf=per-thread --slice=0 --sysroot=$root -o trace "$@"
	at=$(number 40 8)
	end=$((at + $(number 48 8)))
	while [ "$at" -lt "$end" ]; do
		size=0
		[ "$(number "$at" 4)" != 71 ] || size=$(number $((at + 8)) 8)
		at=$((at + $(number $((at + 6)) 2)))
		[ "$size" = 0 ] || tail -c +$((at + 1)) trace/perf.data | head -c "$size"
		at=$((at + size))
	done >dump.bin
	run csdecode --format=summary --json trace/perf.data --sysroot trace/sysroot
	places >recorded
}

# The images in the summary in out, as "NAME ADDRESS INSTRUCTIONS".
places() {
	jq -r '.images[] | "\(.path | sub(".*/"; "")) \(.load_address) \(.instructions)"' out | sort
}

# placed_as_recorded CSDECODE-OPTION...
placed_as_recorded() {
	run csdecode --format=summary --json dump.bin "$@"
	places >actual
	same recorded actual
}

# never_placed INPUT FILE...: alone, so that no rival can be what keeps it out.
never_placed() {
	input=$1
	shift
	for file; do
		exits 1 csdecode --format=summary "$input" --elf "$file"
		has err 'FILE@0xADDRESS'
		lacks err "${file##*/} at 0x"
	done
}

for level in O0 O1 O2 Os; do
	for name in words interpreter jumps; do
		$a64-gcc -fpie -pie -$level "$programs/$name.c" -o $name-$level
	done
done
$a64-gcc -O2 -fpie -static-pie "$programs/words.c" -o static-pie
libraries=$(find $root/lib -type f -name '*.so*' ! -name '*.so' ! -name 'libc.so*' ! -name 'ld-*')
decoys="static-pie $libraries"
[ "$(echo "$decoys" | wc -w)" -gt 15 ] || fail "too few decoys: $decoys"
# shellcheck disable=SC2086
all=$(printf -- '--elf %s ' ./*-O? $decoys $libc $loader)

# Among all the decoys, the three that ran are placed, and no other.
dump ./words-O2
# shellcheck disable=SC2086
placed_as_recorded $all
has err 'no load address was inferred for .*words-O1.*libm\.so\.6.* fits nowhere in the trace'
# shellcheck disable=SC2086
never_placed dump.bin words-O0 words-O1 words-Os interpreter-O? jumps-O? $decoys

# The listing is what ran, and the addresses in the note give the same.
run csdecode dump.bin --elf words-O2 --elf $libc --elf $loader
addresses >actual
same trace/thread-1000.txt actual
mv out inferred
at() {
	sed -n "s/.*inferred: .*$1 at \\(0x[0-9a-f]*\\).*/\\1/p" err
}
run csdecode dump.bin --elf "words-O2@$(at words-O2)" --elf "$libc@$(at libc.so.6)" \
	--elf "$loader@$(at aarch64.so.1)"
same inferred out

# The summary's options can be pasted into a shell, and leave nothing to infer.
mkdir "it's here"
cp words-O2 "it's here"
run csdecode --format=summary dump.bin --elf "it's here/words-O2" --elf $libc --elf $loader
eval "placed_as_recorded $(sed -n 's/^Inferred://p' out)"
lacks err ' at 0x'

# Each is found without the others, beside one that has an address, and when given twice.
for file in words-O2 $libc $loader; do
	run csdecode --format=summary --json dump.bin --elf "$file"
	equal "place of $file" "$(grep "^${file##*/} " recorded | cut -d ' ' -f 1,2)" \
		"$(places | cut -d ' ' -f 1,2)"
done
place=$(awk '/^words/ { print $2 }' recorded)
placed_as_recorded --elf "words-O2@$place" --elf $libc --elf $loader --elf $libc

# A place that the user gave away is not taken again.
run csdecode --format=summary dump.bin --elf "jumps-O2@$place" --elf words-O2 --elf $libc
has err 'no load address was inferred for words-O2'

# Two builds with the same code cannot be told apart.
$a64-gcc -fpie -pie -O2 -Wl,--build-id=0x"$(printf '%040d' 1)" "$programs/words.c" -o twin
run csdecode --format=summary --json dump.bin --elf words-O2 --elf twin --elf $libc
has err 'warning: no load address was inferred for words-O2, twin: .* equally well.*@0xADDRESS'
holds '.[0].images | length == 1'

# Nor is the same source, built a little differently.
for flag in -fstack-protector-all -fno-inline -falign-functions=64 -mbranch-protection=standard; do
	$a64-gcc -fpie -pie -O2 $flag "$programs/words.c" -o "words$flag"
	never_placed dump.bin "words$flag"
done

# However little trace there is, a file is either in its place or asked about.
right=$(awk '/^ld-/ { print $2 }' recorded)
for size in $(seq 32 16 320) 4096; do
	head -c "$size" dump.bin >short.bin
	csdecode --format=summary --framing=frames short.bin --elf $loader || :
done >out 2>messages
has messages 'too little evidence in the trace; .*FILE@0xADDRESS'
equal "places in short dumps" " at $right" "$(grep 'inferred:' messages |
	grep -Eo ' at 0x[0-9a-f]+' | sort -u)"

# The return stack hides most return sites, and branch broadcast adds other addresses.
stack='--reg TRCCONFIGR=0x1001'
while IFS=: read -r program options registers; do
	# shellcheck disable=SC2086
	dump $options "./$program"
	# shellcheck disable=SC2086
	placed_as_recorded $all $registers
done <<END
interpreter-O2:--return-stack:$stack
jumps-O0:--return-stack --timestamps --sync-period=256:$stack
words-Os:--branch-broadcast:
END

# Two processes have one library at two addresses: the second program links another before it.
$a64-gcc -fpie -pie -O2 "$programs/jumps.c" -Wl,--no-as-needed -lm -lstdc++ -o second
$a64-gcc -no-pie -O2 "$programs/words.c" -o first
dump ./first --and ./second
run csdecode --format=summary --json dump.bin --elf first --elf $libc
grep '^libc\.' recorded | cut -d ' ' -f 2 >expected
equal "places of libc" 2 "$(grep -c '' expected)"
places | grep '^libc\.' | cut -d ' ' -f 2 >actual
same expected actual

# A kernel is found at any multiple of 64 KiB from where it was linked, with or without a snapshot.
read -r _ count _ <"$fixtures/kernel/truth.txt"
for slide in 0 0x10000 0x200000 0x2a5c31e00000 -0x7e00000; do
	$a64-objcopy --change-addresses $((-slide)) "$fixtures/kernel/vmlinux" vmlinux
	for input in "$fixtures/kernel/trace.bin" "$fixtures/kernel"; do
		run csreport --json --strict "$input" --elf vmlinux
		holds ".[0].instructions == $count"
		counts_by .name >actual
		same "$fixtures/kernel/functions.txt" actual
		if [ $slide = 0 ]; then
			lacks err 'vmlinux'
		else
			has err 'vmlinux at 0xffff800008000000'
		fi
	done
done
$a64-objcopy --change-addresses 0x101000 "$fixtures/kernel/vmlinux" vmlinux
never_placed "$fixtures/kernel/trace.bin" vmlinux words-O2 $libc

# Too little trace to tell is no reason to doubt the address that a kernel was linked at.
head -c 48 "$fixtures/kernel/trace.bin" >short.bin
run csreport --framing=frames short.bin --elf "$fixtures/kernel/vmlinux"
lacks err 'no load address'

# The search goes on past megabytes of other trace.
dump ./words-O2
cp "$fixtures/kernel/trace.bin" long.bin
while [ "$(wc -c <long.bin)" -lt 2000000 ]; do
	cat long.bin long.bin >longer.bin
	mv longer.bin long.bin
done
cat long.bin dump.bin >late.bin
run csdecode --format=summary late.bin --elf words-O2
has err "words-O2 at $place"

# It ends somewhere, and says where.
while [ "$(wc -c <long.bin)" -lt 20000000 ]; do
	cat long.bin long.bin >longer.bin
	mv longer.bin long.bin
done
cat long.bin dump.bin >late.bin
run csreport late.bin --elf words-O2 --elf "$fixtures/kernel/vmlinux"
has err 'inferred for words-O2: the code fits nowhere in the first 16 MiB of the trace'
