# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh
# The commands of the HiKey page, taken from the page, through Dropbear on the board. QEMU forwards
# one port of the loopback interface to it, and lets nothing out.
# Machines: 6.1-hikey620 6.12-hikey960
. "${top_srcdir:?}/tests/virtual-board/helpers.sh"
# shellcheck source=tests/cli/ssh_client.sh
. "$top_srcdir/tests/cli/ssh_client.sh"

PATH=$PATH:/usr/sbin

for port in $(shuf -n 20 -i 20000-32000); do
	grep -qs ":$(printf %04X "$port") " /proc/net/tcp || break
done
boot_with -icount shift=0 -netdev "user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:$port-:22" \
	-device virtio-net-device,netdev=net

make_ssh_keys "$host/host_key" "$host/authorized_keys"
use_ssh_port "$port"

run board 'modprobe virtio_net && ip link set eth0 up && ip address add 10.0.2.15/24 dev eth0 &&
	mkdir -m 700 /root/.ssh && cp /host/authorized_keys /root/.ssh && chmod -R go-w /root &&
	cp /bin/words /root/app && dropbear -E -s -j -k -r /host/host_key 2>/host/dropbear.txt'

# The report in out has, for each thread, as many instructions as QEMU ran in user space.
has_counts_of_qemu() {
	truth keep
	holds '.[0].health.complete'
	jq -r '.functions[] | "\(.self) \(.tid)"' out | sort -k1,1nr -k2 >reported
	equal threads "$1" "$(grep -c '' reported)"
	grep -E "^($(cut -d ' ' -f 2 reported | paste -s -d '|')) " "$host/ran.txt" |
		each_instruction | cut -d ' ' -f 1 | tally >expected
	same expected reported
}

# With the board's own csrecord. Nothing but the build ID cache tells csreport where the code is.
run csrecord --remote root@hikey --check
has out '^This board can trace'
truth forget
run csrecord --remote root@hikey -- handover 20 100
run csreport --json --sort thread
has_counts_of_qemu 2

# The page's board has none. This stands for "make install-static".
run board 'rm /bin/csrecord'
mkdir static build
cp "$files/programs/csrecord" static/csrecord-aarch64
export CSRECORD_STATIC_DIR="$work/static"

sed -n '/^## 3\./,/^## What/s/^    \(csre[a-z]*\)/\1/p' "$top_srcdir/docs/hikey.md" >commands
equal 'commands on the page' 6 "$(grep -c '' commands)"
while read -r command <&5; do
	case $command in csrecord*) truth forget ;; esac
	run sh -c "$command"
	case $command in
	*--check)
		has out '^  0-7 +Cortex-A53, ETMv4'
		has out '^  tmc_etr0 +etr, .* from CPUs 0-7$'
		has out '^This board can trace'
		;;
	csreport)
		has out ' main'
		run csreport --json --sort thread
		has_counts_of_qemu 1
		figure "--remote: $(jq .instructions out) instructions"
		;;
	*report.html) has report.html 'main' ;;
	csreport*build)
		has out ' vmlinux '
		run csreport --json --sort command
		truth keep
		equal 'instructions traced' "$(awk '{ sum += $4 } END { print sum }' "$host/traced.txt")" \
			"$(jq .instructions out)"
		# Sending the trace is traced too, as about 20 million. The kernel's code would be 100.
		holds '.[0].instructions < 50000000'
		;;
	esac
done 5<commands
run board 'ls /tmp'
lacks out csrecord
