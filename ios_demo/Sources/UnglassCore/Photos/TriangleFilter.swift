/// Resampling along one axis, as Pillow's `BILINEAR`: a triangle as wide as the reduction, or plain bilinear between
/// pixel centres when enlarging.
struct TriangleFilter {
    /// Every target pixel is a sum over this many source pixels.
    let span: Int
    let starts: [Int]
    /// `span` for each target pixel.
    let weights: [Float]

    init(from source: Int, to target: Int) {
        let scale = Double(source) / Double(target)
        let radius = max(scale, 1)
        let span = min(Int((2 * radius).rounded(.up)), source)
        var (starts, weights) = ([Int](), [Float]())
        for pixel in 0..<target {
            let centre = (Double(pixel) + 0.5) * scale - 0.5
            let start = min(max(Int((centre - radius).rounded(.down)) + 1, 0), source - span)
            let heights = (start..<start + span).lazy.map { max(1 - abs(Double($0) - centre) / radius, 0) }
            let total = heights.reduce(0, +)
            starts.append(start)
            weights += heights.map { Float($0 / total) }
        }
        (self.span, self.starts, self.weights) = (span, starts, weights)
    }

    /// The source rows that make up a target row, each with its weight.
    func forEachTap(of target: Int, _ body: (_ source: Int, _ weight: Float) -> Void) {
        for tap in 0..<span {
            body(starts[target] + tap, weights[target * span + tap])
        }
    }

    /// Resamples a line of four channels.
    @inline(__always)
    func resample(_ line: UnsafePointer<SIMD4<Float>>, store: (_ target: Int, SIMD4<Float>) -> Void) {
        starts.withUnsafeBufferPointer { starts in
            weights.withUnsafeBufferPointer { weights in
                guard let starts = starts.baseAddress, let weights = weights.baseAddress else { return }
                if span == 2 {  // enlarging, which runs for each full-size pixel
                    for x in 0..<self.starts.count {
                        let pair = line + starts[x]
                        store(x, pair[0] * weights[2 &* x] + pair[1] * weights[2 &* x &+ 1])
                    }
                    return
                }
                for x in 0..<self.starts.count {
                    let (sources, taps) = (line + starts[x], weights + x * span)
                    var sum = SIMD4<Float>.zero
                    for tap in 0..<span {
                        sum += sources[tap] * taps[tap]
                    }
                    store(x, sum)
                }
            }
        }
    }
}
