# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh disable=SC2154
# Keys and settings of a test's own, so that no real ~/.ssh is read or written.

# make_ssh_keys HOST-KEY AUTHORIZED-KEYS: those two files are for the server.
make_ssh_keys() {
	dropbearkey -t ed25519 -f "$1" 2>/dev/null | grep '^ssh-' | cut -d ' ' -f 1,2 >host_key.pub
	dropbearkey -t ed25519 -f user_key 2>/dev/null | grep '^ssh-' >"$2"
	dropbearconvert dropbear openssh user_key user_key.openssh 2>/dev/null
}

# use_ssh_port PORT: whatever the host is called, csrecord reaches that port of the loopback interface.
use_ssh_port() {
	echo "[127.0.0.1]:$1 $(cat host_key.pub)" >known_hosts
	cat >ssh_config <<-END
		HostName 127.0.0.1
		Port $1
		IdentityFile $work/user_key.openssh
		IdentitiesOnly yes
		IdentityAgent none
		UserKnownHostsFile $work/known_hosts
		GlobalKnownHostsFile /dev/null
		StrictHostKeyChecking yes
		UpdateHostKeys no
		BatchMode yes
	END
	export CSRECORD_SSH="ssh -F $work/ssh_config"
	unset PERF_BUILDID_DIR DEBUGINFOD_URLS SSH_AUTH_SOCK
}
