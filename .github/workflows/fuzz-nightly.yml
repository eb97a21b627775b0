# Grows the corpus that pull requests start from. A corpus is uploaded under its target's name, and a
# run can use a name only once, so each sanitizer has a run of its own.
name: Fuzz nightly
on:
  workflow_dispatch:
  schedule:
    - cron: "17 0 * * *"
    - cron: "47 1 * * *"
    - cron: "17 3 * * *"
permissions: read-all
jobs:
  fuzz:
    runs-on: ubuntu-latest
    env:
      SANITIZER: >-
        ${{ github.event.schedule == '47 1 * * *' && 'undefined' ||
        github.event.schedule == '17 3 * * *' && 'memory' || 'address' }}
    steps:
      - uses: google/clusterfuzzlite/actions/build_fuzzers@v1
        with:
          language: c
          github-token: ${{ secrets.GITHUB_TOKEN }}
          sanitizer: ${{ env.SANITIZER }}
      - uses: google/clusterfuzzlite/actions/run_fuzzers@v1
        with:
          language: c
          github-token: ${{ secrets.GITHUB_TOKEN }}
          sanitizer: ${{ env.SANITIZER }}
          mode: batch
          fuzz-seconds: 3600
