import Foundation

/// Compiled graphs, kept by their packages' digests. A model that stays at one path also keeps the work that the
/// system does to fit it to the Neural Engine.
package struct CompiledModelCache: Sendable {
    private let folder: URL

    package init(folder: URL) {
        self.folder = folder
    }

    /// `compile` gives a temporary folder, which is moved into the cache.
    package func model<Model>(
        for graph: GraphPackage, compile: (URL) throws -> URL, open: (URL) throws -> Model
    ) throws -> Model {
        let files = FileManager.default
        let cached = folder.appendingPathComponent("\(graph.digest).mlmodelc")
        if files.fileExists(atPath: cached.path) {
            if let model = try? open(cached) { return model }
            try files.removeItem(at: cached)  // the system may have purged a part of it
        }
        let compiled = try compile(graph.url)
        defer { try? files.removeItem(at: compiled) }
        try files.createDirectory(at: folder, withIntermediateDirectories: true)
        do {
            try files.moveItem(at: compiled, to: cached)
        } catch  where files.fileExists(atPath: cached.path) {
            // Another engine compiled the same package meanwhile.
        }
        return try open(cached)
    }
}
