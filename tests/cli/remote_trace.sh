#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# A recording made through ssh, or with a bundle, gives QEMU's counts where the programs are absent.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=tests/cli/remote_board.sh
. "$top_srcdir/tests/cli/remote_board.sh"

run "$top_srcdir/tests/boards/make-tree" server tree
ln -s "$(command -v qemu-aarch64)" board/bin
$a64-gcc -O1 -nostdlib -static -Wl,--build-id=sha1 -Wl,-e,start -xc - -o loops <<'END'
static __attribute__((noinline)) unsigned step(unsigned x)
{
	return x & 1 ? 3 * x + 1 : x / 2;
}

void start(void)
{
	for (unsigned i = 1; i < 120; i++)
		for (unsigned x = i; x != 1;)
			x = step(x);
	asm volatile("mov x0, 0; mov x8, 93; svc 0");
}
END
$a64-objcopy -R .note.gnu.build-id loops bare

# runs PROGRAM: on the fake board, in place of the command.
runs() {
	export FAKE_ROOT="$work/tree" FAKE_TRACE="--slice=1500 $work/$1"
	echo "export FAKE_ROOT='$FAKE_ROOT' FAKE_TRACE='$FAKE_TRACE'" >>board/profile
}

# has_all CSREPORT-ARGUMENT...
has_all() {
	run csreport --json "$@"
	holds ".[0].instructions == $total and any(.[0].functions[]; .name == \"step\")"
}

qemu-aarch64 -singlestep -d exec,nochain -D log loops 2>/dev/null ||
	qemu-aarch64 -one-insn-per-tb -d exec,nochain -D log loops
total=$(grep -c '^Trace' log)

runs loops
run csrecord --remote $board -- printf 'PERFILE2 from the command'
has out '^PERFILE2 from the command$'
has err 'copied 1 binary'
has_all
if command -v perf >/dev/null; then
	run perf script --itrace=i1i -F ip,sym
	equal "perf's count" "$total" "$(grep -cE 'step|start' out)"
fi
run csrecord --remote $board -o - -- printf 'from the command'
has err 'from the command'
lacks err copied
mv out piped.data
has_all piped.data

# Numbered files go on after those that are here.
: >part.0007
run csrecord --remote $board -o part --rotate 8K --buffer-size 8K -- sleep 0
[ -s part.0009 ] || fail "no part.0009: $(ls)"
rm part.0007
has_all part.*

# The connection breaks half way: what came before decodes, and is the start of the whole.
run csrecord --remote $board --buffer-size 8K -- sleep 0
run csdecode
addresses >whole
cat >breaking <<END
#!/bin/sh
exec 3<&0
$CSRECORD_SSH "\$@" <&3 >wire &
dd if=wire bs=1 count=$(($(wc -c <perf.data) * 3 / 4)) 2>/dev/null
kill -s KILL \$!
END
mkfifo wire
chmod +x breaking
exits 1 csrecord --remote $board --ssh ./breaking --buffer-size 8K -- sleep 0
has err 'connection was lost; perf.data holds the trace up to that point'
run csdecode
has err 'did not finish'
addresses >start
head -n "$(wc -l <start)" whole >expected
same expected start
[ "$(wc -l <start)" -lt "$total" ] || fail "nothing was cut off"

# A bundle has what the cache has already, and is the same whichever machine makes it.
run csrecord --remote $board --bundle 'new/from board' -- sleep 0
rm -r home/.debug
exits 1 csreport
has_all --sysroot 'new/from board'
run "$top_builddir/tests/csrecord-fake" --bundle local -- true
has err 'copied 1 binary .*--sysroot local'
run diff -r local 'new/from board'
has_all --symdir local
# A copy is open to nobody who cannot read the binary.
installed=$(find tree -name loops -type f)
for case in '755 755 755' '700 755 700' '750 755 700' '644 755 644' '755 700 700'; do
	# shellcheck disable=SC2086
	set -- $case
	chmod "$1" "$installed"
	chmod "$2" "${installed%/*}"
	rm -rf here there
	run "$top_builddir/tests/csrecord-fake" --bundle here -- true
	run csrecord --remote $board --bundle there -- sleep 0
	equal "copies of mode $1 in $2" "$3 $3" "$(find here there -name loops -printf '%m\n' | xargs)"
done
exits 1 "$top_builddir/tests/csrecord-fake" --bundle loops/bundle -- touch ran
has err 'cannot make a bundle'
[ ! -e ran ] || fail "the command ran although the bundle could not be made"

runs bare
run csrecord --remote $board -- sleep 0
has err 'no build ID, so decode with --sysroot perf.data.sysroot'
has_all --sysroot perf.data.sysroot

# A full disk here stops the recording there.
runs loops
exits 1 sh -c "ulimit -f 16; exec csrecord --remote $board --buffer-size 8K -- sleep 0"
has err 'perf.data: cannot write'
# The program may or may not have been fetched by then.
run csdecode --elf loops
addresses >start
head -n "$(wc -l <start)" whole >expected
same expected start

# Folders: a snapshot, and the trace of a panic added to it.
rm -r tree
run "$top_srcdir/tests/boards/make-tree" hikey620 tree
run "$TRACESIM" --context-ids -o sink loops
echo "unset FAKE_TRACE; export FAKE_SINK_DATA=$work/sink/trace.bin" >>board/profile
run csrecord --remote $board --sysfs -- sleep 0
has_all trace.snapshot --elf loops
# A failure leaves the earlier folder in its place: after all is described, and half way.
cp -R trace.snapshot before
exits 1 csrecord --remote $board --sysfs -- no-such-command
run diff -r before trace.snapshot
printf '%s\n' '10 T _stext' '1000 T _etext' >tree/proc/kallsyms
$a64-objcopy --change-addresses=-0x400000 loops kcore
head -c 250 kcore >tree/proc/kcore
exits 1 csrecord --remote $board --sysfs -k --kcore -- sleep 0
has err 'kcore: cannot read it'
run diff -r before trace.snapshot
mv trace.snapshot/trace.bin tree/dev/crash_tmc_etr0
run csrecord --remote $board --crash-dump
has_all trace.snapshot --elf loops
