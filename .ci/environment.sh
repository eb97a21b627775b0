# shellcheck shell=bash
# What CI needs beyond ./run_all.sh. To work with the same interpreters and tools:
#   . .ci/environment.sh && install_conda_environments && use_conda_environments

ci_cache=${STACKRACE_CI_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/stackrace-ci}
ci_packages=(afl++ chromium clang-format clang-tidy gdb git patch shellcheck zip)

# A folder's name, then its packages from conda-forge. The pinned interpreters are the ones that
# layouts/ came from. Only the test patch_releases uses the patch-* ones. 3.10 is
# there to be refused.
ci_environments=(
    "3.11 python=3.11.17 greenlet gevent uvloop"
    "3.12 python=3.12.15 greenlet gevent uvloop"
    "3.13 python=3.13.16=*_cp313 greenlet gevent uvloop"
    "3.13t python=3.13.13=*_cp313t"
    "3.14 python=3.14.8=*_cp314 greenlet gevent uvloop"
    "3.14t python=3.14.7=*_cp314t greenlet"
    "3.15 python=3.15.1=*_cp315"
    "3.13.0 python=3.13.0=*_cp313"
    "3.14.0 python=3.14.0=*_cp314"
    "patch-3.12.0 python=3.12.0"
    "patch-3.12.3 python=3.12.3"
    "patch-3.12.6 python=3.12.6"
    "patch-3.13.11 python=3.13.11=*_cp313"
    "patch-3.13.12 python=3.13.12=*_cp313"
    "patch-3.13.0t python=3.13.0=*_cp313t"
    "patch-3.13.11t python=3.13.11=*_cp313t"
    "patch-3.13.12t python=3.13.12=*_cp313t"
    "patch-3.14.2 python=3.14.2=*_cp314"
    "patch-3.14.3 python=3.14.3=*_cp314"
    "patch-3.14.4 python=3.14.4=*_cp314"
    "patch-3.14.0t python=3.14.0=*_cp314t"
    "patch-3.14.3t python=3.14.3=*_cp314t"
    "3.10 python=3.10"
    "tools python=3.13.16=*_cp313 ruff=0.16.9 mypy=1.20 austin=3.7 pystack=1.6"
    "cmocka cmocka=2.0.1" # Debian has 1, so the newest clang gets this one
    "py-spy py-spy=0.4.2" # it needs another libunwind than Austin
    "py-spy-0.4.0 py-spy=0.4.0" # for --against
)

# The releases that apt offers, oldest first.
list_clangs() {
    apt-cache pkgnames clang- | grep -xE 'clang-[0-9]+' | sort -V
}

install_ci_packages() {
    local package newest missing=() as_root=(env)
    [ "$(id -u)" -eq 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    newest=$(list_clangs | tail -n 1)
    command -v clippy-driver >/dev/null || missing+=(rustc rust-clippy rustfmt)
    for package in "${ci_packages[@]}" "$(list_clangs | sed -n 1p)" "$newest" \
        "libclang-rt-${newest#clang-}-dev"; do
        dpkg -s "$package" >/dev/null 2>&1 || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# An environment is kept while its list of packages stays the same.
install_conda_environments() {
    local row words folder output
    for row in "${ci_environments[@]}"; do
        read -ra words <<<"$row"
        folder=$ci_cache/${words[0]}
        [ "$(cat "$folder/.installed" 2>/dev/null)" != "$row" ] || continue
        if ! command -v micromamba >/dev/null; then
            echo "micromamba is not on PATH: install it, to get the interpreters" >&2
            return 3
        fi
        echo "Installing ${words[*]:1}"
        rm -rf "$folder"
        if ! output=$(micromamba create -y -p "$folder" --override-channels -c conda-forge \
            "${words[@]:1}" 2>&1); then
            echo "$output" >&2
            return 3
        fi
        echo "$row" >"$folder/.installed"
    done
}

# The tools get a folder of links, so that their own Python stays off PATH.
use_conda_environments() {
    local row tool
    STACKRACE_PYTHONS="" STACKRACE_PATCH_RELEASES=""
    for row in "${ci_environments[@]}"; do
        [[ $row != 3* ]] || STACKRACE_PYTHONS+="${STACKRACE_PYTHONS:+:}$ci_cache/${row%% *}/bin/python"
        [[ $row != patch-* ]] || STACKRACE_PATCH_RELEASES+="$ci_cache/${row%% *}/bin/python:"
    done
    mkdir -p "$ci_cache/bin"
    for tool in ruff mypy austin pystack; do
        ln -sf "../tools/bin/$tool" "$ci_cache/bin/$tool"
    done
    ln -sf ../py-spy/bin/py-spy "$ci_cache/bin/py-spy"
    ln -sf ../py-spy-0.4.0/bin/py-spy "$ci_cache/bin/py-spy-0.4.0"
    export STACKRACE_PYTHONS STACKRACE_PATCH_RELEASES PATH=$ci_cache/bin:$PATH
}
