# shellcheck shell=sh
# For deps.sh and .ci/run: notes which of Debian's or Ubuntu's packages are wanted, and installs them.

wanted=''

# want 'PACKAGES' TEST...: the packages are wanted unless the test succeeds.
want() {
    packages=$1
    shift
    "$@" >/dev/null 2>&1 || wanted="$wanted $packages"
}

has_header() {
    # shellcheck disable=SC2086 # CC may hold several words
    echo "#include <$1>" | ${CC:-cc} ${2:-} -E -
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

install_wanted() {
    packages=$wanted
    wanted=''
    [ -n "$packages" ] || return 0
    if ! command -v apt-get >/dev/null; then
        echo "This system has no apt-get. Install its equivalents of:$packages" >&2
        return 1
    fi
    echo "Installing$packages"
    as_root apt-get update -qq || echo "Going on with the package lists as they are." >&2
    # shellcheck disable=SC2086 # one word for each package
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
        $packages >/dev/null
}
