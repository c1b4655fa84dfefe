#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Runs the tools' commands in the manual, the man pages and --help, among files with the names that
# they use. Lines shown after "$ COMMAND" must be in its output, in order. There is no board, so
# csrecord need only accept its options.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

export HOME="$work" PERF_BUILDID_DIR="$work/cache" CSRECORD_SSH=false
unset DEBUGINFOD_URLS FAKE_ROOT
mkdir -p bin stage/src
printf '#!/bin/sh\nexec "%s" "$@"\n' "$top_builddir/tests/csrecord-fake" >bin/csrecord
printf '#!/bin/sh\ngrep -q ";parse_request [0-9]"\n' >bin/flamegraph.pl
chmod +x bin/*
PATH=$work/bin:$PATH

cd stage
cat >src/app.c <<'END'
static volatile unsigned sum;

__attribute__((noinline)) void parse_request(unsigned n)
{
	for (unsigned i = 0; i < n; i++)
		sum += i;
}

int main(void)
{
	for (unsigned n = 0; n < 200; n++)
		parse_request(n);
	return 0;
}
END
$a64-gcc -O1 -gdwarf-4 -static -Wl,--build-id,--emit-relocs src/app.c -o app
"$TRACESIM" --perf=per-cpu --virtual-time -o ../recorded ./app
"$TRACESIM" -o trace.snapshot ./app
id=$(build_id app | sed 's|..|&/|')
mkdir -p "$PERF_BUILDID_DIR/.build-id/$id" build old new runs var/crash var/lib/csrecord
for copy in "$PERF_BUILDID_DIR/.build-id/$id/elf" build old new; do cp app "$copy"; done
cp -r ../recorded/sysroot rootfs
ln -s rootfs code
for name in perf.data old.data new.data runs/1.data runs/2.data var/lib/csrecord/boot.data; do
	cp ../recorded/perf.data $name
done
for name in old.bin new.bin; do cp trace.snapshot/trace.bin $name; done
for name in old.counts runs/1.counts; do csreport -q --save $name -o /dev/null; done
cp "$fixtures/kernel/trace.bin" "$fixtures/kernel/vmlinux" "$fixtures/firmware/firmware.elf" .
cp "$fixtures/firmware/trace.bin" etb.bin
# Frames of ITM with the trace ID 1, then one of ETMv3 with the ID 2.
{
	for _ in $(seq 40); do echo 03 17 d0 00 00 00 02 4f 6e 01 0a 0e 2c 10 01 00; done
	echo 05 00 00 00 00 00 80 08 20 c9 00 00 00 84 01 10
} | unhex >swo.bin
od -Ax -tx1 etb.bin >etb.txt
$a32-objcopy -O binary firmware.elf flash.bin
$a32-objcopy --change-section-address .text+4 firmware.elf boot.elf 2>/dev/null
cp -r "$fixtures/kernel" var/crash/run
nm -n vmlinux >var/crash/run/kallsyms
cp var/crash/run/kallsyms .
for name in long.bin panic.bin; do cp trace.bin $name; done
$a64-objcopy -O binary vmlinux text.bin
$a64-gcc -c "$top_srcdir/tests/images/module.S" -DALIGNMENT=4 -o driver.ko
diff -u /dev/null src/app.c >change.diff || :
ln -s "$fixtures" fixtures
cd ..

# Writes each command to command-N, and the lines shown after it to shown-N.
split_commands() {
	awk '{ sub(/^ +/, "") }
		/^((board|host)?\$ +)?(build\/)?(cs(record|decode|report|cov)|parallel --halt)( |$)/ &&
		!/\[(OPTION|--)/ {
			shows = /^\$/
			sub(/^[a-z]*\$ +/, ""); sub(/^build\//, ""); sub(/ &$/, "")
			gsub(/ \/var\//, " var/")
			print >("command-" (1000 + ++n))
			next
		}
		$0 == "END" { shows = 0 }
		shows && $0 != "" && $0 != "..." { $1 = $1; print >("shown-" (1000 + n)) }'
}

# check NAME: of the text on standard input, with END after each block of code.
check() {
	rm -rf command-* shown-* here
	split_commands
	cp -R stage here
	for file in command-*; do
		[ -e "$file" ] || continue
		command=$(cat "$file") shown=shown-${file#*-}
		case $command in
		*cstrace.bin*) continue ;; # Not our files: loads_real.sh has these.
		*--follow*) continue ;; # These wait for a board, or a signal: follow.sh has them.
		csrecord*) code=1 ;;
		*) code=0 ;;
		esac
		exits "$code" sh -c "cd here && $command" </dev/null
		last="$1: $command"
		echo "$1" >>checked
		[ ! -e "$shown" ] || cat err out | awk 'NR == FNR { wanted[++n] = $0; next }
			{ $1 = $1; found += found < n && $0 == wanted[found + 1] }
			END { if (found < n) { print wanted[found + 1]; exit 1 } }' "$shown" - >absent ||
			fail "the output lacks: $(cat absent)"
	done
}

for page in "$top_srcdir/README.md" "$top_srcdir"/docs/*.md; do
	awk '/^```/ { fenced = !fenced } /^```/ || (!fenced && /^ ? ? ?[^ ]/) { $0 = "END" } 1' "$page" |
		check "${page##*/}"
done
for tool in csrecord csdecode csreport cscov; do
	$tool --help | sed '1,/^Examples:/d' | check "$tool-help"
	sed -n '/^\.EX/,/^\.EE/s/\\-/-/gp' "$top_builddir/man/$tool.1" | check "$tool.1"
	has checked "^$tool-help"
	has checked "^$tool.1"
done
[ "$(grep -c '\.md$' checked)" -gt 60 ] || fail "the manual's commands were not found"
