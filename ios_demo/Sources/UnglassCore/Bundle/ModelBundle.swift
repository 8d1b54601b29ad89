import Foundation

/// A graph's .mlpackage, whose files have matched their hashes.
public struct GraphPackage: Sendable {
    public let name: String
    public let url: URL
    public let precision: String
    /// Changes whenever one of the package's files does.
    public let digest: String
}

/// A bundle's folder. Opening it reads only the manifest; each file is checked against its hash before its first use.
public final class ModelBundle: Sendable {
    public let folder: URL
    public let manifest: Manifest
    private let soundFiles = Locked(Set<String>())

    public init(folder: URL) throws {
        let file = folder.appendingPathComponent("manifest.json")
        guard FileManager.default.fileExists(atPath: file.path) else {
            throw UnglassError("\(folder.path) is not a bundle: it has no manifest.json")
        }
        self.folder = folder
        manifest = try Manifest.read(file)
        for stage in manifest.stages {
            _ = try graphFile(stage.graph)
        }
    }

    func package(of graph: String) throws -> GraphPackage {
        let file = try graphFile(graph)
        let contents = manifest.files.filter { $0.key.hasPrefix(file.path + "/") }.sorted { $0.key < $1.key }
        guard !contents.isEmpty else { throw UnglassError("\(damaged): \(file.path) has no SHA-256") }
        for (path, _) in contents where !soundFiles.with({ $0.contains(path) }) {
            _ = try checkedContent(of: path)
        }
        let listing = contents.map { "\($0.value) \($0.key)\n" }.joined()
        return GraphPackage(
            name: graph, url: folder.appendingPathComponent(file.path), precision: file.precision,
            digest: sha256(Data(listing.utf8)))
    }

    /// A constant, or a golden tensor.
    func tensor(named name: String) throws -> Tensor {
        guard let stored = manifest.constants[name] ?? manifest.golden[name] else {
            throw UnglassError("\(folder.path) stores no tensor named \(name)")
        }
        let content = try checkedContent(of: stored.path)
        return try explained("\(damaged): \(stored.path)") { try Tensor(shape: stored.shape, littleEndian: content) }
    }

    /// `unglass embed --no-golden` leaves their files out, but not their entries.
    var hasGoldenTensors: Bool {
        manifest.golden.values.contains {
            FileManager.default.fileExists(atPath: folder.appendingPathComponent($0.path).path)
        }
    }

    private var damaged: String { "the bundle \(folder.path) is damaged" }

    private func graphFile(_ graph: String) throws -> Manifest.GraphFile {
        guard let file = manifest.graphs[graph]?.targets.coreml else {
            throw UnglassError("\(folder.path) has no Core ML package for \(graph); export it with --target coreml")
        }
        return file
    }

    /// Model caches and build tools make every file a link, the manifest too.
    private func holds(_ file: URL) -> Bool {
        func resolved(_ url: URL) -> [String] { url.resolvingSymlinksInPath().pathComponents }
        let homes = [resolved(folder), Array(resolved(folder.appendingPathComponent("manifest.json")).dropLast())]
        return homes.contains { resolved(file).starts(with: $0) }
    }

    /// Mapped, so that hashing large weights does not count against an app's memory.
    private func checkedContent(of path: String) throws -> Data {
        let file = folder.appendingPathComponent(path)
        let content = try explained("\(damaged): cannot read \(path)") {
            try Data(contentsOf: file, options: .alwaysMapped)
        }
        guard holds(file) else {
            throw UnglassError("the bundle \(folder.path) is refused: \(path) is a link that leads out of it")
        }
        guard soundFiles.with({ $0.contains(path) }) || sha256(content) == manifest.files[path] else {
            throw UnglassError("\(damaged): \(path) does not match its SHA-256")
        }
        soundFiles.with { _ = $0.insert(path) }
        return content
    }
}
