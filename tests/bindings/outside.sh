# shellcheck shell=sh
# For each check.sh, whose arguments are a package and the `ambi` command: moves to an empty folder
# outside the checkout, with no library path set.

root=$PWD
# shellcheck disable=SC2034 # for the script that reads this one
package=$1
ambi=$2
outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT
cd "$outside" || exit
unset LD_LIBRARY_PATH LIBRARY_PATH PKG_CONFIG_PATH AMBI_DEVICE
export AMBI_CACHE_DIR="$outside/cache"

# behaviours BINDING COMMAND...: on sim, and on cpu or the device in BEHAVIOURS_DEVICE.
behaviours() (
    if mkdir locales && localedef -i de_DE -f UTF-8 locales/de_DE.UTF-8 2>/dev/null; then
        export LOCPATH="$outside/locales"
    fi
    python3 -B "$root/tests/bindings/run_behaviours.py" --ambi "$ambi" \
        --device sim --device "${BEHAVIOURS_DEVICE:-cpu}" "$@"
)

# example LINE COMMAND...: on the default device, the command succeeds and its last line is LINE.
example() {
    expected=$1
    shift
    "$@" >output
    cat output
    [ "$(tail -n 1 output)" = "$expected" ] || {
        echo "The example should end with: $expected" >&2
        return 1
    }
}

# holds_libraries LISTING: the names of a package's files have one library for each platform built.
holds_libraries() {
    sh "$root/runtime/bindings/libraries.sh" "${ambi%/*}/libambi.so.0" "${ambi%/*}/cross" built
    [ "$(echo "$1" | grep -c 'native/.*ambi\.\(so\|dll\|dylib\)')" = "$(find built -type f | grep -c .)" ] || {
        printf 'The package should hold just these:\n%s\n' "$(find built -type f)" >&2
        return 1
    }
}
