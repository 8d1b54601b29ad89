import Foundation

/// The lowest agreement that passes, in decibels.
struct Floors {
    let tensor: Double
    let correction: Double

    /// Of the narrowest among these. Whatever is neither fp32 nor fp16 counts as quantized.
    init(precisions: Set<String>) {
        if precisions.isSubset(of: ["fp32"]) {
            (tensor, correction) = (80, 60)
        } else if precisions.isSubset(of: ["fp32", "fp16"]) {
            (tensor, correction) = (45, 30)
        } else {
            (tensor, correction) = (35, 20)
        }
    }
}

/// One tensor's agreement with PyTorch, by the measures and floors of `unglass verify`.
public struct ParityCheck: Encodable, Sendable {
    private static let identicalDb = 200.0

    public let tensor: String
    /// Nil where there is NaN or infinity, which no floor lets pass.
    public let db: Double?
    public let floor: Double
    public let passed: Bool

    public var summary: String {
        let figure = db.map { String(format: "%.1f dB", $0) } ?? "not finite"
        return "\(tensor): \(figure), floor \(Int(floor))\(passed ? "" : ", FAILED")"
    }

    init(tensor: String, actual: Tensor, expected: Tensor, floors: Floors) {
        let span = Double(max(expected.values.max() ?? 0, 0)) - Double(min(expected.values.min() ?? 0, 0))
        self.init(tensor, actual, expected, peak: tensor == "confidence" ? 1 : span, floor: floors.tensor)
    }

    /// On the correction's own scale, so that a pipeline that changes nothing scores 0 dB.
    init(correction actual: Tensor, expected: Tensor, floors: Floors) {
        self.init(
            "correction", actual, expected, peak: rms(expected.values.lazy.map(Double.init)), floor: floors.correction)
    }

    private init(_ tensor: String, _ actual: Tensor, _ expected: Tensor, peak: Double, floor: Double) {
        let error = rms(actual.values.indices.lazy.map { Double(actual.values[$0]) - Double(expected.values[$0]) })
        let db = error == 0 ? Self.identicalDb : 20 * log10(peak / error)
        self.tensor = tensor
        self.db = db.isFinite ? min(db, Self.identicalDb) : nil
        self.floor = floor
        passed = db >= floor
    }
}

private func rms(_ values: some Collection<Double>) -> Double {
    (values.reduce(0) { $0 + $1 * $1 } / Double(values.count)).squareRoot()
}
