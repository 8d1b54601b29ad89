import Foundation

@testable import UnglassCore

struct StoredPhoto: Decodable {
    let path: String
    let width: Int
    let height: Int
    let focal_35mm: Double?

    func load() throws -> Picture {
        let levels = try [UInt8](Data(contentsOf: Fixtures.url("vectors/\(path)")))
        let rows = (0..<height).map { y in (y * width..<(y + 1) * width).map { SIMD3(levels[3 * $0..<3 * $0 + 3]) } }
        return Picture(rows: rows, focal35mm: focal_35mm)
    }
}

/// Pixels that the tests turn and mirror by themselves, to hold the library's own index arithmetic to.
struct Picture {
    var rows: [[SIMD3<UInt8>]]
    var focal35mm: Double?

    /// As a file with this tag holds the upright picture.
    func stored(as orientation: PhotoOrientation) -> Picture {
        let (quartersLeft, mirrored) = [
            (0, false), (0, true), (2, false), (2, true), (1, true), (1, false), (3, true), (3, false),
        ][
            orientation.rawValue - 1]
        var rows = mirrored ? self.rows.map { Array($0.reversed()) } : self.rows
        for _ in 0..<quartersLeft {
            rows = rows[0].indices.reversed().map { x in rows.map { $0[x] } }
        }
        return Picture(rows: rows, focal35mm: focal35mm)
    }

    func source(_ orientation: PhotoOrientation = .up) -> PhotoSource {
        let rows = stored(as: orientation).rows
        let size = PixelSize(width: rows[0].count, height: rows.count)
        return PhotoSource(info: PhotoInfo(size: size, orientation: orientation, focal35mm: focal35mm)) { photo in
            for (y, row) in rows.enumerated() {
                row.withUnsafeBytes { _ = memcpy(photo.row(y), $0.baseAddress!, $0.count) }  // SIMD3 is padded to four
            }
        }
    }

    var levels: [Float] { rows.flatMap { $0.withUnsafeBytes(colorLevels) } }
}

extension Picture {
    /// Of planes from 0 to 1, clamped.
    init(_ view: Tensor) {
        let (height, width) = (view.shape[2], view.shape[3])
        let levels = view.values.map { UInt8((min(max($0, 0), 1) * 255).rounded()) }
        let area = width * height
        self.init(
            rows: (0..<height).map { y in
                (y * width..<(y + 1) * width).map { SIMD3(levels[$0], levels[area + $0], levels[2 * area + $0]) }
            })
    }
}

extension Photo {
    var levels: [Float] { withExtendedLifetime(self) { colorLevels(.init(start: bytes, count: byteCount)) } }
}

/// Without each pixel's unused byte.
private func colorLevels(_ pixels: UnsafeRawBufferPointer) -> [Float] {
    var (levels, index) = ([Float](), 0)
    while index < pixels.count {  // ranges are slow in unoptimised tests
        if index % 4 < 3 { levels.append(Float(pixels[index])) }
        index += 1
    }
    return levels
}
