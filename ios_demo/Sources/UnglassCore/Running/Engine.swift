/// Whatever can run a bundle's graphs: Core ML in an app.
public protocol Engine: Sendable {
    /// For reports.
    var name: String { get }
    func load(_ graph: GraphPackage) throws -> LoadedGraph
}

/// From a graph's input ports to its output ports. The graph stays in memory while the closure does.
public typealias LoadedGraph = (Tensors) throws -> Tensors
