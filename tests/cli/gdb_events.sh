#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# gdb on traces with threads, signals, longjmps, faults, interrupts and gaps; and bad requests.
# shellcheck source=tests/cli/helpers.sh disable=SC2016
. "$(dirname "$0")/helpers.sh"
# shellcheck source=tests/cli/gdb_helpers.sh
. "$top_srcdir/tests/cli/gdb_helpers.sh"

# says COMMAND REGEX: of all its output, as one line.
says() {
	after "$1"
	tr '\n\t' '  ' <said >line
	has line "$2"
}

cat >app.c <<'END'
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

static volatile int count;
static jmp_buf back;

static void on_signal(int number)
{
	count++;
}

static void leave(void)
{
	longjmp(back, 1);
}

static void recover(void)
{
	if (!setjmp(back))
		leave();
}

static void tick(void)
{
	count++;
}

static void *work(void *nothing)
{
	for (int i = 0; i < 20; i++)
		tick();
	return nothing;
}

int main(void)
{
	pthread_t thread;

	signal(SIGUSR1, on_signal);
	kill(getpid(), SIGUSR1);
	recover();
	if (!setjmp(back))
		leave(), count++;
	pthread_create(&thread, NULL, work, NULL);
	work(NULL);
	pthread_join(thread, NULL);
	return *(volatile int *)8;
}
END
for target in "$a32 0" "$a64 7"; do
	# shellcheck disable=SC2086
	set -- $target
	"$1-gcc" -g app.c -o app
	rm -rf trace
	exits 1 "$TRACESIM" --perf=per-cpu --cpus=1 --slice="$2" --virtual-time --sysroot="/usr/$1" \
		-o trace ./app
	on_trace app 'trace/perf.data --sysroot trace/sysroot' <<-'END'
		frame
		monitor where
		break on_signal
		reverse-continue
		bt
		finish
		finish
		delete
		tbreak main
		reverse-continue
		next 2
		next 1
		next
		next  1
	END
	for name in app trace out; do cp -R $name "$name-$1"; done
	says frame '^#0 .* main .* at app\.c:49 '
	says 'monitor where' 'thread 1000 ends in \[data-fault\] at 0x[0-9a-f]+ <main\+'
	says bt '^#0 +on_signal .*#1 +<signal handler called> #2 .* kill .*#3 .* main .*app\.c:42 $'
	says finish ' in kill '
	# Over a signal's handler, over a longjmp within the call, and out by one.
	says 'next 2' '^43 +recover\(\); $'
	says 'next 1' '^44 +if'
	says 'next  1' ' main .*app\.c:44 '
done

# What a handler returns to, with either kind of signal frame; and a handler that skips an instruction.
cat >skip.c <<'END'
#include <signal.h>
#include <ucontext.h>

static void plain(int number) {}

static void skip(int number, siginfo_t *info, void *context)
{
	((ucontext_t *)context)->uc_mcontext.arm_pc += 2;
}

int main(void)
{
	signal(SIGUSR1, plain);
	raise(SIGUSR1);
	sigaction(SIGILL, &(struct sigaction){ .sa_sigaction = skip, .sa_flags = SA_SIGINFO }, 0);
	__asm__("udf.n #0");
	return 0;
}
END
$a32-gcc -g -static skip.c -o skip
"$TRACESIM" -o skip.trace --perf=per-thread ./skip
on_trace skip 'skip.trace/perf.data --sysroot skip.trace/sysroot' <<'END'
break __default_rt_sa_restorer
break __default_sa_restorer
reverse-continue
bt 2
reverse-continue
bt -1
delete
tbreak skip
continue
finish
END
says 'bt 2' '^#0 +<signal handler called> #1 .*main .*skip\.c:16'
says 'bt -1' ' main .*skip\.c:14'
says finish '<signal handler called>'

# Of two programs, gdb is given the one that crashed, though the other ran on.
echo 'int main(void) { for (volatile int i = 0; i < 200000; i++); }' | $a64-gcc -static -x c - -o healthy
exits 1 "$TRACESIM" -o two --perf=per-cpu --sysroot="/usr/$a64" ./healthy --and ./app
on_trace '' 'two/perf.data --sysroot two/sysroot' <<'END'
frame
END
says frame ' main .* at app\.c:49 '

# gdb unwinds a stripped AArch32 program by the rules in the file that csdecode has.
$a32-strip app-$a32 -o stripped
entry=$(sed -n 's/.*Temporary breakpoint 2 at \(0x[0-9a-f]*\).*/\1/p' out-$a32)
printf 'tbreak *%s\nreverse-continue\nbt\n' "$entry" |
	on_trace stripped "trace-$a32/perf.data --sysroot trace-$a32/sysroot"
says bt '^#0 .*#2 .* in __libc_start_main '

# Threads change every few instructions, and no hit is lost or counted twice in either direction.
on_trace app 'trace/perf.data --sysroot trace/sysroot' <<'END'
break tick
ignore 1 100
reverse-continue
info breakpoints
ignore 1 100
continue
info breakpoints 1
delete
break tick thread 1
ignore 2 3
reverse-continue
reverse-finish
reverse-next
next
thread apply all bt
END
says 'info breakpoints' 'already hit 40 times'
says 'info breakpoints 1' 'already hit 80 times'
says reverse-next '^32 +for'
says next '33 +tick'
says 'thread apply all bt' '\(Thread 1001 .*#0 .*\(Thread 1000 .*#0 +work .*#1 .* main '

# A time names the same instruction as it does for a backtrace.
run csdecode --backtrace --json --at 0.2ms trace/perf.data --sysroot trace/sysroot
number=$(jq .instruction out)
printf 'monitor goto 0.2ms\nmonitor goto 9s\nmonitor goto soon\nmonitor\n' |
	on_trace app 'trace/perf.data --sysroot trace/sysroot'
says 'monitor goto 0.2ms' "^Instruction ${number}i of [0-9]+, time 2[0-9.]+us,"
says 'monitor goto 9s' '^no instruction lies at 9s: .* and lasts '
says 'monitor goto soon' 'write it as 12000i'
says monitor '^monitor where '

# Missing code.
rm trace/sysroot/lib/libc.so.6
printf 'tbreak main\nmonitor gaps pass\nreverse-continue\nmonitor gaps stop\ncontinue\n' |
	on_trace app 'trace/perf.data --sysroot trace/sysroot'
has out '^This is a trace \(INCOMPLETE'
says reverse-continue 'Temporary breakpoint 1, main '
says continue '^Gap in the trace: the code at 0x[0-9a-f]+ is missing, in /lib/libc\.so\.6\. .* stopped\.'

# A call through a null pointer, and a smashed return.
cat >wild.c <<'END'
#include <string.h>
void (*hook)(void);
void fill(char *bytes, int size) { memset(bytes, 0x41, size); }
void parse(int size) { char bytes[8]; fill(bytes, size); }
void serve(int null) { if (null) hook(); else parse(64); }
int main(int argc, char **argv) { serve(argc > 1); return 0; }
END
$a64-gcc -g -static -fno-stack-protector wild.c -o wild
exits 1 "$TRACESIM" -o null ./wild null
echo bt | on_trace wild 'null --elf wild'
says bt '^#0 +0x0+ in .*#1 .* serve .*#2 .* main '
exits 1 "$TRACESIM" -o smashed ./wild
printf 'frame\nreverse-stepi\nx/i $pc\nbt\n' | on_trace wild 'smashed --elf wild'
says frame '^#0 +0x.*4141414140 in '
says 'x/i $pc' ' ret $'
says bt '^#0 .* serve .*#1 .* main '

# Two libraries that had the same addresses, one after the other.
cat >host.c <<'END'
#include <dlfcn.h>

static void call(const char *path, const char *name)
{
	void *library = dlopen(path, RTLD_NOW);

	((void (*)(void))dlsym(library, name))();
	dlclose(library);
}

int main(void)
{
	call("./first.so", "first");
	call("./second.so", "second");
	return 0;
}
END
for name in first second; do
	echo "void $name(void) {}" >$name.c
	$a64-gcc -g -shared -fPIC -Wl,-Ttext-segment=0x70000000 $name.c -o $name.so
done
$a64-gcc -g host.c -o host
run "$TRACESIM" --perf=per-cpu --virtual-time --sysroot=/usr/$a64 -o hosted ./host
on_trace host 'hosted/perf.data --sysroot hosted/sysroot' <<'END'
set breakpoint pending on
break first
break second
reverse-continue
output $pc
disable 2
reverse-continue
bt
enable 2
disable 1
continue
bt 2
END
says 'output $pc' ' <second>'
address=$(grep -o '0x[0-9a-f]*' line || :)
says bt '^#0 +first .*#1 .* call .*#2 .* main .*host\.c:13 $'
says 'bt 2' '^#0 +second .*#1 .* call '
equal 'runs at that address' 2 "$(grep -c "^${address#0x}$" hosted/thread-1000.txt)"

# Lost trace: gdb stops on both sides of each overflow that the simulator made.
run "$TRACESIM" --overflow=20000 -o lossy "$fixtures/sort/sort"
awk '$2 == "overflow" { print $1 }' lossy/events-10.txt >losses
{
	sed 's/.*/reverse-continue\nmonitor where/' losses
	sed 's/.*/continue\nmonitor where/' losses
} | on_trace "$fixtures/sort/sort" lossy
{ tac losses | awk '{ print $1 - 1 }' && cat losses; } >expected
sed -n '/^> /,$ s/^Instruction \([0-9]*\)i.*/\1/p' out >got
same expected got
equal gaps "$(lines expected)" "$(grep -c '^Gap in the trace: some of it was lost' out)"

# A kernel that ran far from where it was linked, as with KASLR.
sed 's/0xffff800008000000/0xffff800000200000/' "$fixtures/kernel/kernel.ld" >linked.ld
$a64-gcc -std=c11 -O1 -fno-inline -g -ffreestanding -fno-stack-protector -fno-pie -no-pie -nostdlib \
	-static -mbranch-protection=none -mgeneral-regs-only -T linked.ld -Wl,-z,max-page-size=256 \
	"$fixtures/kernel/entry.S" "$fixtures/kernel/kernel.c" -o vmlinux
on_trace vmlinux "$fixtures/kernel/trace.bin --elf vmlinux" <<'END'
break timer_tick
reverse-continue
bt
p jiffies
finish
finish
finish
stepi
END
says bt '^#0 +timer_tick .*#1 +0xffff800008.* handle_irq .* irq_entry .*<signal handler called> #4 .*user_'
says 'p jiffies' '^Cannot access memory at address 0xffff800008'
says finish '^<signal handler called>'
says stepi 'user_[a-z]+ \(\) at '

# On a Cortex-M, steps pass over interrupts and enter supervisor calls, in both directions.
firmware=$fixtures/firmware/firmware.elf
{
	printf 'tbreak read_sensor\nreverse-continue\nbt\nmonitor goto start\nstepi\n'
	seq 900 | sed 's/.*/stepi\noutput\/x $pc/'
	seq 900 | sed 's/.*/reverse-stepi\noutput\/x $pc/'
} | on_trace "$firmware" "$fixtures/firmware --elf $firmware"
says bt '^#0 +read_sensor .*#1 .* systick_handler .*#2 +<signal handler called> #3 +reset_handler '
sed -n 's/^\(0x[0-9a-f]*\)\(> .*\)\{0,1\}$/\1/p' out >got
run csdecode --json "$fixtures/firmware" --elf "$firmware"
jq -r 'select(.type == "insn") | "\(.address) \(.symbol)"' out | head -n 1200 >ran
head -n 900 ran >passed
has passed systick_handler
grep -Ev ' (systick_handler|pendsv_handler|read_sensor)' ran | cut -d ' ' -f 1 | head -n 901 >steps
{ tail -n 900 steps && head -n 900 steps | tac; } >expected
same expected got

# packet TEXT
packet() {
	printf '$%s#%02x' "$1" "$(printf %s "$1" | od -An -v -tu1 -w1 | awk '{ n += $1 } END { print n % 256 }')"
}

# Bad requests get errors, and no file but the traced ones can be read.
echo private >private
{
	printf '$g#00'
	packet QStartNoAckMode
	packet "vFile:open:$(printf %s "$work/private" | tohex | tr -d '\n'),0,0"
	packet vFile:pread:7,10,0
	packet mffffffffffffffff,ffffffffffffffff
	packet qXfer:features:read:target.xml:ffffffffffffffff,ffffffffffffffff
	packet Z2,0,4
	packet 'vCont;s:7777'
	printf '$qRcmd,6'
} >requests
set -- --gdb "$fixtures/sort" --elf "$fixtures/sort/sort"
run csdecode "$@" <requests
tr -d '\n' <out | sed 's/#..//g; s/\$O[0-9a-f]\{2,\}//' >got
equal replies '-+$OK$F-1,2$F-1,9$E01$l$$T05thread:7777;replaylog:end;' "$(cat got)"
exits 2 csdecode "$@" --format=calls
has err 'no option for a format'
exits 2 csdecode --gdb -
has err 'must be a file'
exits 1 csdecode "$@" --gdb=kernel
has err "none of a kernel's code"
exits 2 csdecode "$@" --last 5i
has err 'monitor goto'
