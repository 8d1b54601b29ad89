/// The little of a 3x3 matrix that poses need. Apple's `simd` module is not on Linux.
struct Matrix3 {
    typealias Vector = SIMD3<Double>
    private let rows: [Vector]

    init(rows first: Vector, _ second: Vector, _ third: Vector) {
        rows = [first, second, third]
    }

    /// Of a unit quaternion.
    init(_ rotation: Quaternion) {
        let axis = Vector(rotation.x, rotation.y, rotation.z)
        func turnedBack(_ vector: Vector) -> Vector {
            let twice = 2 * cross(vector, axis)
            return vector + rotation.w * twice + cross(twice, axis)
        }
        self.init(rows: turnedBack([1, 0, 0]), turnedBack([0, 1, 0]), turnedBack([0, 0, 1]))
    }

    var transposed: Matrix3 {
        Matrix3(rows: self * [1, 0, 0], self * [0, 1, 0], self * [0, 0, 1])
    }

    var determinant: Double { (cross(rows[0], rows[1]) * rows[2]).sum() }

    var isRotation: Bool {
        (0..<3).allSatisfy {
            (cross(rows[$0], rows[($0 + 1) % 3]) - rows[($0 + 2) % 3]).length < 2 * Quaternion.unitTolerance
        }
            && rows.allSatisfy { abs($0.length - 1) < Quaternion.unitTolerance }
    }

    /// Each candidate is the quaternion times one of its own components; the longest loses the least precision.
    var quaternion: Quaternion {
        let (a, b, c) = (rows[0], rows[1], rows[2])
        let (xy, xz, yz) = (a.y + b.x, a.z + c.x, b.z + c.y)
        let (wx, wy, wz) = (c.y - b.z, a.z - c.x, b.x - a.y)
        let trace = a.x + b.y + c.z
        let squares = 2 * Vector(a.x, b.y, c.z) + (1 - trace)
        let candidates = [
            SIMD4(squares.x, xy, xz, wx), SIMD4(xy, squares.y, yz, wy), SIMD4(xz, yz, squares.z, wz),
            SIMD4(wx, wy, wz, 1 + trace),
        ]
        let best = candidates.reduce(SIMD4<Double>.zero) { $1.length > $0.length ? $1 : $0 }
        return Quaternion(best / best.length)
    }

    static func * (matrix: Matrix3, vector: Vector) -> Vector {
        Vector(matrix.rows.map { ($0 * vector).sum() })
    }

    static func * (left: Matrix3, right: Matrix3) -> Matrix3 {
        let columns = right.transposed
        return Matrix3(rows: columns * left.rows[0], columns * left.rows[1], columns * left.rows[2])
    }
}

private func cross(_ a: Matrix3.Vector, _ b: Matrix3.Vector) -> Matrix3.Vector {
    let x: Double = a.y * b.z - a.z * b.y
    let y: Double = a.z * b.x - a.x * b.z
    let z: Double = a.x * b.y - a.y * b.x
    return Matrix3.Vector(x, y, z)
}
