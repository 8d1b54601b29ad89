/// After these checks, the stage loop finds every graph and tensor that it asks for.
extension Manifest {
    func check() throws {
        try checkPaths()
        try checkShapes()
        try checkWiring()
    }

    private var storedTensors: [StoredTensor] { Array(constants.values) + golden.values }

    /// No part starts with a dot, so a path cannot leave the bundle.
    private func checkPaths() throws {
        let graphPaths = graphs.values.compactMap { $0.targets.coreml?.path }
        for path in graphPaths + storedTensors.map(\.path) + files.keys {
            let parts = path.utf8.split(separator: UInt8(ascii: "/"), omittingEmptySubsequences: false)
            if parts.contains(where: { $0.isEmpty || $0.first == UInt8(ascii: ".") }) {
                throw UnglassError("the path \(path) is not inside the bundle")
            }
        }
    }

    private func checkShapes() throws {
        let portShapes = graphs.values.flatMap { Array($0.inputs.values) + $0.outputs.values }
        for shape in portShapes + storedTensors.map(\.shape) + [[size.width, size.height]] {
            guard shape.allSatisfy({ $0 > 0 }), shape.map(Double.init).reduce(1, *) <= Double(Int32.max) else {
                throw UnglassError("\(shape) is no tensor's shape")
            }
        }
        let view = [1, 3, size.height, size.width]
        guard inputs == ["view1": view, "view2": view, "pose": [1, 7], "pose_known": [1, 1], "focal": [1, 4]],
            outputs["correction"] == view, outputs["detail"] == [1, 1, size.height, size.width]
        else { throw UnglassError("the inputs and outputs are not those of a bundle of size \(size)") }
    }

    private func checkWiring() throws {
        var known = inputs.merging(constants.mapValues(\.shape)) { $1 }
        for (number, stage) in zip(1..., stages) {
            guard let graph = graphs[stage.graph], Set(stage.outputs.keys) == Set(graph.outputs.keys) else {
                throw UnglassError("stage \(number) does not match a graph named \(stage.graph)")
            }
            guard stage.inputs.mapValues({ known[$0] }) == graph.inputs.mapValues(Optional.some) else {
                throw UnglassError("stage \(number) does not get the inputs that \(stage.graph) needs")
            }
            for (port, name) in stage.outputs {
                known[name] = graph.outputs[port]
            }
        }
        guard !stages.isEmpty, outputs.allSatisfy({ known[$0.key] == $0.value }) else {
            throw UnglassError("the stages do not give the outputs")
        }
        guard golden.isEmpty || golden.merging(constants, uniquingKeysWith: { $1 }).mapValues(\.shape) == known else {
            throw UnglassError("the golden tensors are not those of the stages")
        }
    }
}
