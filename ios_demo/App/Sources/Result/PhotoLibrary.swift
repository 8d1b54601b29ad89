import Photos
import Unglass

func addToPhotoLibrary(_ file: URL) async throws {
    guard await PHPhotoLibrary.requestAuthorization(for: .addOnly) == .authorized else {
        throw UnglassError("Allow adding photos in Settings, or share the photo instead.")
    }
    try await PHPhotoLibrary.shared().performChanges {
        PHAssetCreationRequest.forAsset().addResource(with: .photo, fileURL: file, options: nil)
    }
}
