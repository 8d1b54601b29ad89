public struct PixelSize: Equatable, Sendable, CustomStringConvertible {
    public let width: Int
    public let height: Int

    public init(width: Int, height: Int) {
        self.width = width
        self.height = height
    }

    public var description: String { "\(width)x\(height)" }
    var area: Int { width * height }

    func swapped(if condition: Bool) -> PixelSize {
        condition ? PixelSize(width: height, height: width) : self
    }
}

/// In JSON, [width, height].
extension PixelSize: Decodable {
    public init(from decoder: any Decoder) throws {
        var sides = try decoder.unkeyedContainer()
        try self.init(width: sides.decode(Int.self), height: sides.decode(Int.self))
    }
}
