name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest Ubuntu with WebKitGTK 4.1, so that the programs run on the most systems.
          - { runner: ubuntu-22.04, platform: linux-x86_64 }
          - { runner: macos-latest, platform: macos-arm64 }
          - { runner: windows-latest, platform: windows-x86_64, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    env:
      ARCHIVE: applywatch-${{ github.ref_name }}-${{ matrix.platform }}
      SUFFIX: ${{ matrix.suffix }}
      # Spares the Windows build an assembler.
      AWS_LC_SYS_PREBUILT_NASM: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Install Rust
        run: rustup default 1.95.0
      - name: Build the Debian package
        if: runner.os == 'Linux'
        run: |
          deb=$(scripts/package | tail -n 1)
          install -D -m 644 -t dist "$deb"
      - name: Build
        run: cargo build --locked --release --workspace
      - name: Start the command line
        run: target/release/applywatch --help
      - name: Archive
        run: |
          mkdir -p dist "$ARCHIVE"
          cp target/release/applywatch{,-desktop}"$SUFFIX" README.md CHANGELOG.md LICENSE "$ARCHIVE"
          if [[ $RUNNER_OS == Windows ]]; then
            7z a "dist/$ARCHIVE.zip" "$ARCHIVE"
          else
            tar -czf "dist/$ARCHIVE.tar.gz" "$ARCHIVE"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum applywatch* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes applywatch* SHA256SUMS
