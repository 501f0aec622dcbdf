# shellcheck shell=bash
# Sourced by the other scripts. Installs a pinned Z3 and tells cargo to link it.

readonly z3_version=5.5.0

# shellcheck source=scripts/wheel.sh
source "$(dirname "${BASH_SOURCE[0]}")/wheel.sh"

use_pinned_z3() {
    local folder=${XDG_CACHE_HOME:-$HOME/.cache}/mirtv/z3-$z3_version
    [[ -d $folder ]] || unpack_wheel "z3-solver==$z3_version.0" z3/lib "$folder"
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
