import XCTest

@testable import UnglassCore

final class CaptureTests: XCTestCase {
    private func turned(degrees: Double) -> Quaternion {
        let (sine, cosine) = (sin(degrees * .pi / 360), cos(degrees * .pi / 360))
        return Quaternion(x: 0.6 * sine, y: 0.8 * sine, z: 0, w: cosine)
    }

    /// tests/test_ios.py gives these folders to `unglass run`, which must find the poses that the phone used.
    func testCapturesAreWrittenForPython() throws {
        let shots = (
            CaptureRecord.Shot(orientation: .right, attitude: turned(degrees: 80)),
            CaptureRecord.Shot(orientation: .right, attitude: turned(degrees: 86))
        )
        let extrinsics = try Extrinsics(columns: [[1, 0.001, 0], [-0.001, 1, 0], [0, 0, 1], [-14, 3, 0.5]])
        let records = [
            "two-shot": CaptureRecord(shots: shots),
            "dual": CaptureRecord(shots: shots, extrinsics: extrinsics),
            "no-sensor": CaptureRecord(shots: (.init(orientation: .right), .init(orientation: .right))),
            "picked": nil,
        ]
        let (view1, view2) = try (Data(contentsOf: Fixtures.url("photo1")), Data(contentsOf: Fixtures.url("photo2")))
        for (name, record) in records {
            let folder = try Fixtures.url("captures/\(name)")
            try CapturedPair(view1: view1, view2: view2, record: record).write(to: folder)
            let files = try FileManager.default.contentsOfDirectory(atPath: folder.path).sorted()
            XCTAssertEqual(files, (record == nil ? [] : ["capture.json"]) + ["view1.jpg", "view2.heic"])
        }
        try records.mapValues { try $0?.pose()?.numbers }.encodedAsJSON().write(to: Fixtures.url("poses.json"))
    }

    func testAnUnknownFormatOrAUsedFolderIsRefused() async throws {
        let (folder, jpeg) = (try temporaryFolder(), Data([0xFF, 0xD8, 0xFF]))
        await assertRefused("only JPEG") {
            try CapturedPair(view1: jpeg, view2: Data()).write(to: folder.appendingPathComponent("new"))
        }
        await assertRefused("cannot write") { try CapturedPair(view1: jpeg, view2: jpeg).write(to: folder) }
        XCTAssertEqual(try FileManager.default.contentsOfDirectory(atPath: folder.path), [])
    }

    func testAdviceFollowsThePhone() {
        let first = CaptureRecord.Shot(orientation: .right, attitude: turned(degrees: 80))
        let later: [CaptureRecord.Shot] = [
            .init(orientation: .right, attitude: turned(degrees: 89)),
            .init(orientation: .right, attitude: turned(degrees: 69)),
            .init(orientation: .right), .init(orientation: .up, attitude: first.attitude),
        ]
        XCTAssertEqual(TwoShotAdvice(first: nil, now: first), .takeFirst)
        XCTAssertEqual(
            later.map { TwoShotAdvice(first: first, now: $0) }, [.stepAside, .aimBack, .stepAside, .holdAsBefore])
    }

    func testRotationAnglesBecomeTheRearCamerasTags() {
        XCTAssertEqual(
            [0, 90, 180, 270, 360, -90].map { PhotoOrientation(rotationAngle: $0).rawValue }, [1, 6, 3, 8, 1, 8])
    }
}
