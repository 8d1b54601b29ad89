import XCTest

@testable import UnglassCore

final class PoseTests: XCTestCase {
    private func check(_ name: String, _ expected: StoredPose?, _ find: () throws -> Pose?) {
        guard let expected else { return XCTAssertThrowsError(try find(), name) }
        XCTAssertLessThan(
            largestDifference(try XCTUnwrap(find()).numbers, expected.direction + expected.rotation_wxyz), 1e-6, name)
    }

    private func held(_ tags: [Int]) throws -> Pose.Held {
        guard let first = PhotoOrientation(rawValue: tags[0]), let second = PhotoOrientation(rawValue: tags[1]) else {
            throw UnglassError("no EXIF tag")
        }
        return (first, second)
    }

    func testAttitudesGivePythonsPose() throws {
        struct Case: Decodable {
            let name: String, first: Quaternion, second: Quaternion, orientations: [Int], front: Bool, pose: StoredPose?
        }
        for given in try Fixtures.cases("attitudes", as: Case.self) {
            check(given.name, given.pose) {
                try Pose(attitudes: (given.first, given.second), held: held(given.orientations), front: given.front)
            }
        }
    }

    func testSamplesAreInterpolatedAsInPython() throws {
        struct Sample: Decodable { let seconds: Double, attitude: Quaternion }
        struct Case: Decodable {
            let name: String, samples: [Sample], shutters: [Double], orientations: [Int], front: Bool, pose: StoredPose?
        }
        for given in try Fixtures.cases("streams", as: Case.self) {
            let log = AttitudeLog()
            try given.samples.forEach { try log.add($0.attitude, at: $0.seconds) }
            check(given.name, given.pose) {
                try log.pose(
                    between: (given.shutters[0], given.shutters[1]), held: held(given.orientations), front: given.front)
            }
        }
    }

    func testExtrinsicsGivePythonsPoseAlsoFromPaddedFloats() throws {
        struct Case: Decodable { let name: String, columns: [SIMD3<Double>], orientations: [Int], pose: StoredPose? }
        for given in try Fixtures.cases("ios_extrinsics", as: Case.self) {
            let ways = try held(given.orientations)
            let matrix = given.columns.map { SIMD4<Float>(SIMD3<Float>($0), .nan) }.withUnsafeBytes { Data($0) }
            check(given.name, given.pose) { try Pose(extrinsics: Extrinsics(columns: given.columns), held: ways) }
            check(given.name, given.pose) { try Pose(extrinsics: Extrinsics(matrixData: matrix), held: ways) }
        }
        XCTAssertThrowsError(try Extrinsics(matrixData: Data(count: 48)))
    }

    func testCapturesGivePythonsPose() throws {
        struct Capture: Decodable { let shots: [CaptureRecord.Shot], front: Bool?, extrinsic_matrix: Extrinsics? }
        struct Case: Decodable { let name: String, capture: Capture, pose: StoredPose? }
        for given in try Fixtures.cases("captures", as: Case.self) where !given.name.hasPrefix("android") {
            let file = given.capture
            let record = CaptureRecord(
                shots: (file.shots[0], file.shots[1]), extrinsics: file.extrinsic_matrix, front: file.front ?? false)
            if given.pose == nil {
                XCTAssertNil(try record.pose(), given.name)
            } else {
                check(given.name, given.pose, record.pose)
            }
        }
    }

    func testTheLogForgetsOldSamplesAndRefusesBadOnes() async throws {
        let log = AttitudeLog(keepSeconds: 1)
        XCTAssertNil(log.latest)
        for tick in 0...30 {
            try log.add(.identity, at: Double(tick) / 10)
        }
        XCTAssertEqual(try log.attitude(at: 2.15), .identity)
        await assertRefused("not within") { try log.attitude(at: 1.85) }
        await assertRefused("not within") { try log.attitude(at: .nan) }
        await assertRefused("not later") { try log.add(.identity, at: 3) }
        await assertRefused("no unit quaternion") { try log.add(Quaternion(x: .nan, y: 0, z: 0, w: 1), at: 4) }
        await assertRefused("finite") { try Pose(direction: [.infinity, 0, 0], rotation: .identity) }
    }
}
