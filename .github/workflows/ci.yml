# The tests and the linters, as .ci/run has them.
name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions: read-all
jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    # The release whose clang-format and clang-tidy the sources are held to.
    container:
      image: debian:12
      # record and dump trace processes, TSan turns ASLR off, and a step below sets a sysctl.
      options: --init --privileged
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: echo core >/proc/sys/kernel/core_pattern
      - run: .ci/run
