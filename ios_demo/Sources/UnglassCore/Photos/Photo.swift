import Foundation

/// What is known of a photo before it is decoded.
public struct PhotoInfo: @unchecked Sendable {
    /// As stored, before the orientation is applied.
    public let size: PixelSize
    public let orientation: PhotoOrientation
    public let focal35mm: Double?
    /// ICC. The pixels are never converted, so the result keeps it.
    public let colorProfile: Data?
    /// Property-list values, such as EXIF, to write with the result.
    public let metadata: [String: Any]

    public init(
        size: PixelSize, orientation: PhotoOrientation = .up, focal35mm: Double? = nil, colorProfile: Data? = nil,
        metadata: [String: Any] = [:]
    ) {
        self.size = size
        self.orientation = orientation
        self.focal35mm = focal35mm.flatMap { $0.isFinite && $0 > 0 ? $0 : nil }  // EXIF has 0 for unknown
        self.colorProfile = colorProfile
        self.metadata = metadata
    }

    public var uprightSize: PixelSize { size.swapped(if: orientation.swapsSides) }
}

/// A photo that is decoded only when its turn comes, straight into the buffer that is then corrected in place.
public struct PhotoSource: @unchecked Sendable {
    public let info: PhotoInfo
    private let draw: (Photo) throws -> Void

    /// `draw` fills the photo's bytes, on a background thread.
    public init(info: PhotoInfo, draw: @escaping (Photo) throws -> Void) {
        self.info = info
        self.draw = draw
    }

    public func decode() throws -> Photo {
        let photo = try Photo(info: info)
        try draw(photo)
        return photo
    }
}

/// Full-size pixels: red, green, blue and an unused byte each, row by row with no padding.
public final class Photo: @unchecked Sendable {
    public let info: PhotoInfo
    /// Valid while the photo is.
    public let bytes: UnsafeMutableRawPointer
    public var bytesPerRow: Int { info.size.width * 4 }
    public var byteCount: Int { bytesPerRow * info.size.height }

    fileprivate init(info: PhotoInfo) throws {
        let sides = 1...Int(UInt16.max)
        guard sides.contains(info.size.width), sides.contains(info.size.height) else {
            throw UnglassError("a photo's sides must be from 1 to \(sides.upperBound) pixels, not \(info.size)")
        }
        guard let bytes = calloc(info.size.area, 4) else {
            throw UnglassError("there is not enough memory for a photo of \(info.size)")
        }
        self.info = info
        self.bytes = bytes
    }

    deinit {
        free(bytes)
    }

    func row(_ y: Int) -> UnsafeMutablePointer<UInt8> {
        (bytes + y * bytesPerRow).assumingMemoryBound(to: UInt8.self)
    }
}
