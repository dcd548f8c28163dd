#!/bin/sh
# install.sh install|uninstall BUILD: copies what was built into place, or takes it away again.
# packaging.mk gives the folders in the environment.
set -eu
action=$1
build=$2
here=$(dirname "$0")

absolute() {
    case $1 in
    /*) printf '%s\n' "$1" ;;
    \~/*) printf '%s\n' "$HOME/${1#??}" ;;
    *) printf '%s\n' "$PWD/$1" ;;
    esac
}

PREFIX=$(absolute "${AMBI_INSTALL_PREFIX:-/}")
BINDIR=$(absolute "$AMBI_INSTALL_BINDIR")
LIBDIR=$(absolute "$AMBI_INSTALL_LIBDIR")
INCLUDEDIR=$(absolute "$AMBI_INSTALL_INCLUDEDIR")
DATADIR=$(absolute "$AMBI_INSTALL_DATADIR")
MANDIR=$(absolute "$AMBI_INSTALL_MANDIR")
VERSION=$AMBI_INSTALL_VERSION
SONAME=$AMBI_INSTALL_SONAME
export PREFIX BINDIR LIBDIR INCLUDEDIR VERSION SONAME
stage=$AMBI_INSTALL_DESTDIR

# Clears the way to a path. False when uninstalling, where that is all there is to do.
prepare() {
    rm -f "$stage$1"
    [ "$action" = install ] || return 1
    install -d "$(dirname "$stage$1")" || exit
}

place_file() { # MODE FROM TO
    if prepare "$3"; then install -m "$1" "$2" "$stage$3"; fi
}

place_link() { # TARGET PATH
    if prepare "$2"; then ln -s "$1" "$stage$2"; fi
}

# A command that was built for another machine cannot write these.
place_completion() { # SHELL PATH
    prepare "$2" || return 0
    if "$build/ambi" completion "$1" >"$stage$2"; then chmod 644 "$stage$2"; else rm "$stage$2"; fi
}

# Puts each variable in the place of its @NAME@, with a backslash before each of SPECIAL.
place_template() { # SPECIAL FROM TO
    prepare "$3" || return 0
    SPECIAL=$1 awk '{
        while (match($0, /@[A-Z]+@/)) {
            printf "%s", substr($0, 1, RSTART - 1)
            value = ENVIRON[substr($0, RSTART + 1, RLENGTH - 2)]
            for (i = 1; i <= length(value); i++) {
                character = substr(value, i, 1)
                printf "%s%s", index(ENVIRON["SPECIAL"], character) ? "\\" : "", character
            }
            $0 = substr($0, RSTART + RLENGTH)
        }
        print
    }' "$2" >"$stage$3"
    chmod 644 "$stage$3"
}

place_file 755 "$build/ambi" "$BINDIR/ambi"
place_file 755 "$build/$SONAME" "$LIBDIR/libambi.so.$VERSION"
place_link "libambi.so.$VERSION" "$LIBDIR/$SONAME"
place_link "$SONAME" "$LIBDIR/libambi.so"
place_file 644 "$build/libambi.a" "$LIBDIR/libambi.a"
place_file 644 "$build/libambic.a" "$LIBDIR/libambic.a"
place_file 644 runtime/include/ambi.h "$INCLUDEDIR/ambi.h"
place_file 644 runtime/include/ambi.hpp "$INCLUDEDIR/ambi.hpp"
place_file 644 runtime/include/ambi.f90 "$INCLUDEDIR/ambi.f90"
place_file 644 compiler/include/ambi_compiler.h "$INCLUDEDIR/ambi_compiler.h"
place_file 644 docs/ambi.1 "$MANDIR/man1/ambi.1"
place_completion bash "$DATADIR/bash-completion/completions/ambi"
place_completion zsh "$DATADIR/zsh/site-functions/_ambi"
place_completion fish "$DATADIR/fish/vendor_completions.d/ambi.fish"
for path in grammar/vim/*/*.vim grammar/vscode/*.js* examples/*.ambi; do
    place_file 644 "$path" "$DATADIR/ambi/${path#grammar/}"
done

place_file 644 CHANGELOG.md "$DATADIR/ambi/CHANGELOG.md"
for name in ambi.pc ambic.pc; do
    place_template " \"'#\\" "$here/$name.in" "$LIBDIR/pkgconfig/$name"
done
for name in AmbiConfig.cmake AmbiConfigVersion.cmake; do
    place_template "\"\$\\" "$here/$name.in" "$LIBDIR/cmake/Ambi/$name"
done

if [ "$action" = uninstall ]; then
    for folder in "$DATADIR/ambi" "$LIBDIR/cmake/Ambi"; do
        [ ! -d "$stage$folder" ] || find "$stage$folder" -type d -empty -delete
    done
fi

# The dynamic loader sees a new library in the system's folders only once its cache is rebuilt.
if [ -z "$stage" ] && [ "$(id -u)" = 0 ]; then
    case $LIBDIR in /usr/* | /lib*) ldconfig || true ;; esac
fi
