import SwiftUI

extension View {
    /// Shows the message, if there is one, until the user dismisses it.
    func notice(_ message: Binding<String?>) -> some View {
        let isShown = Binding(get: { message.wrappedValue != nil }, set: { if !$0 { message.wrappedValue = nil } })
        return alert("Unglass", isPresented: isShown) {
            Button("OK", role: .cancel) {}
        } message: {
            Text(message.wrappedValue ?? "")
        }
    }
}
