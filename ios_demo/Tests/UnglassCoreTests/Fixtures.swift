import XCTest

@testable import UnglassCore

/// What tests/test_ios.py prepares with the Python runtime. tests/mobile_vectors.py describes the vectors.
enum Fixtures {
    static func url(_ path: String) throws -> URL {
        guard let folder = ProcessInfo.processInfo.environment["UNGLASS_FIXTURES"] else {
            throw XCTSkip("run these tests with `pytest tests/test_ios.py`")
        }
        return URL(fileURLWithPath: folder).appendingPathComponent(path).resolvingSymlinksInPath()
    }

    static func cases<Case: Decodable>(_ name: String, as _: Case.Type) throws -> [Case] {
        let cases = try JSONDecoder().decode([Case].self, from: Data(contentsOf: url("vectors/\(name).json")))
        XCTAssertFalse(cases.isEmpty)
        return cases
    }

    /// `lively` has two steps and no confidence; `demo` is the shipped model.
    static func bundle(_ name: String) throws -> ModelBundle { try ModelBundle(folder: url(name)) }
}

struct StoredPose: Codable {
    let direction: [Double]
    let rotation_wxyz: [Double]

    func load() throws -> Pose {
        let q = rotation_wxyz
        return try Pose(direction: SIMD3(direction), rotation: Quaternion(x: q[1], y: q[2], z: q[3], w: q[0]))
    }
}

extension Manifest.StoredTensor {
    func load() throws -> Tensor {
        try Tensor(shape: shape, littleEndian: Data(contentsOf: Fixtures.url("vectors/\(path)")))
    }
}

func largestDifference<Value: BinaryFloatingPoint>(_ actual: [Value], _ expected: [Value]) -> Value {
    guard actual.count == expected.count else { return .infinity }
    return zip(actual, expected).reduce(0) { ($1.0 - $1.1).isNaN ? .infinity : max($0, abs($1.0 - $1.1)) }
}

func assertRefused<Value>(
    _ words: String, file: StaticString = #filePath, line: UInt = #line, _ body: () async throws -> Value
) async {
    do {
        _ = try await body()
        XCTFail("not refused with '\(words)'", file: file, line: line)
    } catch {
        XCTAssertTrue(error is UnglassError && "\(error)".contains(words), "\(error)", file: file, line: line)
    }
}

extension XCTestCase {
    func temporaryFolder() throws -> URL {
        let folder = FileManager.default.temporaryDirectory.appendingPathComponent(UUID().uuidString)
        try FileManager.default.createDirectory(at: folder, withIntermediateDirectories: true)
        addTeardownBlock { try FileManager.default.removeItem(at: folder) }
        return folder
    }
}
