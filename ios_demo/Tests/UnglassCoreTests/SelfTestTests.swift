import XCTest

@testable import UnglassCore

final class SelfTestTests: XCTestCase {
    func testAnExactEnginePassesWithATimeForEachStage() async throws {
        let bundle = try Fixtures.bundle("lively")
        let slow = ReplayEngine(bundle) { _, tensor in
            Thread.sleep(forTimeInterval: 0.002)
            return tensor
        }
        let report = try await SelfTest(bundle: bundle, engines: [slow], device: "test").run()
        XCTAssertTrue(report.passed)
        XCTAssertEqual(report.runs[0].stages.map(\.graph), bundle.manifest.stages.map(\.graph))
        XCTAssertEqual(report.runs[0].pipeline.map(\.tensor), bundle.manifest.outputs.keys.sorted())
        for stage in report.runs[0].stages {
            XCTAssertTrue((0.002...stage.firstCallSeconds).contains(stage.seconds), "\(stage)")
        }
        XCTAssertEqual(slow.history.mostInMemory, 1)
    }

    /// tests/test_ios.py reads the report, and holds its decibels and floors to Python's.
    func testFaultsFailTheirOwnEngine() async throws {
        let bundle = try Fixtures.bundle("lively")
        func engine(_ name: String, correction change: @escaping @Sendable (Float) -> Float) -> ReplayEngine {
            ReplayEngine(bundle, name: name) { $0 == "correction" ? $1.map(change) : $1 }
        }
        let engines = [
            ReplayEngine(bundle, name: "broken") { _, _ in nil }, engine("nan") { _ in .nan },
            engine("nothing") { _ in 0 },
            engine("close") { $0 * 1.00001 },
        ]
        let report = try await SelfTest(bundle: bundle, engines: engines, device: "test").run()
        XCTAssertFalse(report.passed)
        XCTAssertEqual(report.runs.map(\.passed), [false, false, false, true])
        XCTAssertEqual(report.runs.map { $0.error != nil }, [true, false, false, false])
        XCTAssertEqual(report.runs[2].pipeline.first?.summary, "correction: 0.0 dB, floor 30, FAILED")
        try report.json().write(to: Fixtures.url("self-test.json"))
    }

    func testFloorsFollowTheNarrowestPrecision() {
        let mixes: [Set<String>] = [["fp32"], ["fp32", "fp16"], ["fp16", "int8"], ["w4a8"]]
        XCTAssertEqual(mixes.map { Floors(precisions: $0).tensor }, [80, 45, 35, 35])
    }

    func testABundleWithoutGoldenTensorsIsRefused() async throws {
        let embedded = try temporaryFolder()
        try FileManager.default.copyItem(
            at: Fixtures.url("lively/manifest.json"), to: embedded.appendingPathComponent("manifest.json"))
        for bundle in try [Fixtures.bundle("vectors/bundles/good"), ModelBundle(folder: embedded)] {
            await assertRefused("no golden tensors") {
                try await SelfTest(bundle: bundle, engines: [ReplayEngine(bundle)], device: "").run()
            }
        }
    }
}
