/// A sensor's latest attitudes, and the attitude at any moment between them. One thread may add while another asks.
public final class AttitudeLog: Sendable {
    private typealias Sample = (seconds: Double, attitude: Quaternion)
    private static let gap = (seconds: 0.25, intervals: 5.0)  // a gap is longer than both
    private static let timeTolerance = 1e-6

    private let samples = Locked([Sample]())
    private let keepSeconds: Double

    public init(keepSeconds: Double = 60) {
        self.keepSeconds = keepSeconds
    }

    public var latest: Quaternion? { samples.with { $0.last?.attitude } }

    /// As from `CMDeviceMotion`: its `timestamp` and `attitude.quaternion`.
    public func add(_ attitude: Quaternion, at seconds: Double) throws {
        let attitude = try attitude.normalized()
        try samples.with { samples in
            guard seconds.isFinite, seconds > samples.last?.seconds ?? -.infinity else {
                throw UnglassError("the sample at \(seconds) s is not later than the one before")
            }
            samples.append((seconds, attitude))
            samples.removeFirst(samples.dropLast(2).prefix { $0.seconds < seconds - keepSeconds }.count)
        }
    }

    /// `seconds` is on the samples' clock.
    public func attitude(at seconds: Double) throws -> Quaternion {
        try samples.with { samples in
            if let exact = samples.last(where: { abs($0.seconds - seconds) <= Self.timeTolerance }) {
                return exact.attitude
            }
            guard let next = samples.firstIndex(where: { $0.seconds > seconds }), next > 0 else {
                throw UnglassError("the time \(seconds) s is not within the motion samples")
            }
            let (before, after) = (samples[next - 1], samples[next])
            let interval = after.seconds - before.seconds
            if interval > Self.gap.seconds, interval > Self.gap.intervals * Self.medianInterval(of: samples) {
                throw UnglassError("a gap in the motion samples hides the attitude at \(seconds) s")
            }
            return before.attitude.interpolated(to: after.attitude, by: (seconds - before.seconds) / interval)
        }
    }

    public func pose(between shutters: (Double, Double), held: Pose.Held, front: Bool = false) throws -> Pose {
        try Pose(attitudes: (attitude(at: shutters.0), attitude(at: shutters.1)), held: held, front: front)
    }

    private static func medianInterval(of samples: [Sample]) -> Double {
        let intervals = zip(samples, samples.dropFirst()).map { $1.seconds - $0.seconds }.sorted()
        return (intervals[(intervals.count - 1) / 2] + intervals[intervals.count / 2]) / 2
    }
}
