import Foundation

/// capture.json: what a camera app knew at its two shutters. docs/poses.md describes it.
public struct CaptureRecord: Sendable {
    public struct Shot: Codable, Sendable {
        public let orientation: PhotoOrientation
        public let attitude: Quaternion?

        public init(orientation: PhotoOrientation, attitude: Quaternion? = nil) {
            self.orientation = orientation
            self.attitude = attitude
        }
    }

    public let shots: (Shot, Shot)
    public let extrinsics: Extrinsics?
    public let front: Bool

    public init(shots: (Shot, Shot), extrinsics: Extrinsics? = nil, front: Bool = false) {
        self.shots = shots
        self.extrinsics = extrinsics
        self.front = front
    }

    /// A calibration wins over attitudes. Nil if the phone had neither.
    public func pose() throws -> Pose? {
        let held = (shots.0.orientation, shots.1.orientation)
        if let extrinsics { return try Pose(extrinsics: extrinsics, held: held) }
        guard let first = shots.0.attitude, let second = shots.1.attitude else { return nil }
        return try Pose(attitudes: (first, second), held: held, front: front)
    }

    public func json() throws -> Data {
        struct File: Encodable {
            let formatVersion = 1
            let shots: [Shot]
            let front: Bool
            let extrinsicMatrix: Extrinsics?
        }
        return try File(shots: [shots.0, shots.1], front: front, extrinsicMatrix: extrinsics).encodedAsJSON()
    }
}
