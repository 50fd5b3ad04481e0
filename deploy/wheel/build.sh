#!/bin/sh
# Usage: build.sh BINARY FOLDER
# Puts a wheel that installs BINARY as the command `onecdc-rs` into FOLDER.
# It needs the tools of requirements.txt on PATH.
set -eu
[ $# = 2 ] || { echo "usage: $0 BINARY FOLDER" >&2; exit 2; }
binary=$1 folder=$2 here=$(dirname "$0")
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

case $binary in
*.exe) command=onecdc-rs.exe tag=win_amd64 ;;
*) command=onecdc-rs tag=linux_$(uname -m) ;;
esac
mkdir -p "$folder"
cp "$binary" "$stage/$command"
cp "$here/pyproject.toml" "$here/../../Cargo.toml" "$here/../../LICENSE" "$here/../../README.md" "$stage"
(cd "$stage" && hatchling build --target wheel && wheel tags --remove --platform-tag "$tag" dist/*.whl)

case $tag in
linux_*)
    # The tag must name the oldest glibc that the binary runs on.
    tag=$(auditwheel show --json "$stage"/dist/*.whl | jq --exit-status --raw-output .overall_tag)
    wheel tags --remove --platform-tag "$tag" "$stage"/dist/*.whl
    ;;
esac
cp "$stage"/dist/*.whl "$folder"
