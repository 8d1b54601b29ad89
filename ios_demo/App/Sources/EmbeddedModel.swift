import Foundation
import Unglass

/// The bundle that `unglass embed` put into the app.
enum EmbeddedModel {
    static let folder = Bundle.main.bundleURL.appending(path: "UnglassBundle")

    static let remover = Result<Remover, Error> {
        let isSmall = try ModelBundle(folder: folder).manifest.provenance["preset"] == "mobile"
        return try Remover(bundle: folder, oneStageInMemory: !isSmall)
    }
}
