#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# csrecord --remote through a real ssh connection: what passes each way, pushing, and failures.
# shellcheck disable=SC2016 # The board's shell expands these.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=tests/cli/remote_board.sh
. "$top_srcdir/tests/cli/remote_board.sh"

run "$top_srcdir/tests/boards/make-tree" hikey620 tree
echo "export FAKE_ROOT=$work/tree" >>board/profile

# Arguments arrive unchanged, with either client.
set -- 'two words' '' "it's" '"quoted"' '$HOME `id` $(id)' "\\n\\" '*' ';exit 3' '--remote' 'a
b' "$(printf '\377\t')" "$(seq 20000)"
printf '[%s]\n' "$@" >expected
for ssh in "$CSRECORD_SSH" "$dbclient"; do
	run csrecord --remote $board --ssh "$ssh" -o "my 'trace'" -- printf '[%s]\n' "$@" </dev/null
	same expected out
	equal magic PERFILE2 "$(head -c 8 "my 'trace'")"
done
equal "the board's files" bin "$(find board/* -maxdepth 0 ! -name profile ! -name tmp -printf %f)"

# The three standard streams stay apart, and pass any bytes.
head -c 300000 /dev/urandom >noise
run csrecord --remote $board -- sh -c 'cat; echo aside >&2' <noise
same noise out
has err '^aside$'
csrecord --remote $board -- yes 2>err </dev/null | head -n 1 >out
has out '^y$'

# The board's answer and exit code come back.
run env FAKE_ROOT="$work/tree" "$top_builddir/tests/csrecord-fake" --check --json
# How much the trial traces depends on how long the host lets it run.
jq 'del(.. | .bytes?)' out >expected
run csrecord --remote $board --check --json
jq 'del(.. | .bytes?)' out >got
same expected got
mkdir empty
exits 1 csrecord --remote $board --check \
	--remote-csrecord "FAKE_ROOT='$work/empty' '$top_builddir/tests/csrecord-fake'"
cat out err >both
has both CoreSight

# Signals are passed on, even when ssh gets them too, and input that nobody reads holds none up.
start_waiting() {
	rm -f board/command.pid perf.data*
	setsid csrecord --remote $board "$@" -- \
		sh -c 'echo $$ $PPID >pids; mv pids command.pid; exec sleep 60' </dev/zero >out 2>err &
	recorder=$!
	last="csrecord $*, in the background"
	until_true test -s board/command.pid
}

# ends_with CODE: and leaves nothing running on the board.
ends_with() {
	code=0
	wait $recorder || code=$?
	equal "exit code ($(cat err))" "$1" $code
	read -r command parent <board/command.pid
	until_true is_gone "$command"
	until_true is_gone "$parent"
}

for signal in INT TERM; do
	start_waiting
	kill -s $signal -- -$recorder
	ends_with 0
	[ "$(od -An -j 48 -N 8 -t u8 perf.data)" -gt 0 ] || fail "the file was not finished"
done

start_waiting --flight-recorder
kill -s USR2 -- -$recorder
until_true test -s perf.data.0001
kill $recorder
ends_with 0

start_waiting
kill -s KILL $recorder
ends_with 137

# A board that does not answer can be left.
start_waiting
read -r command parent <board/command.pid
kill -s STOP "$parent"
until_true grep -q "^State:.*T " "/proc/$parent/status"
for signal in INT TERM QUIT; do
	kill -s $signal $recorder
done
until_true is_gone $recorder
kill -s CONT "$parent"
ends_with 1
has err interrupted

# Without csrecord there, one is pushed for the run.
rm board/bin/csrecord
mkdir static
export CSRECORD_STATIC_DIR="$work/static"
pushed=static/csrecord-$(uname -m | sed 's/^armv.*/arm/')
if [ -e /usr/local/bin/csrecord ]; then push=--push; else push=-u; fi
exits 1 csrecord --remote $board $push -- sleep 0
has err "no static ${pushed#*/} to push in $work/static; install csrecord"
cp "$top_builddir/tests/csrecord-fake" "$pushed"
run csrecord --remote $board $push -- sh -c 'cat "$TMPDIR"/*/csrecord -' <noise
cat "$pushed" noise >expected
same expected out
has err "pushing $work/$pushed"
[ -z "$(ls board/tmp)" ] || fail "the pushed copy is still there"

start_waiting $push
kill -s KILL "$(cat session.pid)"
ends_with 1
until_true rmdir board/tmp 2>/dev/null
mkdir board/tmp

# The smallest BusyBox has no "head -c". sudo is a mock.
rm board/bin/head
printf '#!/bin/sh\necho "sudo $1" >sudo.used\nshift\nexec "$@"\n' >board/bin/sudo
chmod +x board/bin/sudo
printf '#!/bin/sh\nexec "%s" "$@"\n' "$top_builddir/tests/csrecord-fake" >"$pushed"
run csrecord --remote $board --push --sudo -- printf 'ran' </dev/null
has out '^ran$'
has board/sudo.used '^sudo -n$'
echo 'not a program' >"$pushed"
exits 1 csrecord --remote $board --push -a
has err "did not start there; check that this is a static build for it: $work/$pushed"

exits 1 csrecord --remote $board --ssh "$CSRECORD_SSH -tt" -a
has err 'has a terminal'
exits 1 csrecord --remote nobody-else@127.0.0.1 -a
has err 'cannot log in'
