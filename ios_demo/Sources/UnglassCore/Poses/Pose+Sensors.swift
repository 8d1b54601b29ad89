/// Device axes: x right, y to the top, z out of the screen. `held` is how the phone was held for each photo.
extension Pose {
    public typealias Held = (PhotoOrientation, PhotoOrientation)

    /// From `CMAttitude.quaternion` at the two shutters. The direction stays unknown.
    public init(attitudes: (Quaternion, Quaternion), held: Held, front: Bool = false) throws {
        let (first, second) = try (Matrix3(attitudes.0.normalized()), Matrix3(attitudes.1.normalized()))
        let axes = (photoAxes(held.0, front: front), photoAxes(held.1, front: front))
        try self.init(turn: first.transposed * second, step: .zero, photoAxes: axes)
    }

    /// From two rear cameras' calibration.
    public init(extrinsics: Extrinsics, held: Held) throws {
        let back = try extrinsics.inverseRotation()
        // The calibration's axes are those of the landscape sensor, which are a photo's when the phone is held so.
        let deviceFromSensor = photoAxes(.up, front: false).transposed
        let axes = (
            photoAxes(held.0, front: false) * deviceFromSensor, photoAxes(held.1, front: false) * deviceFromSensor
        )
        try self.init(turn: back, step: -(back * extrinsics.translation), photoAxes: axes)
    }

    /// `turn` and `step` are camera 2 in camera 1's own axes, which `photoAxes` take to each upright photo's.
    private init(turn: Matrix3, step: SIMD3<Double>, photoAxes axes: (Matrix3, Matrix3)) throws {
        guard axes.0.determinant * axes.1.determinant > 0 else {
            throw UnglassError("one photo is mirrored and the other is not, so no pose relates them")
        }
        try self.init(direction: axes.0 * step, rotation: (axes.0 * turn * axes.1.transposed).quaternion)
    }
}

/// Rows right, down and forward, in device axes. Those of a mirrored photo are left-handed.
private func photoAxes(_ held: PhotoOrientation, front: Bool) -> Matrix3 {
    let (x, y, z) = (SIMD3<Double>(1, 0, 0), SIMD3<Double>(0, 1, 0), SIMD3<Double>(0, 0, 1))
    let right: SIMD3<Double>
    let down: SIMD3<Double>
    switch held {
    case .up, .upMirrored: (right, down) = (-y, -x)
    case .right, .leftMirrored: (right, down) = (x, -y)
    case .down, .downMirrored: (right, down) = (y, x)
    case .left, .rightMirrored: (right, down) = (-x, y)
    }
    let mirrored = ![PhotoOrientation.up, .right, .down, .left].contains(held)
    return Matrix3(rows: front != mirrored ? -right : right, down, front ? z : -z)
}
