# ClusterFuzzLite refuses ThreadSanitizer, so this job builds and runs by itself.
name: ThreadSanitizer
on:
  pull_request:
  schedule:
    - cron: "17 2 * * *"
permissions: read-all
jobs:
  tsan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: ./run_all.sh build
      - run: build/stackrace scenario --sanitizer thread
      - run: build/stackrace scenario --sanitizer thread --free
      - run: build/stackrace fuzz --sanitizer thread --seconds 300 --seed "$GITHUB_RUN_NUMBER"
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: findings
          path: findings/
