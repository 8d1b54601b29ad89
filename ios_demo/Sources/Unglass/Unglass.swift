import CoreML
import Foundation
@_exported import UnglassCore

extension Remover {
    /// On Core ML. `bundle` is the folder that holds manifest.json.
    public convenience init(bundle: URL, computeUnits: MLComputeUnits = .all, oneStageInMemory: Bool = false) throws {
        let opened = try openForThisSystem(bundle)
        self.init(bundle: opened, engine: CoreMLEngine(computeUnits: computeUnits), oneStageInMemory: oneStageInMemory)
    }
}

extension SelfTest {
    /// On Core ML, once for each choice of compute units.
    public init(bundle: URL, computeUnits: [MLComputeUnits] = [.cpuOnly, .cpuAndGPU, .cpuAndNeuralEngine, .all]) throws
    {
        let engines: [any Engine] = computeUnits.map { CoreMLEngine(computeUnits: $0) }
        self.init(bundle: try openForThisSystem(bundle), engines: engines, device: deviceDescription())
    }
}

private func openForThisSystem(_ folder: URL) throws -> ModelBundle {
    let system = ProcessInfo.processInfo.operatingSystemVersion
    #if os(macOS)
        let major = system.majorVersion < 26 ? system.majorVersion + 3 : system.majorVersion  // 14 has iOS 17's Core ML
    #else
        let major = system.majorVersion
    #endif
    let bundle = try ModelBundle(folder: folder)
    try bundle.manifest.checkRuns(onIOS: "\(major).\(system.minorVersion)")
    return bundle
}

private func deviceDescription() -> String {
    var system = utsname()
    uname(&system)
    let model = withUnsafeBytes(of: system.machine) { String(decoding: $0.prefix { $0 != 0 }, as: UTF8.self) }
    return "\(model), \(ProcessInfo.processInfo.operatingSystemVersionString)"
}
