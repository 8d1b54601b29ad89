#!/usr/bin/env bash
# Packs what `mvn package` compiled into a signed APK for 64-bit ARM phones, without the Android SDK.
# Usage: build-apk.sh [ASSETS_FOLDER [APK]]
set -euo pipefail
app=$(cd "$(dirname "$0")/app" && pwd)
assets=${1:-$app/src/main/assets}
apk=${2:-$app/target/unglass-demo.apk}
tools=$app/target/tools
keystore=$app/target/debug.keystore

fail() {
  echo "error: $1" >&2
  exit 2
}
for program in aapt2 zipalign apksigner; do
  command -v $program >/dev/null || fail "$program is missing; on Debian, install aapt, zipalign and apksigner"
done
[ -f "$tools/r8.jar" ] || fail "nothing is compiled yet; run: mvn package -DskipTests"
[ -f "$assets/unglass/manifest.json" ] || fail "$assets has no bundle; run: unglass embed --into android_demo"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/code/lib"
(cd "$work" && jar xf "$tools/onnxruntime-android.aar" classes.jar jni/arm64-v8a && mv jni/arm64-v8a code/lib/)

jdk=$(java -XshowSettings:properties -version 2>&1 | sed -n 's/ *java.home = //p')
java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp "$tools/r8.jar" com.android.tools.r8.D8 --min-api 29 \
  --lib "$tools/android-all.jar" --lib "$jdk" \
  --output "$work/code" "$app/target/unglass-demo.jar" "$app"/target/libraries/*.jar "$work/classes.jar"

# What Gradle's manifest merger would do.
sed -e 's/<manifest /&package="unglass.demo" /' -e 's/${applicationId}/unglass.demo/' -e '/tools:node="remove"/d' \
  "$app/src/main/AndroidManifest.xml" >"$work/AndroidManifest.xml"
aapt2 link -I /usr/share/android-framework-res/framework-res.apk --manifest "$work/AndroidManifest.xml" -A "$assets" \
  --min-sdk-version 29 --target-sdk-version 35 --version-code 1 --version-name 0.1.0 -o "$work/unaligned.apk"
jar --update --no-manifest --no-compress --file "$work/unaligned.apk" -C "$work/code" .
zipalign -p 4 "$work/unaligned.apk" "$work/aligned.apk"

[ -f "$keystore" ] || keytool -genkeypair -keystore "$keystore" -storepass android -alias debug -keyalg RSA \
  -validity 10000 -dname "CN=Android Debug" >/dev/null 2>&1
apksigner sign --ks "$keystore" --ks-pass pass:android --v4-signing-enabled false --out "$apk" "$work/aligned.apk"
echo "wrote $apk"
