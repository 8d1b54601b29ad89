/// Copying to and from arrays such as `MLMultiArray`, whose rows may be padded. Strides count values, not bytes.
extension Tensor {
    public init(shape: [Int], strides: [Int], storage: UnsafeBufferPointer<Float>) throws {
        let rows = try StridedRows(shape: shape, strides: strides, capacity: storage.count)
        let values = [Float](unsafeUninitializedCapacity: rows.starts.count * rows.length) { values, filled in
            for start in rows.starts {
                for column in 0..<rows.length {
                    values[filled + column] = storage[start + column * rows.step]
                }
                filled += rows.length
            }
        }
        self.init(shape: shape, values: values)
    }

    public func copy(to storage: UnsafeMutableBufferPointer<Float>, strides: [Int]) throws {
        let rows = try StridedRows(shape: shape, strides: strides, capacity: storage.count)
        for (row, start) in rows.starts.enumerated() {
            for column in 0..<rows.length {
                storage[start + column * rows.step] = values[row * rows.length + column]
            }
        }
    }
}

/// Where each run along the last axis lies in the storage.
private struct StridedRows {
    let starts: [Int]
    let length: Int
    let step: Int

    init(shape: [Int], strides: [Int], capacity: Int) throws {
        let last = zip(shape, strides).reduce(0) { $0 + ($1.0 - 1) * $1.1 }
        guard shape.count == strides.count, shape.allSatisfy({ $0 > 0 }), strides.allSatisfy({ $0 >= 0 }),
            last < capacity
        else { throw UnglassError("the shape \(shape) with strides \(strides) does not fit \(capacity) values") }
        starts = zip(shape, strides).dropLast().reduce([0]) { starts, axis in
            starts.flatMap { start in (0..<axis.0).map { start + $0 * axis.1 } }
        }
        length = shape.last ?? 1
        step = strides.last ?? 1
    }
}
