/// Camera 2 in camera 1's axes: x right, y down, z forward, of the upright photo. docs/poses.md describes it.
public struct Pose: Equatable, Sendable {
    public static let identity = Pose(unitDirection: .zero, unitRotation: .identity)

    /// To camera 2's centre, of unit length. Zeros mean unknown.
    public let direction: SIMD3<Double>
    public let rotation: Quaternion

    public init(direction: SIMD3<Double> = .zero, rotation: Quaternion) throws {
        let distance = direction.length
        guard distance.isFinite else {
            throw UnglassError("a direction needs finite numbers, not \([direction.x, direction.y, direction.z])")
        }
        self.init(unitDirection: distance > 0 ? direction / distance : .zero, unitRotation: try rotation.normalized())
    }

    private init(unitDirection: SIMD3<Double>, unitRotation: Quaternion) {
        direction = unitDirection
        rotation = unitRotation
    }

    /// As a bundle takes them.
    var numbers: [Double] { [direction.x, direction.y, direction.z, rotation.w, rotation.x, rotation.y, rotation.z] }

    /// The same pose after both photos are turned a quarter counter-clockwise.
    var turnedLeft: Pose {
        Pose(
            unitDirection: SIMD3(direction.y, -direction.x, direction.z),
            unitRotation: Quaternion(x: rotation.y, y: -rotation.x, z: rotation.z, w: rotation.w))
    }
}
