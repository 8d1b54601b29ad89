import SwiftUI
import Unglass

struct SelfTestList: View {
    let report: SelfTestReport

    var body: some View {
        List {
            Section(report.device) {
                Text(report.passed ? "Core ML agrees with PyTorch." : "Core ML differs from PyTorch, or did not run.")
            }
            ForEach(report.runs, id: \.engine) { run in
                Section("Compute units: \(run.engine)") {
                    ForEach(run.stages.indices, id: \.self) { number in
                        let stage = run.stages[number]
                        row(
                            "\(stage.graph), \(stage.precision)", String(format: "%.1f ms", stage.seconds * 1000),
                            stage.checks)
                    }
                    if let error = run.error {
                        Text(error).foregroundStyle(Color.red)
                    } else {
                        row("all stages in a row", "", run.pipeline)
                    }
                }
            }
        }
    }

    private func row(_ title: String, _ time: String, _ checks: [ParityCheck]) -> some View {
        VStack(alignment: .leading) {
            LabeledContent(title, value: time)
            ForEach(checks, id: \.tensor) { check in
                Text(check.summary).font(.caption).foregroundStyle(check.passed ? Color.secondary : Color.red)
            }
        }
    }
}
