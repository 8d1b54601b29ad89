import CoreGraphics
import Foundation
import ImageIO
import Observation
import Unglass

/// One pair on its way to a cleaned photo.
@MainActor @Observable
final class Cleaning: Hashable {
    /// The full-size result stays on disk. Only previews are in memory.
    struct Outcome {
        let file: URL
        let before: CGImage
        let after: CGImage
        let summary: String
    }

    private let pair: CapturedPair
    private(set) var step: WorkStep?
    private(set) var outcome: Result<Outcome, Error>?
    /// The folder that `unglass run` reads.
    private(set) var capture: Result<URL, Error>?

    init(pair: CapturedPair) {
        self.pair = pair
    }

    nonisolated static func == (one: Cleaning, other: Cleaning) -> Bool { one === other }
    nonisolated func hash(into hasher: inout Hasher) { hasher.combine(ObjectIdentifier(self)) }

    func run() async {
        guard outcome == nil else { return }
        if capture == nil { capture = await Task.detached { [pair] in try writeCapture(pair) }.result }
        do {
            let result = try await EmbeddedModel.remover.get().remove(
                .data(pair.view1), .data(pair.view2), pose: pair.record?.pose()
            ) { step in
                Task { @MainActor in self.step = step }
            }
            let file = try ScratchFolder.newURL(named: "clean.jpg")
            try await result.photo.write(to: file)
            let before = try await preview(of: pair.view1)
            let after = try await preview(of: Data(contentsOf: file, options: .mappedIfSafe))
            let facts: [String?] = [
                result.confidence.map { "Confidence \(Int(($0 * 100).rounded()))%." },
                result.unchangedBecause.map { "Left unchanged, because \($0.rawValue)." },
            ]
            outcome = .success(
                Outcome(
                    file: file, before: before, after: after, summary: facts.compactMap { $0 }.joined(separator: " ")))
        } catch {
            if !Task.isCancelled { outcome = .failure(error) }  // otherwise it runs again in the foreground
        }
    }
}

private func writeCapture(_ pair: CapturedPair) throws -> URL {
    let folder = try ScratchFolder.newURL(named: "capture-\(Int(Date.now.timeIntervalSince1970))")
    try pair.write(to: folder)
    return folder
}

/// Upright, and large enough for a screen.
private func preview(of content: Data) async throws -> CGImage {
    let options: [CFString: Any] = [
        kCGImageSourceCreateThumbnailFromImageAlways: true, kCGImageSourceCreateThumbnailWithTransform: true,
        kCGImageSourceShouldCacheImmediately: true, kCGImageSourceThumbnailMaxPixelSize: 2048,
    ]
    guard let source = CGImageSourceCreateWithData(content as CFData, nil),
        let image = CGImageSourceCreateThumbnailAtIndex(
            source, CGImageSourceGetPrimaryImageIndex(source), options as CFDictionary)
    else { throw UnglassError("The photo cannot be shown.") }
    return image
}
