import Accelerate
import CoreGraphics
import CoreImage
import CoreVideo
import UnglassCore

extension PhotoSource {
    /// `orientation` says how the image is stored: `.right` for an upright phone's rear camera.
    public static func image(_ image: CGImage, orientation: PhotoOrientation = .up, focal35mm: Double? = nil)
        -> PhotoSource
    {
        let info = PhotoInfo(
            size: PixelSize(width: image.width, height: image.height), orientation: orientation, focal35mm: focal35mm,
            colorProfile: PhotoInfo.profile(of: image.colorSpace))
        return PhotoSource(info: info) { try $0.draw(image) }
    }

    /// In any format that Core Image reads, such as BGRA or the camera's YCbCr. The buffer is not changed.
    public static func pixelBuffer(
        _ buffer: CVPixelBuffer, orientation: PhotoOrientation = .up, focal35mm: Double? = nil
    ) -> PhotoSource {
        let image = CIImage(cvPixelBuffer: buffer)
        let size = PixelSize(width: CVPixelBufferGetWidth(buffer), height: CVPixelBufferGetHeight(buffer))
        let info = PhotoInfo(
            size: size, orientation: orientation, focal35mm: focal35mm,
            colorProfile: PhotoInfo.profile(of: image.colorSpace))
        return PhotoSource(info: info) { $0.render(image) }
    }
}

private let imageContext = CIContext(options: [.cacheIntermediates: false])

extension Photo {
    func draw(_ image: CGImage) throws {
        var buffer = vImage_Buffer(
            data: bytes, height: vImagePixelCount(info.size.height), width: vImagePixelCount(info.size.width),
            rowBytes: bytesPerRow)
        let space = info.colorSpace
        defer { withExtendedLifetime(space) {} }  // the format does not retain it
        guard PixelSize(width: image.width, height: image.height) == info.size,
            var format = vImage_CGImageFormat(
                bitsPerComponent: 8, bitsPerPixel: 32, colorSpace: space, bitmapInfo: PhotoInfo.bitmapInfo),
            vImageBuffer_InitWithCGImage(&buffer, &format, nil, image, vImage_Flags(kvImageNoAllocate))
                == kvImageNoError
        else { throw UnglassError("the photo cannot be decoded") }
    }

    /// In strips, so that Core Image needs no full-size buffer of its own. Its y axis points up.
    fileprivate func render(_ image: CIImage) {
        let (size, space, stripHeight) = (info.size, info.colorSpace, 256)
        for top in stride(from: 0, to: size.height, by: stripHeight) {
            let rows = min(stripHeight, size.height - top)
            let strip = CGRect(x: 0, y: size.height - top - rows, width: size.width, height: rows)
            autoreleasepool {
                imageContext.render(
                    image, toBitmap: bytes + top * bytesPerRow, rowBytes: bytesPerRow, bounds: strip, format: .RGBA8,
                    colorSpace: space)
            }
        }
    }
}
