<?xml version="1.0" encoding="utf-8"?>
<manifest xmlns:android="http://schemas.android.com/apk/res/android" xmlns:tools="http://schemas.android.com/tools">
    <uses-permission android:name="android.permission.CAMERA" />
    <!-- ONNX Runtime asks for these two, for its telemetry. -->
    <uses-permission android:name="android.permission.INTERNET" tools:node="remove" />
    <uses-permission android:name="android.permission.ACCESS_NETWORK_STATE" tools:node="remove" />
    <uses-feature android:name="android.hardware.camera" android:required="false" />
    <uses-feature android:name="android.hardware.camera.autofocus" android:required="false" />

    <application
        android:name="unglass.demo.DemoApp"
        android:allowBackup="false"
        android:icon="@android:drawable/ic_menu_camera"
        android:label="unglass"
        android:theme="@android:style/Theme.Material.NoActionBar">
        <!-- Each screen lays itself out anew when the phone turns, so a first shot or a running job survives that. -->
        <activity
            android:name="unglass.demo.CameraActivity"
            android:configChanges="orientation|screenSize|screenLayout|smallestScreenSize|uiMode"
            android:exported="true">
            <intent-filter>
                <action android:name="android.intent.action.MAIN" />
                <category android:name="android.intent.category.LAUNCHER" />
            </intent-filter>
        </activity>
        <activity
            android:name="unglass.demo.ResultActivity"
            android:configChanges="orientation|screenSize|screenLayout|smallestScreenSize|uiMode" />
        <activity
            android:name="unglass.demo.SelfTestActivity"
            android:configChanges="orientation|screenSize|screenLayout|smallestScreenSize|uiMode" />
        <provider
            android:name="unglass.demo.SharedFiles"
            android:authorities="${applicationId}.files"
            android:exported="false"
            android:grantUriPermissions="true" />
    </application>
</manifest>
