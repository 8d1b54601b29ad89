import XCTest

@testable import UnglassCore

final class BundleTests: XCTestCase {
    func testBundlesAreRefusedAsInPython() async throws {
        struct Case: Decodable { let name: String, folder: String, refused: String? }
        let words = [
            "version": ["format version 2"], "hash": ["SHA-256"], "missing": ["cannot read"], "path": ["not inside"],
            "wiring": ["damaged: stage ", "the stages do not", "not those of"], "syntax": ["is missing", "no JSON"],
        ]
        for given in try Fixtures.cases("manifests", as: Case.self) {
            do {
                let bundle = try Fixtures.bundle("vectors/\(given.folder)")
                try await Remover(bundle: bundle, engine: ReplayEngine(bundle)).prepare()
                XCTAssertNil(given.refused, given.name)
                XCTAssertEqual(try bundle.tensor(named: "noise").values, [0.5, -2])
            } catch let error as UnglassError {
                XCTAssertTrue(
                    words[given.refused ?? "", default: []].contains(where: error.description.contains),
                    "\(given.name): \(error)")
            }
        }
    }

    /// A copy of the smallest good bundle, with each occurrence of a text in its manifest replaced.
    private func edited(_ old: String, to new: String) throws -> URL {
        let folder = try temporaryFolder().appendingPathComponent("bundle")
        try FileManager.default.copyItem(at: Fixtures.url("vectors/bundles/good"), to: folder)
        let file = folder.appendingPathComponent("manifest.json")
        let text = try String(contentsOf: file, encoding: .utf8)
        XCTAssertTrue(text.contains(old))
        try Data(text.replacingOccurrences(of: old, with: new).utf8).write(to: file)
        return folder
    }

    func testWhatCannotRunIsNamed() async throws {
        let (onnxOnly, huge) = try (
            edited("\"coreml\":", to: "\"other\":"), edited("[2]", to: "[4294967296, 4294967296]")
        )
        await assertRefused("--target coreml") { try ModelBundle(folder: onnxOnly) }
        await assertRefused("no tensor's shape") { try ModelBundle(folder: huge) }
        await assertRefused("8 bytes") { try ModelBundle(folder: edited("[2]", to: "[3]")).tensor(named: "noise") }
        await assertRefused("no manifest.json") { try ModelBundle(folder: temporaryFolder()) }
    }

    func testALinkMayNotLeadOutOfTheBundleUnlessTheManifestsLeadsThereToo() async throws {
        let (good, linked) = try (Fixtures.url("vectors/bundles/good"), temporaryFolder())
        let files = FileManager.default
        for name in try files.contentsOfDirectory(atPath: good.path) {
            try files.createSymbolicLink(
                at: linked.appendingPathComponent(name), withDestinationURL: good.appendingPathComponent(name))
        }
        XCTAssertEqual(try ModelBundle(folder: linked).tensor(named: "noise").values, [0.5, -2])

        let manifest = linked.appendingPathComponent("manifest.json")
        try files.removeItem(at: manifest)
        try files.copyItem(at: good.appendingPathComponent("manifest.json"), to: manifest)
        await assertRefused("leads out") { try ModelBundle(folder: linked).tensor(named: "noise") }
        await assertRefused("leads out") { try ModelBundle(folder: linked).package(of: "first") }
    }

    func testAnyPrecisionIsTakenAndOnlyCoreMLFilesAreNeeded() throws {
        let folder = try edited("fp16", to: "w4a8")
        try FileManager.default.removeItem(at: folder.appendingPathComponent("onnx"))
        XCTAssertEqual(try ModelBundle(folder: folder).package(of: "first").precision, "w4a8")
    }

    func testAnOlderSystemIsRefused() async throws {
        let manifest = try ModelBundle(folder: edited("\"requires\": {}", to: "\"requires\": {\"ios\": \"18\"}"))
            .manifest
        await assertRefused("needs iOS 18") { try manifest.checkRuns(onIOS: "17.10") }
        XCTAssertNoThrow(try manifest.checkRuns(onIOS: "18.0"))
        XCTAssertNoThrow(try manifest.checkRuns(onIOS: "100.1"))
    }

    func testAPackageIsCompiledOnceUnlessItChangesOrTheCacheIsDamaged() throws {
        let (bundle, scratch) = try (Fixtures.bundle("vectors/bundles/good"), temporaryFolder())
        let cacheFolder = scratch.appendingPathComponent("cache")
        var compiled: [String] = []
        func open(_ graph: GraphPackage) throws -> String {
            try CompiledModelCache(folder: cacheFolder).model(for: graph) { package in
                compiled.append(graph.name)
                let result = scratch.appendingPathComponent("compiled")
                try FileManager.default.copyItem(at: package, to: result)
                return result
            } open: {
                try String(contentsOf: $0.appendingPathComponent("Manifest.json"), encoding: .utf8)
            }
        }
        let (first, second) = try (bundle.package(of: "first"), bundle.package(of: "second"))
        XCTAssertEqual(
            try [first, second, first].map(open),
            ["first", "second", "first"].map { "coreml/\($0).mlpackage/Manifest.json" })
        XCTAssertEqual(compiled, ["first", "second"])

        try FileManager.default.removeItem(
            at: cacheFolder.appendingPathComponent("\(second.digest).mlmodelc/Manifest.json"))
        _ = try open(second)
        let weights = "coreml/first.mlpackage/Data/weights/weight.bin"
        let retrained = try edited(XCTUnwrap(bundle.manifest.files[weights]), to: sha256(Data([1])))
        try Data([1]).write(to: retrained.appendingPathComponent(weights))
        _ = try open(ModelBundle(folder: retrained).package(of: "first"))
        XCTAssertEqual(compiled, ["first", "second", "second", "first"])
    }
}
