# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh disable=SC2034,SC2154
# A board for csrecord --remote: Dropbear on loopback, with BusyBox for its shell and tools. The
# account is the test's own.
# shellcheck source=tests/cli/ssh_client.sh
. "$top_srcdir/tests/cli/ssh_client.sh"

PATH=$PATH:/usr/sbin:/sbin
for tool in dropbear dbclient dropbearkey dropbearconvert busybox ssh; do
	command -v $tool >/dev/null || skip "install dropbear-bin, busybox and openssh-client"
done
printf 'board:x:%s:%s::%s:/bin/sh\n' "$(id -u)" "$(id -g)" "$work/board" >passwd
printf 'board:x:%s:\n' "$(id -g)" >group
accounts="LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD=$work/passwd NSS_WRAPPER_GROUP=$work/group"
# shellcheck disable=SC2086
[ "$(env $accounts id -un 2>/dev/null)" = board ] || skip "install libnss-wrapper"

# until_true COMMAND...: waits for it, and fails the test after 30 seconds.
until_true() {
	for _ in $(seq 1500); do
		"$@" && return
		sleep 0.02
	done
	fail "still not true: $*"
}

is_gone() {
	[ -n "$1" ] || fail "no process was named"
	! grep -qs '^State:.*[RSDT] ' "/proc/$1/status"
}

umask 022
mkdir -p board/.ssh board/bin board/tmp home/.ssh
for tool in sh cat chmod dd env head mkdir mv printf rm sleep uname wc yes; do
	ln -s "$(command -v busybox)" board/bin/$tool
done
ln -s "$top_builddir/tests/csrecord-fake" board/bin/csrecord
make_ssh_keys host_key board/.ssh/authorized_keys

# Tests add to board/profile. Like many a login, this one prints something first.
export -p | grep -E '^export (ASAN|UBSAN|LSAN)_OPTIONS=|^export TRACESIM=' >board/profile || :
cat >login <<END
#!/bin/sh
PATH=$work/board/bin
export TMPDIR=$work/board/tmp
echo \$PPID >$work/session.pid
printf 'Welcome!\nNo newline'
. $work/board/profile
exec sh -c "\$SSH_ORIGINAL_COMMAND"
END
chmod +x login

# The PID file comes only once the port is this server's.
has_settled() {
	[ -s server.pid ] || is_gone "$server"
}

server=
trap 'code=$?; [ -z "$server" ] || kill "$server" || :; (exit $code) && finish || finish' EXIT
for port in $(shuf -n 20 -i 20000-32000); do
	# shellcheck disable=SC2086
	env $accounts dropbear -F -E -s -j -k -p "127.0.0.1:$port" -r host_key -P server.pid \
		-c "$work/login" 2>server.log &
	server=$!
	until_true has_settled
	[ ! -s server.pid ] || break
	server=
done
[ -n "$server" ] || { fail "Dropbear did not start: $(cat server.log)"; exit; }

use_ssh_port "$port"
echo "127.0.0.1 $(cat host_key.pub)" >home/.ssh/known_hosts
board=board@127.0.0.1
dbclient="env $accounts dbclient -p $port -i $work/user_key"
export HOME="$work/home"
