import CoreGraphics
import Foundation
import ImageIO
import UnglassCore
import UniformTypeIdentifiers

extension Photo {
    /// Shares the photo's pixels, so it is stored as `info.orientation` says.
    public func cgImage() throws -> CGImage {
        let owner = Unmanaged.passRetained(self)
        let release: CGDataProviderReleaseDataCallback = { owner, _, _ in
            if let owner { Unmanaged<Photo>.fromOpaque(owner).release() }
        }
        guard
            let provider = CGDataProvider(
                dataInfo: owner.toOpaque(), data: bytes, size: byteCount, releaseData: release)
        else {
            owner.release()
            throw UnglassError("Core Graphics cannot read a photo of \(info.size)")
        }
        guard
            let image = CGImage(
                width: info.size.width, height: info.size.height, bitsPerComponent: 8, bitsPerPixel: 32,
                bytesPerRow: bytesPerRow, space: info.colorSpace, bitmapInfo: PhotoInfo.bitmapInfo, provider: provider,
                decode: nil, shouldInterpolate: true, intent: .defaultIntent)
        else { throw UnglassError("Core Graphics cannot use this photo's colour profile") }
        return image
    }

    /// In the format that the name ends in, with view 1's EXIF and colour profile. Encodes off the main thread.
    public func write(to url: URL, quality: Double = 0.95) async throws {
        try await Task.detached(priority: .userInitiated) { [self] in
            try explained("cannot write \(url.lastPathComponent)") {
                try encoded(fileExtension: url.pathExtension, quality: quality).write(to: url, options: .atomic)
            }
        }.value
    }

    private func encoded(fileExtension: String, quality: Double) throws -> NSData {
        let content = NSMutableData()
        guard let type = UTType(filenameExtension: fileExtension),
            let destination = CGImageDestinationCreateWithData(
                content as CFMutableData, type.identifier as CFString, 1, nil)
        else { throw UnglassError("the name must end in a photo format, such as .jpg, .heic or .png") }
        var properties = info.metadata
        properties[kCGImagePropertyOrientation as String] = info.orientation.rawValue
        properties[kCGImageDestinationLossyCompressionQuality as String] = quality
        CGImageDestinationAddImage(destination, try cgImage(), properties as CFDictionary)
        guard CGImageDestinationFinalize(destination) else { throw UnglassError("the system could not encode it") }
        return content
    }
}
