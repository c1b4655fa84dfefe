# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh
# --filter selects just what it names, on overlayfs too, and it is an error if that never ran.
# Machines: 6.1-hikey960 6.12-hikey620
. "${top_srcdir:?}/tests/virtual-board/helpers.sh"

# The decode has as much of that function as a recording without a filter, and nothing else.
has_only_work() {
	decode perf.data
	is_what_was_traced
	decoding csreport --json perf.data
	holds ".[0] | .health.complete and [.functions[] | [.name, .self]] == [[\"work\", $in_work]]"
}

boot
use_cpus 2
record -- handover 20 100
decoding csreport --json perf.data
in_work=$(jq '.functions[] | select(.name == "work") | .self' out)

# A comparator includes the end of its range, so the next function's first instruction is at stake.
start=$("$a64-nm" "$files/programs/handover" | awk '$3 == "work" { print "0x" $1 }')
exits 1 board "echo precious >perf.data;
	csrecord --filter $(printf '%x-%x' $((start - 4)) $((start))) -- handover 20 100"
has err 'no code ran that --filter selects'
run board 'cat perf.data*; rm perf.data'
equal 'the earlier file' precious "$(cat out)"
record --filter "$(printf '%x-%x' $((start - 4)) $((start + 4)))" -- handover 20 100
decode perf.data
is_what_was_traced
equal 'calls of the function' 40 "$(grep -c "$(printf '%03x$' $((start & 0xfff)))" decoded)"

# Several filters, and a path that the kernel could not parse.
run board 'ln /bin/handover "/bin/a, b"'
record --filter "'work@/bin/a, b'" --filter take_turns -- handover 20 100
decode perf.data
is_what_was_traced
is_complete
decoding csreport --json
holds '[.[0].functions[].name] == ["work", "take_turns"]'

# One library.
record -- words
decoding csreport --json --sort object
in_libc=$(jq '.functions[] | select(.object == "libc.so.6") | .self' out)
record --filter /lib/aarch64-linux-gnu/libc.so.6 -- words
decode perf.data
is_what_was_traced
decoding csreport --json --sort object
holds "[.[0].functions[] | [.object, .self]] == [[\"libc.so.6\", $in_libc]]"

# In a running process, a filter goes to the first map of the file that it touches, code or not.
# Here read-only data ends at the page where the code begins, or within it.
for page in 4096 256; do
	"$a64-gcc" -nostdlib -static -Wl,-z,separate-code,-z,max-page-size=$page -xassembler - \
		-o "$host/apart" <<-END
		first: nop; .type first, %function; .size first, 4; .space 4096
		.global _start; _start: mov x0, 0; mov x1, sp; mov x2, 1; mov x8, 63; svc 0; mov x0, 1000
		1: subs x0, x0, 1; b.ne 1b
		mov x8, 93; svc 0
	END
	run board 'rm -f go; mkfifo go; cp /host/apart /bin; apart <>go & sleep 0.1; echo $!'
	pid=$(cat out)
	if [ $page = 256 ]; then
		exits 2 board "csrecord -p $pid --filter first"
		has err 'shares a page with read-only data'
	fi
	capture "csrecord -p $pid --filter /bin/apart & sleep 0.3; echo >go; wait \$!; rm go"
	decode perf.data --symdir "$host"
	equal "instructions after the read" 2003 "$(instructions)"
	if [ $page = 256 ]; then has said 'warning: .*misses the start'; else lacks said warning; fi
done

# The program never maps this file.
for options in '' '--flight-recorder --cycle-counts'; do
	exits 1 board "csrecord $options --filter /bin/words -- handover 20 100"
	has err 'no code ran that --filter selects'
	run board '[ ! -e perf.data ]'
done

run board 'modprobe overlay && mkdir /layers /merged && mount -t tmpfs layers /layers && cd /layers &&
	mkdir -p top/bin "lower one/bin" upper work && cp /bin/handover "lower one/bin" &&
	mount -t overlay -o "lowerdir=/layers/top:/layers/lower one,upperdir=/layers/upper,workdir=/layers/work"
	overlay /merged'
record --filter work -- /merged/bin/handover 20 100
has_only_work

# A copy in the upper layer hides the lower one. The filters take all four pairs of comparators.
run board 'touch /merged/bin/handover'
record --filter work --filter "$(printf '%x-%x' $((start)) $((start + 4)))" \
	--filter "$(printf '%x-%x' $((start)) $((start + 8)))" \
	--filter "$(printf '%x-%x' $((start)) $((start + 12)))" -- /merged/bin/handover 20 100
has_only_work

# A running process, whose overlay is mounted only in its own namespace.
run board 'mkfifo go; umount /merged; unshare -m sh -c "mount -t overlay
	-o lowerdir=/layers/upper:/layers/top overlay /merged; exec /merged/bin/handover 20 100 wait"
	<>go & sleep 0.1; echo $!'
capture "csrecord -p $(cat out) --filter work & sleep 0.3; echo >go; wait \$!"
has_only_work

# From inside a container, the layers are out of reach.
run board 'mount -t overlay -o lowerdir=/layers/upper:/layers/top overlay /merged && umount -l /layers'
if [ "$version" = 6.1 ]; then
	exits 1 board 'csrecord --filter work -- /merged/bin/handover 20 100'
	has err 'is on overlayfs.*out of reach; record from outside the container'
else
	record --filter work -- /merged/bin/handover 20 100
	has_only_work
fi
