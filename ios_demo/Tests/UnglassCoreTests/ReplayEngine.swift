import Foundation

@testable import UnglassCore

/// Answers a call with PyTorch's outputs, but only if every input is what PyTorch had at one of that graph's stages.
final class ReplayEngine: Engine {
    struct History {
        var calls: [String] = []
        var loads: [String] = []
        var inMemory = 0
        var mostInMemory = 0
    }

    private final class Residence {
        let history: Locked<History>

        init(_ history: Locked<History>, graph: String) {
            self.history = history
            history.with {
                $0.loads.append(graph)
                $0.inMemory += 1
                $0.mostInMemory = max($0.mostInMemory, $0.inMemory)
            }
        }

        deinit {
            history.with { $0.inMemory -= 1 }
        }
    }

    let name: String
    private let bundle: ModelBundle
    private let unchecked: Set<String>
    private let alter: @Sendable (String, Tensor) -> Tensor?
    private let record = Locked(History())
    var history: History { record.with { $0 } }

    /// `unchecked` names tensors that may differ, and `alter` plants faults in outputs, by the bundle's names.
    init(
        _ bundle: ModelBundle, name: String = "replay", unchecked: Set<String> = [],
        alter: @escaping @Sendable (String, Tensor) -> Tensor? = { $1 }
    ) {
        (self.bundle, self.name, self.unchecked, self.alter) = (bundle, name, unchecked, alter)
    }

    func load(_ graph: GraphPackage) -> LoadedGraph {
        let residence = Residence(record, graph: graph.name)
        return { [self] inputs in
            residence.history.with { $0.calls.append(graph.name) }
            let stages = bundle.manifest.stages.filter { $0.graph == graph.name }
            guard let stage = try stages.first(where: { try isGolden(inputs, at: $0) }) else {
                throw UnglassError("these are not PyTorch's inputs")
            }
            return try stage.outputs.compactMapValues { alter($0, try bundle.tensor(named: $0)) }
        }
    }

    private func isGolden(_ inputs: Tensors, at stage: Manifest.Stage) throws -> Bool {
        try inputs.count == stage.inputs.count
            && stage.inputs.allSatisfy { port, name in
                let golden = try bundle.tensor(named: name)
                guard let given = inputs[port], given.shape == golden.shape else { return false }
                // A pose is scaled to unit length again on its way in.
                if name == "pose", largestDifference(given.values, golden.values) < 1e-6 { return true }
                return unchecked.contains(name) || memcmp(given.values, golden.values, 4 * golden.values.count) == 0
            }
    }
}

extension Tensor {
    func map(_ change: (Float) -> Float) -> Tensor { Tensor(shape: shape, values: values.map(change)) }
}
