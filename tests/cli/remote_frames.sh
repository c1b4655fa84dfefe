#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# What csrecord --remote does with each thing that a board may send, from a mock that replays it.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

# The files under it are checked, and ccache would add some.
export HOME="$work/home" CCACHE_DISABLE=1
unset PERF_BUILDID_DIR DEBUGINFOD_URLS
mkdir home here
cat >mock <<END
#!/bin/sh
cat "$work/frames"
exec cat >/dev/null
END
chmod +x mock

# number VALUE BYTES
number() {
	for byte in $(seq 0 $(($2 - 1))); do
		printf '%b' "\\0$(printf %o $(($1 >> 8 * byte & 255)))"
	done
}

# frame TYPE: with standard input for its body.
frame() {
	cat >body
	number "$1" 4
	number "$(wc -c <body)" 4
	cat body
}

# write PATH OFFSET TEXT
write() {
	{ number "$2" 8 && printf '%s\0%s' "$1" "$3"; } | frame 19
}

# binary PATH BUILD-ID FILE [MODE]
binary() {
	{
		number $((${#2} / 2)) 1
		printf '%b' "$(for pair in $(echo "$2" | sed 's/../0x& /g'); do printf '\\0%o' "$pair"; done)"
		printf '%s\0' "$1"
		[ $# = 3 ] || number "$4" 2
	} | frame 21
	frame 22 <"$3"
	frame 23 </dev/null
}

# replay CODE [OPTION]...: the board sends standard input, then exits with 0.
replay() {
	{ printf 'csrecord-remote: serving 1\n' && cat && number 0 2 | frame 24; } >frames.new
	mv frames.new frames
	code=$1
	shift
	exits "$code" csrecord --remote board --ssh "$work/mock" -o here/p.data "$@"
}

files_in() {
	find "$@" -type f | sort | xargs
}

# Files, folders and numbered files; what was there is kept.
echo earlier >here/p.data
echo theirs >here/p.data.0009
{
	write here/p.data 0 'head and tail'
	write here/p.data.0001 0 one
	write here/p.data.0002/kcore_dir/kcore 0 two
	write here/p.data.0002/data 0 ''
	write here/p.data 0 HEAD
	printf 'here/p.data.0001\0' | frame 20
	printf 'here/p.data.0009\0' | frame 20
} | replay 0 -a
equal files 'p.data p.data.0002/data p.data.0002/kcore_dir/kcore p.data.0009 p.data.old' \
	"$(files_in here | sed 's|here/||g')"
equal contents 'HEAD and tailtwoearlier' "$(cat here/p.data here/p.data.0002/*/* here/p.data.old)"
equal mode 600 "$(stat -c %a here/p.data)"
write here/p.data.0002/kcore_dir/other 0 new | replay 0 -a
equal 'an earlier folder' two "$(cat here/p.data.0002.old/kcore_dir/kcore)"
equal 'the new one' here/p.data.0002/kcore_dir/other "$(files_in here/p.data.0002)"
{ write here/p.data 0 empty && printf 'here/p.data\0' | frame 20; } | replay 0 -a
equal 'after a recording without trace' 'HEAD and tail' "$(cat here/p.data)"
equal 'and the one before it' earlier "$(cat here/p.data.old)"
rm -r here/*
for take in 1 2 3; do
	write here/p.data 0 "PERFILE2 $take" | replay 0 -a
done
equal 'after three recordings' 'PERFILE2 3PERFILE2 2' "$(cat here/*)"
rm -r here/*

# A crash dump joins the registers that are there, and replaces nothing.
mkdir here/p.data && echo registers >here/p.data/snapshot.ini
write here/p.data/trace.bin 0 first | replay 0 --crash-dump
write here/p.data/trace.bin 0 other | replay 1 --crash-dump
equal contents 'registers first' "$(cat here/p.data/* | xargs)"
rm -r here/*

# Nothing else may be written.
for name in here/other here/p.data.sh here/p.data2 here/p.data/../other here/p.data.1/../../other \
	here/p.data/./x here/p.data/ "$work/other" -; do
	write "$name" 0 text | replay 1 -a
	has err 'no part of the output'
done
write here/p.data 0 text | replay 1 --check
has err 'no part of the output'
equal 'files made' here "$(find here other 2>/dev/null)"
mkdir here/p.data && : >here/p.data/notes
replay 1 -a </dev/null
has err 'holds no recording'
rm -r here/p.data
replay 1 -a -o absent/p.data </dev/null
has err 'absent/p.data: cannot create'
ln -s /dev/full here/p.data
write here/p.data 0 text | replay 1 -a
has err 'cannot write: .*free some space'
rm here/p.data

# Binaries go by build ID into the cache.
echo 'int main(void) { return N; }' >main.c
for n in 1 2; do
	$CC -DN=$n -Wl,--build-id=sha1 main.c -o build$n
done
$CC -DN=3 -Wl,--build-id=md5 main.c -o short
$CC -DN=4 -Wl,--build-id=none main.c -o bare
id1=$(build_id build1) id2=$(build_id build2) short=$(build_id short)
cached() {
	echo "$HOME/.debug/.build-id/$(echo "$1" | sed 's|..|&/|')/${2-elf}"
}
{
	binary /opt/app "$id1" build1
	binary "$work/build2" "$id2" build2
	binary /opt/short "${short}00000000" short
	binary '/opt/no id' '' bare
} >usual
replay 0 -a <usual
same build1 "$(cached "$id1")"
same short "$(cached "$short")"
same bare 'here/p.data.sysroot/opt/no id'
[ ! -e "$(cached "$id2")" ] || fail "a binary that the host has was copied"
has err 'copied 3 binaries'
has err 'no build ID, so decode with --sysroot here/p.data.sysroot'
replay 0 -a <usual
has err 'copied 1 binary'
rm -r here/* home/.debug

# Wrong names and wrong contents are not kept.
{
	for name in /../../up /opt/../../../up relative /opt/ / ''; do
		binary "$name" "$id1" build1
	done
	binary /opt/app "$id1" build2
	binary /.profile '' main.c
} >wrong
for options in -a '-a --bundle here/bundle'; do
	# shellcheck disable=SC2086
	replay 0 $options <wrong
	equal refusals 6 "$(grep -c 'not a plain path' err)"
	has err '/opt/app was not copied: it has changed'
	has err '/.profile was not copied: it is not an ELF file'
	equal 'files made' none "none$(files_in here home)$(find . -name up)"
done
mkdir elsewhere
ln -s ../../elsewhere here/bundle/opt
binary /opt/app "$id1" build1 | replay 1 -a --bundle here/bundle
has err 'a link or a file is in the way'
equal 'files made' none "none$(files_in here elsewhere)"
rm here/bundle/opt

# A bundle keeps a build that a newer one replaces.
binary /opt/app "$id1" build1 | replay 0 -a --bundle here/bundle
binary /opt/app "$id2" build2 | replay 0 -a --bundle here/bundle
same build2 here/bundle/opt/app
same build1 "here/bundle/usr/lib/.build-id/$(echo "$id1" | sed 's|..|&/|')"

# A copy has the mode that the board gives, without set-ID bits. If it gives none, it is private.
umask 022
{
	binary /opt/private "$id1" build1 0700
	binary /opt/public "$id1" build1 04777
	binary /opt/unknown "$id1" build1
} | replay 0 -a --bundle here/modes
equal modes '700 755 600' "$(stat -c %a here/modes/opt/* | xargs)"

replay 2 -a --bundle / </dev/null
has err "would replace this system's programs"

# What is not the protocol.
echo 'Broadcast message from root' | replay 1 -a
has err "not csrecord's"
for type in 19 20 21 24; do
	printf abc | frame $type | replay 1 -a
	has err "not csrecord's"
done
printf '\0\11' | frame 24 | replay 1 -a
has err 'killed there by signal 9'
said() {
	printf 'csrecord-remote: %s\n' "$1" >frames
	exits 1 csrecord --remote board --ssh "$work/mock" -a
	has err "$2"
}
said 'serving 2' 'speaks protocol 2.*--push'
said 'absent ../../bin/sh' 'no csrecord can be pushed'
said nowhere 'mount a tmpfs'
export CSRECORD_STATIC_DIR="$work/here"
said 'absent armv7l' "no static csrecord-arm to push in $work/here; .*STATIC_ARCHS=arm'"

# Usage.
export CSRECORD_SSH=false
exits 1 csrecord --remote board -a
has err 'cannot log in'
exits 1 csrecord --remote board --ssh "$work/no-ssh" -a
has err 'install ssh'
for wrong in '--remote -v' '--remote me@' '--push' '--ssh false' '--remote board --window 1s' \
	'--remote board --push --remote-csrecord x' '--bundle b --sysfs'; do
	# shellcheck disable=SC2086
	exits 2 csrecord $wrong -a
done
exits 1 csrecord --serve </dev/null
has err "only for 'csrecord --remote'"
