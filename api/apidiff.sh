#!/usr/bin/env bash
# "check" fails if the exported API breaks the baseline in this directory, and
# "write" replaces that baseline. It has one file of export data for each package
# that is not internal, an example or a command.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly tool=golang.org/x/exp/cmd/apidiff@v0.0.0-20261121134650-e1094eeca1b5
mode=${1:-}
[[ $mode == check || $mode == write ]] || { echo "usage: $0 check|write" >&2; exit 2; }

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
GOBIN=$work go install "$tool"

export GOOS=linux GOARCH=amd64
if [[ $mode == write ]]; then
	export GOFLAGS="${GOFLAGS:-} -trimpath" # keeps local paths out of the files
fi
module=$(go list -m)
packages=$(go list -f '{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}' ./... | grep -Ev '/(internal|examples)(/|$)')
mkdir "$work/api"
for package in $packages; do
	name=rollback${package#"$module"}
	"$work/apidiff" -w "$work/api/${name//\//.}.export" "$package"
done

if [[ $mode == write ]]; then
	rm -f api/*.export
	cp "$work"/api/*.export api/
	exit
fi

status=0
for old in api/*.export; do
	breaks="- the package is gone, or there is no baseline"
	if [[ -f $work/$old ]]; then
		breaks=$("$work/apidiff" -incompatible "$old" "$work/$old" | sort -u)
	fi
	if [[ -n $breaks ]]; then
		printf '%s is broken:\n%s\n' "$old" "$breaks" >&2
		status=1
	fi
done
for new in "$work"/api/*.export; do
	[[ -f api/${new##*/} ]] || echo "api/${new##*/} is missing: run \"make apibaseline\" to release that package"
done
exit $status
