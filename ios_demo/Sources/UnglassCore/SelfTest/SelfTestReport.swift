import Foundation

public struct SelfTestReport: Encodable, Sendable {
    /// A stage alone, on PyTorch's inputs, so that a fault shows in the graph that has it.
    public struct Stage: Encodable, Sendable {
        public let graph: String
        public let precision: String
        /// With hashing and compiling, on a graph's first use.
        public let loadSeconds: Double
        public let firstCallSeconds: Double
        /// Of the fastest call.
        public let seconds: Double
        public let checks: [ParityCheck]
    }

    public struct EngineRun: Encodable, Sendable {
        public let engine: String
        public internal(set) var stages: [Stage] = []
        /// The outputs of all stages in a row.
        public internal(set) var pipeline: [ParityCheck] = []
        /// Why the run ended early.
        public internal(set) var error: String?
        public internal(set) var passed = false
    }

    public let formatVersion = 1
    public let device: String
    public let provenance: [String: String]
    public let runs: [EngineRun]
    public let passed: Bool

    public func json() throws -> Data { try encodedAsJSON() }
}
