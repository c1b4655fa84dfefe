#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Gives each fuzz target its seeds, and every input that once made it fail.
set -eu
: "${top_srcdir:?}" "${top_builddir:?}"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for target in engines snapshot perf image dump counts; do
	"$top_srcdir/tests/fuzz/seed" "$target" "$work/$target"
	find "$top_srcdir/tests/fuzz/found" -name "$target-*" -exec cp {} "$work/$target" \;
	"$top_builddir/tests/fuzz/$target" "$work/$target"/*
done
