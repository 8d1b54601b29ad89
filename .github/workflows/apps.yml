name: apps

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ios:
    runs-on: macos-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
          cache: pip
      - run: pip install -e '.[dev]'
      - name: swift test, also on Apple's Core ML
        run: pytest tests/test_ios.py
        env:
          UNGLASS_REQUIRE_MOBILE: "1"
      - name: Put a bundle into the app
        if: ${{ !cancelled() }}
        run: unglass export --out bundle --target coreml && unglass embed bundle --into ios_demo
      - name: Build the package and the app with Xcode
        if: ${{ !cancelled() }}
        working-directory: ios_demo/App
        run: |
          brew install xcodegen
          xcodegen
          xcodebuild -scheme UnglassDemo -destination generic/platform=iOS CODE_SIGNING_ALLOWED=NO build

  android:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
          cache: pip
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: "17"
      - uses: gradle/actions/setup-gradle@v5
        with:
          gradle-version: "8.14.3"
      - name: Put the shipped bundle into the app
        run: pip install . && unglass embed --into android_demo
      - name: Build the library and the app with Gradle
        working-directory: android_demo
        run: gradle :app:assembleDebug
      - uses: actions/upload-artifact@v7
        with:
          name: apk
          path: android_demo/app/build/outputs/apk/debug
