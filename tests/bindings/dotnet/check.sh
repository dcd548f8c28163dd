#!/bin/sh
# Builds the example and the behaviours against the NuGet package, and runs them.
set -eu
# shellcheck source=tests/bindings/outside.sh
. tests/bindings/outside.sh

export NUGET_PACKAGES="$outside/nuget"
mkdir feed && cp "$package" feed
holds_libraries "$(unzip -Z1 "$package")"

# build SOURCE: leaves NAME/out/Example.dll, where NAME is the source's.
build() {
    name=$(basename "$1" .cs)
    mkdir "$name" && cp "$1" "$root/examples/dotnet/Example.csproj" "$name"
    dotnet build "$name" --verbosity quiet --disable-build-servers --source "$outside/feed" \
        --output "$name/out" -warnaserror >log || { cat log && return 1; }
}

build "$root/examples/dotnet/Example.cs"
example 'running totals: -2 -2.5 -2.5 -1.5 3' dotnet Example/out/Example.dll
build "$root/tests/bindings/dotnet/Behaviours.cs"
behaviours dotnet dotnet Behaviours/out/Example.dll
