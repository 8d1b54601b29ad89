/// A working-size correction, applied to the full-size photo in place.
struct Retouch {
    let view: Tensor
    let correction: Tensor
    let detail: Tensor
    let strength: Float

    /// Adds the enlarged correction, and `detail` times what the photo has that its working-size `view` lacks.
    func apply(to photo: Photo, framing: Framing, job: Job) throws {
        let (size, small) = (photo.info.size, framing.storedSize(photo.info.orientation))
        let grid = offsetsAndSlopes(framing, photo.info.orientation)
        let down = TriangleFilter(from: small.height, to: size.height)
        let across = TriangleFilter(from: small.width, to: size.width)
        try job.forEachBand(ofRows: size.height) { rows in
            let line = UnsafeMutablePointer<SIMD4<Float>>.allocate(capacity: small.width)
            let wide = UnsafeMutablePointer<SIMD4<Float>>.allocate(capacity: size.width)
            defer { line.deallocate() }
            defer { wide.deallocate() }
            for y in rows {
                line.initialize(repeating: .zero, count: small.width)
                down.forEachTap(of: y) { source, weight in
                    for x in 0..<small.width {
                        line[x] += grid[source * small.width + x] * weight
                    }
                }
                let levels = photo.row(y)
                across.resample(line) { x, terms in
                    let pixel = levels + 4 &* x
                    let before = SIMD4(Float(pixel[0]), Float(pixel[1]), Float(pixel[2]), Float(pixel[3]))
                    wide[x] = before * terms.w + terms
                }
                wide.withMemoryRebound(to: Float.self, capacity: 4 * size.width) {
                    round($0, into: levels, count: 4 * size.width)
                }
            }
        }
    }

    /// In the photo's stored axes: what to add to red, green and blue, then what to multiply them by first.
    private func offsetsAndSlopes(_ framing: Framing, _ orientation: PhotoOrientation) -> [SIMD4<Float>] {
        let area = framing.workingSize.area
        var grid = [SIMD4<Float>](repeating: .zero, count: area)
        framing.forEachPixel(orientation) { working, stored in
            let scaledDetail = detail.values[working] * strength
            var terms = SIMD4(repeating: 1 + scaledDetail)
            for channel in 0..<3 {
                let index = channel * area + working
                terms[channel] = (correction.values[index] * strength - scaledDetail * view.values[index]) * 255
            }
            grid[stored] = terms
        }
        return grid
    }
}

/// Adding 2^23 leaves the rounded value in the low bits. Unlike `UInt8(_:)`, that cannot trap, so it vectorises.
private func round(_ values: UnsafePointer<Float>, into levels: UnsafeMutablePointer<UInt8>, count: Int) {
    for index in 0..<count {
        let positive = values[index] > 0 ? values[index] : 0
        levels[index] = UInt8(truncatingIfNeeded: ((positive < 255 ? positive : 255) + 0x1p23).bitPattern)
    }
}
