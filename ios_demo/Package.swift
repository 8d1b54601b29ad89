// swift-tools-version:5.10
import PackageDescription

let package = Package(
    name: "Unglass",
    platforms: [.iOS(.v17), .macOS(.v14)],
    products: [.library(name: "UnglassCore", targets: ["UnglassCore"])],
    targets: [
        .executableTarget(name: "Benchmark", dependencies: ["UnglassCore"]),
        .testTarget(name: "UnglassCoreTests", dependencies: ["UnglassCore"]),
    ]
)

// Unoptimised, the pixel loops would make an app's debug builds unusable.
let core = Target.target(name: "UnglassCore", swiftSettings: [.unsafeFlags(["-O"], .when(configuration: .debug))])
package.targets.append(core)

#if os(Linux)
    core.dependencies.append("COpenSSL")
    package.targets.append(.systemLibrary(name: "COpenSSL", providers: [.apt(["libssl-dev"])]))
#else
    package.products.append(.library(name: "Unglass", targets: ["Unglass"]))
    package.targets.append(.target(name: "Unglass", dependencies: ["UnglassCore"]))
    package.targets.append(.testTarget(name: "UnglassTests", dependencies: ["Unglass"]))
#endif
