import CoreML
import Foundation
import UnglassCore

/// Compiles each .mlpackage on its first use, and keeps the result among the app's caches.
public struct CoreMLEngine: Engine {
    private let computeUnits: MLComputeUnits
    private let cache: CompiledModelCache

    public init(computeUnits: MLComputeUnits = .all, cacheFolder: URL = URL.cachesDirectory.appending(path: "Unglass"))
    {
        self.computeUnits = computeUnits
        cache = CompiledModelCache(folder: cacheFolder)
    }

    /// As for `unglass verify --compute-units`.
    public var name: String {
        switch computeUnits {
        case .cpuOnly: return "cpu"
        case .cpuAndGPU: return "cpu-gpu"
        case .cpuAndNeuralEngine: return "cpu-ne"
        case .all: return "all"
        @unknown default: return "units-\(computeUnits.rawValue)"
        }
    }

    public func load(_ graph: GraphPackage) throws -> LoadedGraph {
        let configuration = MLModelConfiguration()
        configuration.computeUnits = computeUnits
        // Without these pools, a model and its arrays would stay in memory until the last stage ends.
        let model: MLModel = try autoreleasepool {
            try cache.model(
                for: graph, compile: compile, open: { try MLModel(contentsOf: $0, configuration: configuration) })
        }
        return { inputs in try autoreleasepool { try predict(model, inputs) } }
    }
}

/// Blocks the engine's own queue. Core ML's synchronous call is deprecated.
private func compile(_ package: URL) throws -> URL {
    let outcome = Locked(Result<URL, Error>.failure(CancellationError()))
    let finished = DispatchSemaphore(value: 0)
    MLModel.compileModel(at: package) { result in
        outcome.with { $0 = result }
        finished.signal()
    }
    finished.wait()
    return try outcome.with { try $0.get() }
}

private func predict(_ model: MLModel, _ inputs: Tensors) throws -> Tensors {
    let features: [String: Any] = try inputs.mapValues { MLFeatureValue(multiArray: try multiArray(from: $0)) }
    let results = try model.prediction(from: MLDictionaryFeatureProvider(dictionary: features))
    var outputs = Tensors()
    for port in results.featureNames {
        guard let array = results.featureValue(for: port)?.multiArrayValue, array.dataType == .float32 else {
            throw UnglassError("its output \(port) is no float32 array")
        }
        outputs[port] = try tensor(from: array)
    }
    return outputs
}

private func multiArray(from tensor: Tensor) throws -> MLMultiArray {
    let tensor = tensor.shape.isEmpty ? Tensor(shape: [1], values: tensor.values) : tensor  // Core ML has no rank 0
    let array = try MLMultiArray(shape: tensor.shape.map { NSNumber(value: $0) }, dataType: .float32)
    try array.withUnsafeMutableBufferPointer(ofType: Float.self) { storage, strides in
        try tensor.copy(to: storage, strides: strides)
    }
    return array
}

private func tensor(from array: MLMultiArray) throws -> Tensor {
    try array.withUnsafeBufferPointer(ofType: Float.self) { storage in
        try Tensor(shape: array.shape.map(\.intValue), strides: array.strides.map(\.intValue), storage: storage)
    }
}
