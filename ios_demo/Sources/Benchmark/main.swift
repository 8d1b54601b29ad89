// The core's own time and memory for two photos of a size: `swift run -c release Benchmark BUNDLE 8064 6048`.
// Decoding and the graphs are Apple's part, so noise stands in for the first and constants for the second.
import Foundation
import UnglassCore

struct ConstantEngine: Engine {
    let name = "constants"
    let manifest: Manifest

    func load(_ graph: GraphPackage) -> LoadedGraph {
        let shapes = manifest.graphs[graph.name]?.outputs ?? [:]
        return { _ in shapes.mapValues { Tensor(shape: $0, values: Array(repeating: 1, count: $0.reduce(1, *))) } }
    }
}

func peakMegabytes() throws -> Double {
    #if os(Linux)
        // Here, getrusage also counts the process that started this one.
        let status = try String(contentsOfFile: "/proc/self/status", encoding: .utf8).split(
            whereSeparator: \.isWhitespace)
        guard let kibibytes = status.firstIndex(of: "VmHWM:").flatMap({ Double(status[$0 + 1]) }) else {
            throw UnglassError("the system does not report peak memory")
        }
        return kibibytes * 1024 / 1e6
    #else
        var usage = rusage()
        getrusage(RUSAGE_SELF, &usage)
        return Double(usage.ru_maxrss) / 1e6
    #endif
}

func measure(bundle folder: URL, size: PixelSize) async throws {
    let bundle = try ModelBundle(folder: folder)
    let remover = Remover(bundle: bundle, engine: ConstantEngine(manifest: bundle.manifest))
    let clock = ContinuousClock()
    var drawing = Duration.zero
    let noise = (0..<size.width * 12).map { _ in UInt8.random(in: 0...255) }
    var shift = 0  // so that the two views differ
    let source = PhotoSource(info: PhotoInfo(size: size, orientation: .right)) { photo in
        shift = 4 * size.width - shift
        drawing += clock.measure {
            for y in 0..<size.height {
                noise.withUnsafeBytes {
                    _ = memcpy(
                        photo.bytes + y * photo.bytesPerRow, $0.baseAddress! + shift + y % size.width, photo.bytesPerRow
                    )
                }
            }
        }
    }
    var times: [Double] = []
    for _ in 0..<5 {
        drawing = .zero
        let whole = try await clock.measure {
            if let reason = try await remover.remove(source, source, strength: 0.1).unchangedBecause {
                throw UnglassError("nothing was corrected: \(reason.rawValue)")
            }
        }
        times.append((whole - drawing) / .seconds(1))
    }
    let figures = [
        "median_seconds": times.sorted()[times.count / 2], "peak_mb": try peakMegabytes(),
        "one_copy_mb": Double(size.width * size.height * 4) / 1e6,
    ]
    print(String(decoding: try JSONSerialization.data(withJSONObject: figures, options: .sortedKeys), as: UTF8.self))
}

do {
    let arguments = CommandLine.arguments
    guard arguments.count == 4, let width = Int(arguments[2]), let height = Int(arguments[3]) else {
        throw UnglassError("give a bundle, a width and a height")
    }
    try await measure(bundle: URL(fileURLWithPath: arguments[1]), size: PixelSize(width: width, height: height))
} catch {
    FileHandle.standardError.write(Data("error: \(error.localizedDescription)\n".utf8))
    exit(2)
}
