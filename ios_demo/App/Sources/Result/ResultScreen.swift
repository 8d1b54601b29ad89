import SwiftUI

struct ResultScreen: View {
    private let cleaning: Cleaning
    @State private var message: String?

    init(cleaning: Cleaning) {
        self.cleaning = cleaning
    }

    var body: some View {
        VStack {
            switch cleaning.outcome {
            case .none:
                StepProgress(step: cleaning.step)
            case .some(.failure(let error)):
                ContentUnavailableView(
                    "Not cleaned", systemImage: "xmark.octagon", description: Text(error.localizedDescription))
            case .some(.success(let outcome)):
                BeforeAfterSlider(before: outcome.before, after: outcome.after)
                Text(outcome.summary).font(.footnote)
                HStack {
                    Button("Save") { save(outcome.file) }
                    ShareLink("Share photo", item: outcome.file)
                }
                .buttonStyle(.bordered)
            }
        }
        .padding()
        .navigationBarTitleDisplayMode(.inline)
        .toolbar { shareCapture }
        .foregroundTask(id: cleaning) { await cleaning.run() }
        .notice($message)
    }

    @ViewBuilder private var shareCapture: some View {
        switch cleaning.capture {
        case .none:
            EmptyView()
        case .some(.success(let folder)):
            ShareLink(item: folder) { Text("Share capture") }
        case .some(.failure(let error)):
            Button("Share capture") { message = error.localizedDescription }
        }
    }

    private func save(_ file: URL) {
        Task {
            do {
                try await addToPhotoLibrary(file)
                message = "Saved to Photos."
            } catch {
                message = error.localizedDescription
            }
        }
    }
}
