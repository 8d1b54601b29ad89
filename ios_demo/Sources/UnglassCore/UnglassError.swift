import Foundation

/// A failure, in one sentence that an app can show.
public struct UnglassError: LocalizedError, CustomStringConvertible {
    public let description: String
    public var errorDescription: String? { description }

    public init(_ description: String) {
        self.description = description
    }
}

/// Puts `context` before the message of whatever `body` throws.
package func explained<Value>(_ context: @autoclosure () -> String, _ body: () throws -> Value) throws -> Value {
    do {
        return try body()
    } catch {
        throw UnglassError("\(context()): \(error.localizedDescription)")
    }
}
