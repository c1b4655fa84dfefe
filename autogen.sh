#!/bin/sh
# Makes ./configure in a checkout. Release archives have it already.
set -eu
cd "$(dirname "$0")"
mkdir -p m4
exec autoreconf --install
