#!/usr/bin/env bash
# Tries dump, layout and record on every release of a supported series that conda-forge has, with
# and without the GIL. Each is installed with micromamba, tested and deleted. Build first.
#   scripts/try_releases.sh [PATTERN]      such as '^3\.14' or 't$'
# It exits with 1 if a release fails, and with 3 if none could be tried.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
conda_forge=(--override-channels -c conda-forge)

# Prints lines such as "3.14.0t python=3.14.0=*_cp314t". Release candidates are left out.
list_releases() {
    micromamba search --json "${conda_forge[@]}" 'python>=3.11' | python3 -c '
import json, re, sys
for package in json.load(sys.stdin)["result"]["pkgs"]:
    version, abi = package["version"], package["build"].rpartition("_")[2]
    if re.fullmatch(r"[\d.]+", version) and abi.startswith("cp"):
        print(version + "t" * abi.endswith("t"), f"python={version}=*_{abi}")
' | sort -uV
}

list_releases >"$scratch/releases" || exit 3
passed=0 failed=0 absent=0
while read -r release package <&3; do
    [[ $release =~ ${1:-.} ]] || continue
    if ! CONDA_PKGS_DIRS=${CONDA_PKGS_DIRS:-$scratch/packages} micromamba create -y --no-pyc \
        -p "$scratch/python" "${conda_forge[@]}" "$package" >"$scratch/log" 2>&1; then
        echo "$release NOT TRIED: it cannot be installed"
        absent=$((absent + 1))
    elif STACKRACE_PATCH_RELEASES=$scratch/python/bin/python PYTHONPATH=$root/tests/support \
        python3 -B "$root/tests/live/patch_releases_test.py" >"$scratch/log" 2>&1; then
        echo "$release ok"
        passed=$((passed + 1))
    else
        echo "$release FAILED"
        cat "$scratch/log"
        failed=$((failed + 1))
    fi
    rm -rf "$scratch/python" "$scratch"/packages/{lib,}python-3*
done 3<"$scratch/releases"

echo "$passed passed, $failed failed, $absent not tried."
[ "$failed" -eq 0 ] || exit 1
[ "$passed" -gt 0 ] || exit 3
