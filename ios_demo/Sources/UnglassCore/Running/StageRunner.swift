/// The loop that runs a bundle. It knows nothing of diffusion. For one thread at a time.
final class StageRunner {
    private let bundle: ModelBundle
    private let engine: any Engine
    private let oneStageInMemory: Bool
    private var loaded: [String: LoadedGraph] = [:]

    init(bundle: ModelBundle, engine: any Engine, oneStageInMemory: Bool) {
        self.bundle = bundle
        self.engine = engine
        self.oneStageInMemory = oneStageInMemory
    }

    /// Turns the bundle's inputs into its outputs, in place, so that each tensor is released after its last use.
    func run(_ tensors: inout Tensors, beforeStage: (_ number: Int, _ held: Tensors) throws -> Void) throws {
        defer { if oneStageInMemory { unload() } }
        let neededAfter = neededAfterEachStage()
        for (number, stage) in bundle.manifest.stages.enumerated() {
            try beforeStage(number, tensors)
            let results = try run(stage, on: stage.inputs.mapValues { try tensors[$0] ?? bundle.tensor(named: $0) })
            tensors = tensors.merging(results) { $1 }.filter { neededAfter[number].contains($0.key) }
        }
    }

    /// From the graph's ports, to the bundle's names for its results.
    func run(_ stage: Manifest.Stage, on inputs: Tensors) throws -> Tensors {
        let graph = try load(stage.graph)
        let results = try explained("the graph \(stage.graph) does not run") { try graph(inputs) }
        var named = Tensors()
        for (port, name) in stage.outputs {
            // Core ML has no rank 0, so axes of length 1 may come and go.
            guard let shape = bundle.manifest.graphs[stage.graph]?.outputs[port], let result = results[port],
                result.shape.filter({ $0 != 1 }) == shape.filter({ $0 != 1 })
            else { throw UnglassError("the graph \(stage.graph) does not give \(port) in the manifest's shape") }
            named[name] = Tensor(shape: shape, values: result.values)
        }
        return named
    }

    @discardableResult
    func load(_ name: String) throws -> LoadedGraph {
        if let graph = loaded[name] { return graph }
        if oneStageInMemory { unload() }
        let package = try bundle.package(of: name)
        let graph = try explained("cannot load the graph \(name)") { try engine.load(package) }
        loaded[name] = graph
        return graph
    }

    func unload() {
        loaded = [:]
    }

    private func neededAfterEachStage() -> [Set<String>] {
        var needed = Set(bundle.manifest.outputs.keys)
        var backwards: [Set<String>] = []
        for stage in bundle.manifest.stages.reversed() {
            backwards.append(needed)
            needed = needed.subtracting(stage.outputs.values).union(stage.inputs.values)
        }
        return backwards.reversed()
    }
}
