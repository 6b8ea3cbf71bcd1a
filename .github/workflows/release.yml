# Builds the six targets and packages them. A tag also gets a draft release; nothing is published.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  CARGO_INCREMENTAL: "0"
  RUSTUP_TOOLCHAIN: stable

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { target: x86_64-unknown-linux-musl, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025 }
          - { target: aarch64-pc-windows-msvc, runner: windows-11-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
      BINARY: target/${{ matrix.target }}/release/pinfold${{ contains(matrix.target, 'windows') && '.exe' || '' }}
    steps:
      - name: Keep line ends as they are in the repository
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install --profile minimal --target "$TARGET" stable
      - if: runner.os == 'Linux'
        run: sudo apt-get -qq update && sudo apt-get -qq install musl-tools
      - run: cargo build --locked --release --package pinfold --target "$TARGET"
      - name: The tag names this version
        run: |
          version=$("$BINARY" --version)
          [[ $GITHUB_REF_TYPE != tag || $version == "pinfold ${GITHUB_REF_NAME#v}" ]]
      - name: The sandbox holds
        if: runner.os != 'Windows'
        run: |
          "$BINARY" sandbox -- sh -c 'touch inside && ! touch ~/outside'
      - uses: actions/upload-artifact@v4
        with:
          name: binary-${{ matrix.target }}
          path: ${{ env.BINARY }}
          if-no-files-found: error

  package:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install --profile minimal stable
      - uses: actions/download-artifact@v5
        with:
          pattern: binary-*
          path: binaries
      - name: Package the six binaries
        run: |
          binaries=(binaries/*/*)
          chmod +x "${binaries[@]}"
          cargo xtask package "${binaries[@]/#/--binary=}"
      - name: The image keeps its sandbox with no privileges
        run: |
          docker build --tag pinfold dist/image
          docker run --rm --cap-drop ALL --security-opt no-new-privileges pinfold \
            sandbox -- sh -c 'touch inside && ! touch ~/outside'
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: |
            dist
            !dist/image

  install:
    needs: package
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025, windows-11-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 15
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: dist
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: From the npm tarballs
        run: |
          platform=$(node -p 'process.platform + "-" + process.arch')
          npm install --offline --prefix from-npm ./pinfold-[0-9]*.tgz ./pinfold-"$platform"-*.tgz
          from-npm/node_modules/.bin/pinfold --version
      - name: From the wheel
        run: |
          python -m pip install --no-index --find-links . pinfold
          pinfold --version

  draft:
    if: github.ref_type == 'tag'
    needs: install
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: dist
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
