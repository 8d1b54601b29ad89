import org.jetbrains.kotlin.gradle.dsl.JvmTarget

plugins {
    kotlin("jvm")
    kotlin("plugin.serialization")
}

java.targetCompatibility = JavaVersion.VERSION_17
java.sourceCompatibility = JavaVersion.VERSION_17
kotlin.compilerOptions.jvmTarget = JvmTarget.JVM_17

dependencies {
    val desktopRuntime = "com.microsoft.onnxruntime:onnxruntime:1.22.0"
    compileOnly(desktopRuntime) // the Android library brings the phone's build of the same classes
    api("org.jetbrains.kotlinx:kotlinx-serialization-json:1.9.0")
    testImplementation(desktopRuntime)
    testImplementation(kotlin("test-junit"))
}
