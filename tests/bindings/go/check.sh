#!/bin/sh
# Installs the Go module as docs/go.md says, and runs the example and the behaviours with it.
set -eu
# shellcheck source=tests/bindings/outside.sh
. tests/bindings/outside.sh

# The library's source takes several times as long to build at the usual -O2 -g.
export CGO_CFLAGS="${CGO_CFLAGS:--O0}"
go mod init user 2>/dev/null
tar -xzf "$package"
go mod edit -replace "ambi=$(echo ./ambi-go-*)"
cp "$root/examples/go/square.go" "$root/tests/bindings/go/behaviours.go" .
go mod tidy
example '[1 4 9 16]' go run square.go
go build behaviours.go
behaviours go ./behaviours
