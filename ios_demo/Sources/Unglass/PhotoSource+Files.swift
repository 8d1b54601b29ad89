import CoreGraphics
import Foundation
import ImageIO
import UnglassCore

extension PhotoSource {
    /// Reads only the header now.
    public static func file(_ url: URL) throws -> PhotoSource {
        try explained("cannot read \(url.lastPathComponent)") {
            try data(Data(contentsOf: url, options: .mappedIfSafe))
        }
    }

    /// A photo file's content, as from `AVCapturePhoto.fileDataRepresentation()`.
    public static func data(_ content: Data) throws -> PhotoSource {
        let (image, properties) = try lazyImage(in: content)
        let exif = properties[kCGImagePropertyExifDictionary as String] as? [String: Any]
        let tag = properties[kCGImagePropertyOrientation as String] as? Int
        // The maker's notes are left out: they describe a gain map, which still holds the reflection.
        let kept = [kCGImagePropertyExifDictionary, kCGImagePropertyTIFFDictionary, kCGImagePropertyGPSDictionary]
            .map { $0 as String }
        let info = PhotoInfo(
            size: PixelSize(width: image.width, height: image.height),
            orientation: tag.flatMap { PhotoOrientation(rawValue: $0) } ?? .up,
            focal35mm: (exif?[kCGImagePropertyExifFocalLenIn35mmFilm as String] as? NSNumber)?.doubleValue,
            colorProfile: PhotoInfo.profile(of: image.colorSpace),
            metadata: properties.filter { kept.contains($0.key) })
        // Opened again, so that whatever the decoder holds is released at once.
        return PhotoSource(info: info) { photo in try autoreleasepool { try photo.draw(lazyImage(in: content).image) } }
    }
}

private func lazyImage(in content: Data) throws -> (image: CGImage, properties: [String: Any]) {
    let options = [kCGImageSourceShouldCache: false] as CFDictionary
    guard let source = CGImageSourceCreateWithData(content as CFData, options), CGImageSourceGetCount(source) > 0,
        let image = CGImageSourceCreateImageAtIndex(source, CGImageSourceGetPrimaryImageIndex(source), options)
    else { throw UnglassError("this is no photo in a format that the system reads") }
    let properties = CGImageSourceCopyPropertiesAtIndex(source, CGImageSourceGetPrimaryImageIndex(source), options)
    return (image, properties as? [String: Any] ?? [:])
}
