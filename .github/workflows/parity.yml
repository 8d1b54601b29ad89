name: parity

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
          cache: pip
      - name: Tests, ruff and mypy
        run: .ci/run
      - name: Export both targets
        run: .venv/bin/unglass export --out bundle
      - uses: actions/upload-artifact@v7
        with:
          name: bundle
          path: bundle
      - name: Verify on ONNX Runtime and the Core ML interpreter
        run: .venv/bin/unglass verify bundle --junit reports/junit.xml --html reports/parity.html
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: parity-linux
          path: reports

  macos:
    needs: linux
    runs-on: macos-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        units: [cpu, all]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
          cache: pip
      - run: pip install '.[full]'
      - uses: actions/download-artifact@v8
        with:
          name: bundle
          path: bundle
      - name: Verify on Apple's Core ML
        run: >-
          unglass verify bundle --target coreml --compute-units ${{ matrix.units }}
          --junit reports/junit.xml --html reports/parity.html
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: parity-macos-${{ matrix.units }}
          path: reports
