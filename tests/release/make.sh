#!/bin/sh
# How project.tar.xz was made. Its argument is a checkout of commit a2735b6, whose dependencies must be installed.
set -eu
here=$(cd "$(dirname "$0")" && pwd) release=$(cd "$1" && pwd) project=$(mktemp -d)
trap 'rm -r "$project"' EXIT
export PYTHONPATH="$release/src"
cd "$project"

cp "$here/study.yaml" "$here/mine.py" .
python "$here/inputs.py"
probeline run study.yaml --cores 2
probeline run study.yaml --list-rules | grep -o '^[a-z0-9_]*' | grep . > rules.txt
rm -r .snakemake results/logs
python "$here/values.py"
cp -r "$release/studies" ready
cp "$release/config.yaml" ready/example.yaml

tar --create --xz --file "$here/project.tar.xz" --sort name --owner 0 --group 0 --numeric-owner --exclude __pycache__ -- *
