/// A photo as the model sees it.
struct WorkingView {
    private static let samePhotoRMS: Float = 0.75 / 255  // more than decoding or saving again changes
    private static let luma: [Float] = [0.299, 0.587, 0.114]
    private static let block = 4

    /// 1, 3, H, W, from 0 to 1.
    let pixels: Tensor
    let info: PhotoInfo

    func isSamePhoto(as other: WorkingView) -> Bool {
        let (height, width, block) = (pixels.shape[2], pixels.shape[3], Self.block)
        var (squares, blocks): (Float, Float) = (0, 0)
        for top in stride(from: 0, to: height, by: block) {
            for left in stride(from: 0, to: width, by: block) {
                let (rows, columns) = (top..<min(top + block, height), left..<min(left + block, width))
                var difference: Float = 0
                for (channel, weight) in Self.luma.enumerated() {
                    for y in rows {
                        for x in columns {
                            let index = (channel * height + y) * width + x
                            difference += weight * (pixels.values[index] - other.pixels.values[index])
                        }
                    }
                }
                difference /= Float(rows.count * columns.count)
                squares += difference * difference
                blocks += 1
            }
        }
        return (squares / blocks).squareRoot() < Self.samePhotoRMS
    }
}
