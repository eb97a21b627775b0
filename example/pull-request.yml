# Copy this to .github/workflows/, and make its job a required check. It fails only on what the pull
# request's base does not do. Set the two variables, and SOURCE to your CMakeLists.txt's folder.
name: stackrace
on: pull_request
permissions:
  contents: read
env:
  STACKRACE_GIT: ${{ vars.STACKRACE_GIT }} # the URL of your copy of stackrace
  STACKRACE_GIT_TAG: ${{ vars.STACKRACE_GIT_TAG }} # a commit, so that the gate does not move
  SOURCE: .
  CC: clang
  CXX: clang++
jobs:
  gate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          path: new
      - uses: actions/checkout@v4
        with:
          path: old
          ref: ${{ github.event.pull_request.base.sha }}
      - name: Install stackrace
        run: |
          git clone "$STACKRACE_GIT" stackrace
          git -C stackrace checkout "$STACKRACE_GIT_TAG"
          stackrace/run_all.sh build
          sudo cmake --install stackrace/build
      - name: Build both
        run: |
          cmake -S "old/$SOURCE" -B build-old -G Ninja
          cmake --build build-old
          cmake -S "new/$SOURCE" -B build -G Ninja -DSTACKRACE_AGAINST="$PWD/build-old"
          cmake --build build
      - run: ctest --test-dir build --output-on-failure --no-tests=error
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: findings
          path: build/*-findings
