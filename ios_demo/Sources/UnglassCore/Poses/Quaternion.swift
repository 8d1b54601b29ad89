import Foundation

/// A rotation, with the fields of `CMQuaternion`.
public struct Quaternion: Codable, Equatable, Sendable {
    public static let identity = Quaternion(x: 0, y: 0, z: 0, w: 1)
    static let unitTolerance = 0.02

    public let x, y, z, w: Double

    public init(x: Double, y: Double, z: Double, w: Double) {
        (self.x, self.y, self.z, self.w) = (x, y, z, w)
    }

    init(_ xyzw: SIMD4<Double>) {
        self.init(x: xyzw.x, y: xyzw.y, z: xyzw.z, w: xyzw.w)
    }

    var xyzw: SIMD4<Double> { SIMD4(x, y, z, w) }

    /// Of length 1 exactly, and with w >= 0.
    func normalized() throws -> Quaternion {
        let length = xyzw.length
        guard abs(length - 1) <= Self.unitTolerance else {
            throw UnglassError("the rotation \([x, y, z, w]) is no unit quaternion")
        }
        return Quaternion(xyzw / (w < 0 ? -length : length))
    }

    /// In radians, between two unit quaternions.
    func angle(to other: Quaternion) -> Double {
        2 * acos(min(abs((xyzw * other.xyzw).sum()), 1))
    }

    /// The shorter way round, at a steady rate.
    func interpolated(to other: Quaternion, by fraction: Double) -> Quaternion {
        let end = (xyzw * other.xyzw).sum() < 0 ? -other.xyzw : other.xyzw
        let half = angle(to: other) / 2
        let (first, second) =
            half < 1e-6 ? (1 - fraction, fraction) : (sin((1 - fraction) * half), sin(fraction * half))
        let blend = xyzw * first + end * second
        return Quaternion(blend / blend.length)
    }
}

extension SIMD where Scalar == Double {
    var length: Double { (self * self).sum().squareRoot() }
}
