import Foundation

/// Files to save or share. They last until the next launch, because a transfer may outlive its screen.
enum ScratchFolder {
    private static let root = URL.temporaryDirectory.appending(path: "Shared")

    /// A path of that name at which nothing exists yet.
    static func newURL(named name: String) throws -> URL {
        let folder = root.appending(path: UUID().uuidString)
        try FileManager.default.createDirectory(at: folder, withIntermediateDirectories: true)
        return folder.appending(path: name)
    }

    static func removeAll() {
        try? FileManager.default.removeItem(at: root)
    }
}
