import XCTest

@testable import UnglassCore

final class StageRunnerTests: XCTestCase {
    private func golden(_ shapes: Manifest.Shapes, of bundle: ModelBundle) throws -> Tensors {
        try Tensors(uniqueKeysWithValues: shapes.keys.map { ($0, try bundle.tensor(named: $0)) })
    }

    private func replay(_ bundle: ModelBundle, on runner: StageRunner) throws -> Tensors {
        var tensors = try golden(bundle.manifest.inputs, of: bundle)
        try runner.run(&tensors) { number, held in
            let later = bundle.manifest.stages[number...].flatMap(\.inputs.values) + bundle.manifest.outputs.keys
            if number > 0 { XCTAssertEqual(Set(held.keys).subtracting(later), [], "kept until stage \(number)") }
        }
        return tensors
    }

    func testEveryStageGetsPyTorchsInputsAndGraphsLoadOnce() throws {
        for bundle in try ["lively", "demo"].map(Fixtures.bundle) {
            let (engine, graphs) = (ReplayEngine(bundle), bundle.manifest.stages.map(\.graph))
            let runner = StageRunner(bundle: bundle, engine: engine, oneStageInMemory: false)
            for _ in 0..<2 {
                XCTAssertTrue(try replay(bundle, on: runner) == golden(bundle.manifest.outputs, of: bundle))
            }
            XCTAssertEqual(engine.history.calls, graphs + graphs)
            XCTAssertEqual(engine.history.loads.sorted(), Set(graphs).sorted())
            runner.unload()
            XCTAssertEqual(engine.history.inMemory, 0)
        }
    }

    func testOneStageIsInMemoryAtATimeIfAsked() throws {
        let bundle = try Fixtures.bundle("lively")
        let (engine, graphs) = (ReplayEngine(bundle), bundle.manifest.stages.map(\.graph))
        let runner = StageRunner(bundle: bundle, engine: engine, oneStageInMemory: true)
        XCTAssertTrue(try replay(bundle, on: runner) == golden(bundle.manifest.outputs, of: bundle))
        XCTAssertEqual(engine.history.loads, zip([""] + graphs, graphs).filter(!=).map(\.1))
        withExtendedLifetime(runner) {
            XCTAssertEqual([engine.history.mostInMemory, engine.history.inMemory], [1, 0])
        }
    }

    func testAWrongTensorOrShapeStopsTheReplay() async throws {
        let bundle = try Fixtures.bundle("lively")
        let faults: [(String, @Sendable (String, Tensor) -> Tensor?)] = [
            ("not PyTorch's inputs", { $1.map(\.nextUp) }),
            ("manifest's shape", { Tensor(shape: [$1.values.count + 1], values: $1.values + [0]) }),
            ("does not give", { _, _ in nil }),
        ]
        for (words, fault) in faults {
            let runner = StageRunner(
                bundle: bundle, engine: ReplayEngine(bundle, alter: fault), oneStageInMemory: false)
            await assertRefused(words) { try replay(bundle, on: runner) }
        }
    }
}
