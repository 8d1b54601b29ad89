import Foundation

/// What takes points from camera 1's axes to camera 2's: three columns of a rotation, then one of millimetres.
public struct Extrinsics: Equatable, Sendable {
    private let columns: [SIMD3<Double>]

    public init(columns: [SIMD3<Double>]) throws {
        guard columns.count == 4, columns.allSatisfy({ $0.length.isFinite }) else {
            throw UnglassError("an extrinsic matrix needs four columns of finite numbers")
        }
        self.columns = columns
        _ = try inverseRotation()
    }

    /// From `AVCaptureDevice.extrinsicMatrix(from: camera1, to: camera2)`, which pads each column to four floats.
    public init(matrixData data: Data) throws {
        let padded = try explained("this is no matrix_float4x3") { try Tensor(shape: [4, 4], littleEndian: data) }
        try self.init(columns: (0..<4).map { SIMD3(padded.values[4 * $0..<4 * $0 + 3].map(Double.init)) })
    }

    var translation: SIMD3<Double> { columns[3] }

    func inverseRotation() throws -> Matrix3 {
        let inverse = Matrix3(rows: columns[0], columns[1], columns[2])
        guard inverse.isRotation else { throw UnglassError("the extrinsic matrix does not start with a rotation") }
        return inverse
    }
}

extension Extrinsics: Codable {
    public init(from decoder: any Decoder) throws {
        try self.init(columns: [SIMD3<Double>](from: decoder))
    }

    public func encode(to encoder: any Encoder) throws {
        try columns.encode(to: encoder)
    }
}
