import Foundation

/// manifest.json: a bundle's program, as data. docs/bundle-format.md describes it.
public struct Manifest: Decodable, Sendable {
    public static let formatVersion = 1
    public typealias Shapes = [String: [Int]]

    public struct GraphFile: Decodable, Sendable {
        public let path: String
        public let precision: String
    }

    public struct Targets: Decodable, Sendable {
        public let coreml: GraphFile?
    }

    public struct Graph: Decodable, Sendable {
        public let inputs: Shapes
        public let outputs: Shapes
        public let targets: Targets
    }

    /// One call of a graph. Each mapping goes from the graph's own name to the bundle's name for a tensor.
    public struct Stage: Decodable, Sendable {
        public let graph: String
        public let inputs: [String: String]
        public let outputs: [String: String]
    }

    public struct StoredTensor: Decodable, Sendable {
        public let path: String
        public let shape: [Int]
    }

    public let size: PixelSize
    public let inputs: Shapes
    public let outputs: Shapes
    public let minConfidence: Float
    public let graphs: [String: Graph]
    public let stages: [Stage]
    public let constants: [String: StoredTensor]
    public let golden: [String: StoredTensor]
    public let requires: [String: String]
    public let provenance: [String: String]
    public let files: [String: String]

    private enum CodingKeys: String, CodingKey {
        case size, inputs, outputs, graphs, stages, constants, golden, requires, provenance, files
        case minConfidence = "min_confidence"
    }

    static func read(_ file: URL) throws -> Manifest {
        struct Header: Decodable {
            let format_version: Int
        }
        let json = try explained("cannot read \(file.path)") { try Data(contentsOf: file) }
        let version = try explained("\(file.path) is damaged") { try Header.decoded(fromJSON: json).format_version }
        guard version == formatVersion else {
            throw UnglassError("\(file.path) has format version \(version), and this library reads \(formatVersion)")
        }
        return try explained("\(file.path) is damaged") {
            let manifest = try Manifest.decoded(fromJSON: json)
            try manifest.check()
            return manifest
        }
    }

    /// `version` is an iOS release, such as "17.4".
    package func checkRuns(onIOS version: String) throws {
        if let lowest = requires["ios"], version.compare(lowest, options: .numeric) == .orderedAscending {
            throw UnglassError("this bundle needs iOS \(lowest) or later, not \(version)")
        }
    }
}
