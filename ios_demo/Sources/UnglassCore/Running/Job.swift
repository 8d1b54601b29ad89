import Foundation

/// The step that is about to start.
public struct WorkStep: Sendable, Equatable {
    public let name: String
    public let done: Int
    public let total: Int
    public var fraction: Double { Double(done) / Double(total) }
}

/// Called on a background thread.
public typealias ProgressHandler = @Sendable (WorkStep) -> Void

/// Blocking work for a task: it runs on a queue, reports its steps, and stops when the task is cancelled.
struct Job: Sendable {
    var progress: ProgressHandler?
    private let cancelled = Locked(false)
    private static let rowsInABand = 64

    init(progress: ProgressHandler? = nil) {
        self.progress = progress
    }

    func run<Value: Sendable>(on queue: DispatchQueue, _ work: @escaping @Sendable (Job) throws -> Value) async throws
        -> Value
    {
        try await withTaskCancellationHandler {
            try await withCheckedThrowingContinuation { continuation in
                queue.async { continuation.resume(with: Result { try work(self) }) }
            }
        } onCancel: {
            cancel()
        }
    }

    func cancel() {
        cancelled.with { $0 = true }
    }

    func checkCancellation() throws {
        if cancelled.with({ $0 }) { throw CancellationError() }
    }

    func begin(_ name: String, done: Int, of total: Int) throws {
        try checkCancellation()
        progress?(WorkStep(name: name, done: done, total: total))
    }

    /// Spreads an image's rows over the cores.
    func forEachBand(ofRows count: Int, _ body: (Range<Int>) -> Void) throws {
        let height = Self.rowsInABand
        DispatchQueue.concurrentPerform(iterations: (count + height - 1) / height) { band in
            if !cancelled.with({ $0 }) { body(band * height..<min((band + 1) * height, count)) }
        }
        try checkCancellation()
    }
}
