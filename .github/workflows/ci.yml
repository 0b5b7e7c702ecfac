name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      # The compile-fail snapshots are this compiler's words.
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      # Ubuntu forbids unprivileged user namespaces, and the tests prove that layer too.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: sudo apt-get update && sudo apt-get install -y fonts-noto-color-emoji
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/bulkhead
            ~/.cargo/registry
          key: ci-${{ hashFiles('Cargo.lock') }}
      - run: .ci/run
        env:
          # Only root may list the descriptors of a sandboxed process.
          BULKHEAD_EXPECTED_SKIPS: cgroup,cjk-fonts,ptrace
