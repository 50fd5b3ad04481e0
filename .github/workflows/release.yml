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
        env:
          # So that Windows needs no Visual C++ runtime.
          CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
      - run: '"target/release/$BINARY" --version'
      - run: mkdir dist && tar -czf "dist/$ARCHIVE" LICENSE README.md README.ru.md -C target/release "$BINARY"
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Build the wheel, and install it beside the Python product
        if: runner.os != 'macOS'
        run: |
          pip install --requirement deploy/wheel/requirements.txt
          deploy/wheel/build.sh "target/release/$BINARY" dist
          pip install dist/*.whl onecdc==1.1.0
          pip uninstall --yes onecdc
          onecdc-rs --version
      - name: Start and stop the service
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          New-Item -ItemType Directory C:\onecdc | Set-Location
          Copy-Item (Get-Command onecdc-rs).Source .
          # Nothing listens there, so the service waits for its database.
          Set-Content onecdc.toml "database.url = 'postgres://etl@127.0.0.1:1/dwh'`nsources.trade.url = 'http://127.0.0.1:1/trade'"
          .\onecdc-rs service install
          icacls C:\onecdc /grant "NT SERVICE\onecdc:(OI)(CI)M"
          net start onecdc
          .\onecdc-rs service uninstall
          if (-not (Select-String "stopping, as Windows asks" onecdc-logs\*.log)) { throw "it did not stop on request" }
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist

  publish:
    needs: [dependencies, test, build]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum onecdc* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag onecdc* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
