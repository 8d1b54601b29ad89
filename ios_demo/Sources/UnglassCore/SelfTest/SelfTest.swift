import Foundation

/// Runs a bundle's golden tensors on each engine, and reports parity and time.
public struct SelfTest: Sendable {
    private static let calls = 3

    private let bundle: ModelBundle
    private let engines: [any Engine]
    private let device: String

    public init(bundle: ModelBundle, engines: [any Engine], device: String) {
        self.bundle = bundle
        self.engines = engines
        self.device = device
    }

    /// An engine that fails is recorded, and the next one still runs.
    public func run(progress: ProgressHandler? = nil) async throws -> SelfTestReport {
        guard bundle.hasGoldenTensors else {
            throw UnglassError("this bundle has no golden tensors; export and embed it with them for a self-test")
        }
        return try await Job(progress: progress).run(on: .global(qos: .userInitiated)) { job in
            let stepsEach = 2 * bundle.manifest.stages.count
            let runs = try engines.enumerated().map { number, engine in
                try test(engine) { what, done in
                    try job.begin(
                        "\(engine.name): \(what)", done: number * stepsEach + done, of: engines.count * stepsEach)
                }
            }
            let passed = !runs.isEmpty && runs.allSatisfy(\.passed)
            return SelfTestReport(device: device, provenance: bundle.manifest.provenance, runs: runs, passed: passed)
        }
    }

    private func test(_ engine: any Engine, begin: (String, Int) throws -> Void) throws -> SelfTestReport.EngineRun {
        let manifest = bundle.manifest
        let runner = StageRunner(bundle: bundle, engine: engine, oneStageInMemory: true)
        var run = SelfTestReport.EngineRun(engine: engine.name)
        do {
            for (number, stage) in manifest.stages.enumerated() {
                try begin(stage.graph, number)
                run.stages.append(try test(stage, runner: runner))
            }
            var tensors = try Tensors(
                uniqueKeysWithValues: manifest.inputs.keys.map { ($0, try bundle.tensor(named: $0)) })
            try runner.run(&tensors) { number, _ in try begin("all stages", manifest.stages.count + number) }
            let floors = Floors(precisions: Set(run.stages.map(\.precision)))
            run.pipeline = try tensors.sorted { $0.key < $1.key }.map { name, actual in
                let expected = try bundle.tensor(named: name)
                return name == "correction"
                    ? ParityCheck(correction: actual, expected: expected, floors: floors)
                    : ParityCheck(tensor: name, actual: actual, expected: expected, floors: floors)
            }
            run.passed = (run.stages.flatMap(\.checks) + run.pipeline).allSatisfy(\.passed)
        } catch let error as UnglassError {
            run.error = error.description
        }
        return run
    }

    private func test(_ stage: Manifest.Stage, runner: StageRunner) throws -> SelfTestReport.Stage {
        let inputs = try stage.inputs.mapValues(bundle.tensor(named:))
        let loadSeconds = try seconds { try runner.load(stage.graph) }
        var results = Tensors()
        let times = try (0..<Self.calls).map { _ in try seconds { results = try runner.run(stage, on: inputs) } }
        let precision = try bundle.package(of: stage.graph).precision
        let floors = Floors(precisions: [precision])
        let checks = try results.sorted { $0.key < $1.key }.map { name, actual in
            ParityCheck(tensor: name, actual: actual, expected: try bundle.tensor(named: name), floors: floors)
        }
        return SelfTestReport.Stage(
            graph: stage.graph, precision: precision, loadSeconds: loadSeconds, firstCallSeconds: times[0],
            seconds: times.reduce(.infinity, min), checks: checks)
    }
}

private func seconds(_ work: () throws -> Void) rethrows -> Double {
    try SuspendingClock().measure(work) / .seconds(1)
}
