import Foundation

/// From full-size photos and a pose to a bundle's inputs. Photos are turned only at the working size, where it is cheap.
struct Framing {
    private static let defaultFocal35mm = 26.0  // a phone's main camera
    private static let filmDiagonal = hypot(36.0, 24.0)

    let workingSize: PixelSize
    /// Whether both views are turned a quarter counter-clockwise.
    private let turns: Bool

    init(view1: PhotoInfo, workingSize: PixelSize) {
        let upright = view1.uprightSize
        self.workingSize = workingSize
        turns = (upright.width - upright.height).signum() * (workingSize.width - workingSize.height).signum() < 0
    }

    /// The working size in the axes that a photo is stored in.
    func storedSize(_ orientation: PhotoOrientation) -> PixelSize {
        workingSize.swapped(if: turns != orientation.swapsSides)
    }

    /// Pairs each index of a working-size plane with its index in a grid of `storedSize`.
    func forEachPixel(_ orientation: PhotoOrientation, _ body: (_ working: Int, _ stored: Int) -> Void) {
        let (upright, storedWidth) = (workingSize.swapped(if: turns), storedSize(orientation).width)
        for y in 0..<workingSize.height {
            for x in 0..<workingSize.width {
                let point = orientation.storedPoint(x: turns ? upright.width - 1 - y : x, y: turns ? x : y, in: upright)
                body(y * workingSize.width + x, point.y * storedWidth + point.x)
            }
        }
    }

    func shrink(_ photo: Photo, job: Job) throws -> WorkingView {
        let small = try photo.stretched(to: storedSize(photo.info.orientation), job: job)
        let area = workingSize.area
        var planes = [Float](repeating: 0, count: 3 * area)
        forEachPixel(photo.info.orientation) { working, stored in
            for channel in 0..<3 {
                planes[channel * area + working] = Float(Int32(small[stored][channel] + 0.5)) / 255
            }
        }
        let pixels = Tensor(shape: [1, 3, workingSize.height, workingSize.width], values: planes)
        return WorkingView(pixels: pixels, info: photo.info)
    }

    /// A lone photo is paired with itself at the identity pose, as in training.
    func inputs(_ first: WorkingView, _ second: WorkingView?, pose: Pose?) -> Tensors {
        func row(_ values: [Double]) -> Tensor { Tensor(shape: [1, values.count], values: values.map(Float.init)) }
        let other = second ?? first
        let given = pose ?? .identity
        return [
            "view1": first.pixels,
            "view2": other.pixels,
            "pose": row((turns ? given.turnedLeft : given).numbers),
            "pose_known": row([pose != nil || second == nil ? 1 : 0]),
            "focal": row(focal(of: first.info, else: other.info) + focal(of: other.info, else: first.info)),
        ]
    }

    /// fx / width and fy / height.
    private func focal(of photo: PhotoInfo, else other: PhotoInfo) -> [Double] {
        let millimetres = photo.focal35mm ?? other.focal35mm ?? Self.defaultFocal35mm
        let size = photo.uprightSize.swapped(if: turns)
        let pixels = millimetres / Self.filmDiagonal * hypot(Double(size.width), Double(size.height))
        return [pixels / Double(size.width), pixels / Double(size.height)]
    }
}
