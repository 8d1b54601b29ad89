import Combine
import SwiftUI
import UIKit
import Unglass

@main
struct UnglassDemoApp: App {
    private let memoryWarnings = NotificationCenter.default.publisher(
        for: UIApplication.didReceiveMemoryWarningNotification)

    init() {
        ScratchFolder.removeAll()
    }

    var body: some Scene {
        WindowGroup {
            NavigationStack { CaptureScreen() }
                // Compiles the model while the user aims. A failure shows when a photo is cleaned.
                .foregroundTask(id: 0) { try? await EmbeddedModel.remover.get().prepare() }
                .onReceive(memoryWarnings) { _ in
                    Task { try? await EmbeddedModel.remover.get().unload() }
                }
        }
    }
}
