import Foundation

public typealias Tensors = [String: Tensor]

/// Float32 values of any rank, row-major.
public struct Tensor: Equatable, Sendable {
    public let shape: [Int]
    public let values: [Float]

    public init(shape: [Int], values: [Float]) {
        precondition(values.count == shape.reduce(1, *), "\(values.count) values do not fill the shape \(shape)")
        self.shape = shape
        self.values = values
    }

    /// Every platform that Swift apps run on is little-endian too.
    init(shape: [Int], littleEndian bytes: Data) throws {
        let count = shape.reduce(1, *)
        guard bytes.count == count * MemoryLayout<Float>.size else {
            throw UnglassError("\(bytes.count) bytes are no float32 tensor of shape \(shape)")
        }
        let values = [Float](unsafeUninitializedCapacity: count) { buffer, filled in
            bytes.copyBytes(to: UnsafeMutableRawBufferPointer(buffer), count: bytes.count)
            filled = count
        }
        self.init(shape: shape, values: values)
    }

    var isFinite: Bool { values.allSatisfy(\.isFinite) }
}
