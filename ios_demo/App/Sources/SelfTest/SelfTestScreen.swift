import SwiftUI
import Unglass

struct SelfTestScreen: View {
    private struct Finished {
        let report: SelfTestReport
        let json: URL
    }

    @State private var step: WorkStep?
    @State private var outcome: Result<Finished, Error>?

    var body: some View {
        VStack {
            switch outcome {
            case .none:
                StepProgress(step: step)
            case .some(.failure(let error)):
                ContentUnavailableView(
                    "Not tested", systemImage: "xmark.octagon", description: Text(error.localizedDescription))
            case .some(.success(let finished)):
                SelfTestList(report: finished.report).toolbar { ShareLink(item: finished.json) }
            }
        }
        .navigationTitle("Self-test")
        .foregroundTask(id: 0) { await run() }
    }

    private func run() async {
        guard outcome == nil else { return }
        do {
            try await EmbeddedModel.remover.get().unload()  // so that nothing else runs meanwhile
            let report = try await SelfTest(bundle: EmbeddedModel.folder).run { current in
                Task { @MainActor in step = current }
            }
            try Task.checkCancellation()  // times from the background would mislead
            let file = try ScratchFolder.newURL(named: "self-test.json")
            try report.json().write(to: file)
            outcome = .success(Finished(report: report, json: file))
        } catch {
            if !Task.isCancelled { outcome = .failure(error) }
        }
    }
}
