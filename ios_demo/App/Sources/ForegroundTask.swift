import SwiftUI

extension View {
    /// As `task(id:)`, but cancelled in the background, where an app has neither camera nor GPU, and started again after.
    func foregroundTask<ID: Equatable>(id: ID, _ action: @escaping @MainActor @Sendable () async -> Void) -> some View {
        modifier(ForegroundTask(key: id, action: action))
    }
}

private struct ForegroundTask<Key: Equatable>: ViewModifier {
    let key: Key
    let action: @MainActor @Sendable () async -> Void
    @Environment(\.scenePhase) var scenePhase

    func body(content: Content) -> some View {
        let activeKey: Key? = scenePhase == .background ? nil : key
        let isActive = activeKey != nil
        return content.task(id: activeKey) {
            if isActive { await action() }
        }
    }
}
