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
      - run: rustup target add x86_64-pc-windows-msvc aarch64-apple-darwin
      - run: sudo apt-get update && sudo apt-get install -y fonts-noto-color-emoji
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/bulkhead
            ~/.cargo/registry
          key: ci-${{ hashFiles('Cargo.lock') }}
      - run: cargo install cargo-deny --version ^0.19 --locked
      - run: .ci/run
        env:
          # Only root may list the descriptors of a sandboxed process.
          BULKHEAD_EXPECTED_SKIPS: cgroup,cjk-fonts,ptrace

  # The portable tests, with the doctor's probes and the demo among them, under each system's real sandbox.
  ports:
    strategy:
      fail-fast: false
      matrix:
        system: [macos-15, windows-2025]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    env:
      # With nothing listed, a missing layer or a probe that cannot run fails the job.
      BULKHEAD_EXPECTED_SKIPS: none
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95.0 --profile minimal --component clippy && rustup default 1.95.0
      - run: scripts/targets/portable.sh clippy -- -D warnings
      - run: scripts/targets/portable.sh test --no-fail-fast
      - run: cargo test --locked -p engine --lib --bins --test portable --no-fail-fast
