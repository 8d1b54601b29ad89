/// An EXIF orientation, named as in `CGImagePropertyOrientation`. It also says how the phone was held: the rear
/// camera writes `right` when the phone is upright.
public enum PhotoOrientation: Int, CaseIterable, Codable, Sendable {
    case up = 1
    case upMirrored, down, downMirrored, leftMirrored, right, rightMirrored, left

    /// From the rear camera's `videoRotationAngle`, in degrees.
    public init(rotationAngle: Double) {
        let quarters = rotationAngle.isFinite ? Int((rotationAngle.remainder(dividingBy: 360) / 90).rounded()) : 0
        self = [.up, .right, .down, .left][(quarters + 4) % 4]
    }

    var swapsSides: Bool { rawValue >= 5 }

    /// Where a pixel of the upright photo, whose size is `size`, is stored.
    func storedPoint(x: Int, y: Int, in size: PixelSize) -> (x: Int, y: Int) {
        let (fromRight, fromBottom) = (size.width - 1 - x, size.height - 1 - y)
        switch self {
        case .up: return (x, y)
        case .upMirrored: return (fromRight, y)
        case .down: return (fromRight, fromBottom)
        case .downMirrored: return (x, fromBottom)
        case .leftMirrored: return (y, x)
        case .right: return (y, fromRight)
        case .rightMirrored: return (fromBottom, fromRight)
        case .left: return (fromBottom, x)
        }
    }
}
