import CoreGraphics
import Foundation
import UnglassCore

extension PhotoInfo {
    static let bitmapInfo = CGBitmapInfo(rawValue: CGImageAlphaInfo.noneSkipLast.rawValue)

    /// Nil for grey, CMYK and HDR spaces, which 8-bit RGB cannot hold. Such photos are converted to sRGB.
    static func profile(of space: CGColorSpace?) -> Data? {
        guard let space, space.model == .rgb, !CGColorSpaceUsesExtendedRange(space), !CGColorSpaceUsesITUR_2100TF(space)
        else { return nil }
        return space.copyICCData() as Data?
    }

    var colorSpace: CGColorSpace {
        if let colorProfile, let space = CGColorSpace(iccData: colorProfile as CFData) { return space }
        return CGColorSpace(name: CGColorSpace.sRGB) ?? CGColorSpaceCreateDeviceRGB()
    }
}
