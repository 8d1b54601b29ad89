import SwiftUI
import Unglass

/// Leaving the screen cancels its task.
struct StepProgress: View {
    let step: WorkStep?
    @Environment(\.dismiss) var dismiss

    var body: some View {
        VStack(spacing: 24) {
            ProgressView(step?.name ?? "preparing the model", value: step?.fraction ?? 0)
            Button("Cancel", role: .cancel) { dismiss() }
        }
        .padding()
    }
}
