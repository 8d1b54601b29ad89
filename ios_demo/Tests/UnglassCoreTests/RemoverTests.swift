import XCTest

@testable import UnglassCore

final class RemoverTests: XCTestCase {
    /// The golden pair as photos at the working size. Their focal lengths are not the originals'.
    private struct GoldenPair {
        let bundle: ModelBundle
        let view1: Picture, view2: Picture
        let pose: Pose?

        init(_ name: String) throws {
            bundle = try Fixtures.bundle(name)
            (view1, view2) = try (Picture(bundle.tensor(named: "view1")), Picture(bundle.tensor(named: "view2")))
            let numbers = try bundle.tensor(named: "pose").values.map(Double.init)
            let known = try bundle.tensor(named: "pose_known").values == [1]
            pose =
                known
                ? try StoredPose(direction: Array(numbers[..<3]), rotation_wxyz: Array(numbers[3...])).load() : nil
        }

        func engine(alter: @escaping @Sendable (String, Tensor) -> Tensor? = { $1 }) -> ReplayEngine {
            ReplayEngine(bundle, unchecked: ["focal"], alter: alter)
        }

        func clean(on engine: ReplayEngine, strength: Float = 1, progress: ProgressHandler? = nil) async throws
            -> Removal
        {
            try await Remover(bundle: bundle, engine: engine)
                .remove(view1.source(), view2.source(.left), pose: pose, strength: strength, progress: progress)
        }
    }

    func testTheGoldenPairIsCleanedOffTheMainThreadWithProgress() async throws {
        for (pair, strength) in try [(GoldenPair("lively"), Float(0.5)), (GoldenPair("demo"), 1)] {
            let (bundle, steps) = (pair.bundle, Locked([WorkStep]()))
            let result = try await pair.clean(on: pair.engine(), strength: strength) { step in
                XCTAssertFalse(Thread.isMainThread)
                steps.with { $0.append(step) }
            }
            let (view, correction) = try (bundle.tensor(named: "view1"), bundle.tensor(named: "correction"))
            let expected = Tensor(
                shape: view.shape, values: zip(view.values, correction.values).map { $0 + $1 * strength })
            XCTAssertLessThanOrEqual(largestDifference(result.photo.levels, Picture(expected).levels), 1)
            XCTAssertGreaterThan(
                largestDifference(correction.values, correction.values.map { _ in 0 }) * strength, 2 / 255)
            XCTAssertNil(result.unchangedBecause)
            XCTAssertEqual(result.confidence, try? bundle.tensor(named: "confidence").values[0])

            let names = ["reading the photos"] + bundle.manifest.stages.map(\.graph) + ["applying the correction"]
            XCTAssertEqual(
                steps.with { $0 }, names.enumerated().map { WorkStep(name: $1, done: $0, total: names.count) })
        }
    }

    func testAnUnsureModelLeavesThePhoto() async throws {
        let pair = try GoldenPair("demo")
        let low = pair.bundle.manifest.minConfidence.nextDown
        let doubt: @Sendable (String, Tensor) -> Tensor? = { $0 == "confidence" ? $1.map { _ in low } : $1 }
        let result = try await pair.clean(on: pair.engine(alter: doubt))
        XCTAssertEqual(result.unchangedBecause, .unsureOfTwoViews)
        XCTAssertEqual(result.confidence, low)
        let original = try pair.view1.source().decode()
        withExtendedLifetime((original, result)) {
            XCTAssertEqual(memcmp(result.photo.bytes, original.bytes, original.byteCount), 0)
        }

        let lenient = ReplayEngine(pair.bundle, unchecked: Set(pair.bundle.manifest.golden.keys), alter: doubt)
        let lone = try await Remover(bundle: pair.bundle, engine: lenient).remove(pair.view1.source())
        XCTAssertEqual(lone.unchangedBecause, .unsureOfOneView)
    }

    func testTheSamePhotoTwiceIsLeftAndOnlyOneIsEverDecoded() async throws {
        let pair = try GoldenPair("lively")
        let (engine, plain) = (pair.engine(), pair.view1.source())
        weak var earlier: Photo?
        let watched = PhotoSource(info: plain.info) { photo in
            XCTAssertNil(earlier)
            earlier = photo
        }
        let result = try await Remover(bundle: pair.bundle, engine: engine).remove(watched, watched)
        XCTAssertTrue(earlier === result.photo)
        XCTAssertEqual(result.unchangedBecause, .samePhoto)
        XCTAssertEqual(engine.history.calls, [])
    }

    func testCancellingStopsAfterTheCurrentStep() async throws {
        let pair = try GoldenPair("lively")
        let stages = pair.bundle.manifest.stages.count
        for last in [0, 2, stages + 1] {
            let (engine, resume) = (pair.engine(), DispatchSemaphore(value: 0))
            let reached = expectation(description: "step \(last)")
            let task = Task {
                try await pair.clean(on: engine) { step in
                    guard step.done == last else { return }
                    reached.fulfill()
                    resume.wait()
                }
            }
            await fulfillment(of: [reached], timeout: 60)
            task.cancel()
            resume.signal()
            guard case .failure(is CancellationError) = await task.result else {
                return XCTFail("ran on from step \(last)")
            }
            XCTAssertEqual(engine.history.calls.count, min(last, stages))
        }
    }

    func testPreparedGraphsStayUntilTheyAreUnloaded() async throws {
        let pair = try GoldenPair("lively")
        let engine = pair.engine()
        let remover = Remover(bundle: pair.bundle, engine: engine)
        try await remover.prepare()
        XCTAssertEqual(engine.history.inMemory, pair.bundle.manifest.graphs.count)
        await remover.unload()
        withExtendedLifetime(remover) { XCTAssertEqual(engine.history.inMemory, 0) }
    }

    func testBadInputAndNaNAreRefused() async throws {
        let pair = try GoldenPair("lively")
        for strength in [-0.1, 2.1, Float.nan] {
            await assertRefused("from 0 to 2") { try await pair.clean(on: pair.engine(), strength: strength) }
        }
        await assertRefused("only one was given") {
            try await Remover(bundle: pair.bundle, engine: pair.engine()).remove(pair.view1.source(), pose: .identity)
        }
        await assertRefused("NaN") {
            try await pair.clean(on: pair.engine { $0 == "detail" ? $1.map { _ in .nan } : $1 })
        }
    }
}
