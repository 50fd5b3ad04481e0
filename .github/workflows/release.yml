name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  dependencies:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: EmbarkStudios/cargo-deny-action@v2

  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95
      - run: cargo xtask test

  build:
    strategy:
      matrix:
        include:
          # The oldest glibc on offer, so that the binary runs on the most systems.
          - { os: ubuntu-22.04, name: linux-x86_64, binary: onecdc }
          - { os: ubuntu-22.04-arm, name: linux-aarch64, binary: onecdc }
          - { os: windows-latest, name: windows-x86_64, binary: onecdc.exe }
          - { os: macos-latest, name: macos-aarch64, binary: onecdc }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      BINARY: ${{ matrix.binary }}
      ARCHIVE: onecdc-${{ github.ref_name }}-${{ matrix.name }}.tar.gz
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95
      - run: cargo build --locked --release --package onecdc-cli
      - run: '"target/release/$BINARY" --version'
      - run: tar -czf "$ARCHIVE" LICENSE README.md README.ru.md -C target/release "$BINARY"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: ${{ env.ARCHIVE }}

  publish:
    needs: [dependencies, test, build]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum onecdc-* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag onecdc-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
