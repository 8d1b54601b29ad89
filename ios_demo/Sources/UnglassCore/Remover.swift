import Foundation

public struct Removal: Sendable {
    public enum Unchanged: String, Sendable {
        case samePhoto = "the photos are the same, and not a small step apart"
        case unsureOfOneView = "no reflection could be told from the scene in one photo alone"
        case unsureOfTwoViews = "the views do not match, or show no reflection that moved between them"
    }

    /// View 1 at its full size, stored the same way up.
    public let photo: Photo
    /// The model's estimate of the chance that it improves the photo, if it has one.
    public let confidence: Float?
    public let unchangedBecause: Unchanged?
}

/// Opens a bundle once and cleans any number of photos with it, one after another, on a queue of its own.
public final class Remover: @unchecked Sendable {
    public static let strengths: ClosedRange<Float> = 0...2

    private let bundle: ModelBundle
    private var manifest: Manifest { bundle.manifest }
    private let runner: StageRunner  // touched only on the queue
    private let queue = DispatchQueue(label: "unglass.remover", qos: .userInitiated, autoreleaseFrequency: .workItem)

    /// `oneStageInMemory` is for large models: each graph is then unloaded before the next one loads.
    public init(bundle: ModelBundle, engine: any Engine, oneStageInMemory: Bool = false) {
        self.bundle = bundle
        runner = StageRunner(bundle: bundle, engine: engine, oneStageInMemory: oneStageInMemory)
    }

    /// Checks every file, and compiles and loads every graph now, so that the first photo does not wait for that.
    public func prepare(progress: ProgressHandler? = nil) async throws {
        try await Job(progress: progress).run(on: queue) { [self] job in
            for name in manifest.constants.keys {
                _ = try bundle.tensor(named: name)
            }
            for (number, stage) in manifest.stages.enumerated() {
                try job.begin(stage.graph, done: number, of: manifest.stages.count)
                try runner.load(stage.graph)
            }
        }
    }

    /// Frees the graphs once earlier work has ended, as on a memory warning. They load again when needed.
    public func unload() async {
        try? await Job().run(on: queue) { [self] _ in runner.unload() }
    }

    /// Cancelling the task stops the work after the current stage, with a `CancellationError`.
    public func remove(
        _ view1: PhotoSource, _ view2: PhotoSource? = nil, pose: Pose? = nil, strength: Float = 1,
        progress: ProgressHandler? = nil
    ) async throws -> Removal {
        guard Self.strengths.contains(strength) else {
            throw UnglassError("the strength must be from 0 to 2, not \(strength)")
        }
        guard pose == nil || view2 != nil else {
            throw UnglassError("a pose relates two photos, but only one was given")
        }
        return try await Job(progress: progress).run(on: queue) { [self] job in
            try clean(view1, view2, pose: pose, strength: strength, job: job)
        }
    }

    private func clean(_ view1: PhotoSource, _ view2: PhotoSource?, pose: Pose?, strength: Float, job: Job) throws
        -> Removal
    {
        let steps = manifest.stages.count + 2
        let framing = Framing(view1: view1.info, workingSize: manifest.size)

        try job.begin("reading the photos", done: 0, of: steps)
        // View 2 is released before view 1 is decoded, so there is never more than one full-size copy.
        let second = try view2.map { try framing.shrink($0.decode(), job: job) }
        try job.checkCancellation()
        let photo = try view1.decode()
        let first = try framing.shrink(photo, job: job)
        if let second, first.isSamePhoto(as: second) {
            return Removal(photo: photo, confidence: 0, unchangedBecause: .samePhoto)
        }

        var tensors = framing.inputs(first, second, pose: pose)
        try runner.run(&tensors) { number, _ in
            try job.begin(manifest.stages[number].graph, done: number + 1, of: steps)
        }
        guard tensors.values.allSatisfy(\.isFinite), let correction = tensors["correction"],
            let detail = tensors["detail"]
        else { throw UnglassError("the model gave NaN or infinity; check the bundle with the self-test") }
        // One photo holds no evidence of a second layer, whatever the model says.
        let confidence = tensors["confidence"]?.values.first.map { view2 == nil ? Float(0) : $0 }
        if let confidence, confidence < manifest.minConfidence {
            let reason: Removal.Unchanged = second == nil ? .unsureOfOneView : .unsureOfTwoViews
            return Removal(photo: photo, confidence: confidence, unchangedBecause: reason)
        }

        try job.begin("applying the correction", done: steps - 1, of: steps)
        let retouch = Retouch(view: first.pixels, correction: correction, detail: detail, strength: strength)
        try retouch.apply(to: photo, framing: framing, job: job)
        return Removal(photo: photo, confidence: confidence, unchangedBecause: nil)
    }
}
