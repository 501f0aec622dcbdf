# shellcheck shell=bash
# Sourced by the other scripts. Installs a pinned Z3 and tells cargo to link it.

readonly z3_version=5.5.0

# Unpacks the library from the wheel that Z3's makers publish into the folder $1.
install_z3() (
    local folder=$1
    if ! python3 -m pip --version >/dev/null 2>&1; then
        echo "error: installing Z3 needs Python 3 with pip (on Debian: python3-pip)" >&2
        exit 2
    fi
    echo "Installing Z3 $z3_version into $folder" >&2
    mkdir -p "$(dirname "$folder")"
    work=$(mktemp -d "$folder.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    python3 -m pip download --quiet --disable-pip-version-check --no-deps --only-binary :all: \
        --dest "$work" "z3-solver==$z3_version.0" >&2
    python3 -m zipfile --extract "$work"/*.whl "$work/wheel"
    # One rename makes the folder appear whole. If it fails because another run was quicker, that copy serves.
    python3 -c 'import os, sys; os.rename(*sys.argv[1:])' "$work/wheel/z3/lib" "$folder" 2>/dev/null || [[ -d $folder ]]
)

use_pinned_z3() {
    local folder=${XDG_CACHE_HOME:-$HOME/.cache}/mirtv/z3-$z3_version
    [[ -d $folder ]] || install_z3 "$folder"
    export Z3_NO_PKG_CONFIG=1 Z3_SYS_Z3_VERSION=$z3_version Z3_LIBRARY_PATH_OVERRIDE=$folder

    # The rpath lets the binary run with no variable set. The encoded form allows spaces in the path.
    local flags
    read -ra flags <<<"${RUSTFLAGS:-}"
    flags+=(${CARGO_ENCODED_RUSTFLAGS:+"$CARGO_ENCODED_RUSTFLAGS"} "-Clink-arg=-Wl,-rpath,$folder")
    CARGO_ENCODED_RUSTFLAGS=$(IFS=$'\x1f' && echo "${flags[*]}")
    export CARGO_ENCODED_RUSTFLAGS CARGO_ENCODED_RUSTDOCFLAGS="-Clink-arg=-Wl,-rpath,$folder"
}

use_system_z3() {
    unset Z3_NO_PKG_CONFIG Z3_SYS_Z3_VERSION Z3_LIBRARY_PATH_OVERRIDE
}
