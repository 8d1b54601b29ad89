extension Photo {
    /// From 0 to 255, in the stored axes. Whole rows are summed first, because that loop vectorises.
    func stretched(to size: PixelSize, job: Job) throws -> [SIMD4<Float>] {
        let down = TriangleFilter(from: info.size.height, to: size.height)
        let across = TriangleFilter(from: info.size.width, to: size.width)
        let width = info.size.width
        var result = [SIMD4<Float>](repeating: .zero, count: size.area)
        try result.withUnsafeMutableBufferPointer { buffer in
            let result = buffer
            try job.forEachBand(ofRows: size.height) { rows in
                let line = UnsafeMutablePointer<SIMD4<Float>>.allocate(capacity: width)
                defer { line.deallocate() }
                for y in rows {
                    line.initialize(repeating: .zero, count: width)
                    line.withMemoryRebound(to: Float.self, capacity: 4 * width) { sums in
                        down.forEachTap(of: y) { add(row($0), times: $1, to: sums, count: 4 * width) }
                    }
                    across.resample(line) { result[y * size.width + $0] = $1 }
                }
            }
        }
        return result
    }
}

private func add(_ levels: UnsafePointer<UInt8>, times weight: Float, to sums: UnsafeMutablePointer<Float>, count: Int)
{
    for index in 0..<count {
        sums[index] += Float(levels[index]) * weight
    }
}
