import Foundation

/// Two photos as their files' content, and what is known of how they were taken.
public struct CapturedPair: Sendable {
    public let view1: Data
    public let view2: Data
    /// Nil for photos from a library.
    public let record: CaptureRecord?

    public init(view1: Data, view2: Data, record: CaptureRecord? = nil) {
        self.view1 = view1
        self.view2 = view2
        self.record = record
    }

    /// Makes a new folder that `unglass run FOLDER` reads: view1, view2 and capture.json.
    public func write(to folder: URL) throws {
        var files = try ["view1.\(fileExtension(of: view1))": view1, "view2.\(fileExtension(of: view2))": view2]
        files["capture.json"] = try record?.json()
        try explained("cannot write the capture to \(folder.path)") {
            // This fails if the folder exists, where another pair's files could mix with these.
            try FileManager.default.createDirectory(at: folder, withIntermediateDirectories: false)
            do {
                for (name, content) in files {
                    try content.write(to: folder.appendingPathComponent(name))
                }
            } catch {
                try? FileManager.default.removeItem(at: folder)
                throw error
            }
        }
    }
}

private func fileExtension(of photo: Data) throws -> String {
    let signatures: [(name: String, offset: Int, bytes: [UInt8])] = [
        ("jpg", 0, [0xFF, 0xD8, 0xFF]), ("png", 1, Array("PNG".utf8)), ("heic", 4, Array("ftyphei".utf8)),
        ("heic", 4, Array("ftypmif1".utf8)), ("webp", 8, Array("WEBP".utf8)),
    ]
    guard let format = signatures.first(where: { photo.dropFirst($0.offset).starts(with: $0.bytes) }) else {
        throw UnglassError("only JPEG, HEIC, PNG and WebP photos can be shared as a capture")
    }
    return format.name
}
