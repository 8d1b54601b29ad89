import CoreGraphics
import CoreVideo
import Unglass
import XCTest

final class AppleTests: XCTestCase {
    private func fixture(_ name: String) throws -> URL {
        guard let folder = ProcessInfo.processInfo.environment["UNGLASS_FIXTURES"] else {
            throw XCTSkip("run these tests with `pytest tests/test_ios.py`")
        }
        return URL(fileURLWithPath: folder).appendingPathComponent(name)
    }

    private func colors(of photo: Photo) -> [UInt8] {
        (0..<photo.byteCount).filter { $0 % 4 < 3 }.map { photo.bytes.load(fromByteOffset: $0, as: UInt8.self) }
    }

    func testCoreMLAgreesWithPyTorch() async throws {
        let report = try await SelfTest(bundle: fixture("demo"), computeUnits: [.cpuOnly]).run()
        let json = String(decoding: try report.json(), as: UTF8.self)
        XCTAssertTrue(report.passed, json)
    }

    func testFilesAreCleanedAndKeepTheirSizeAndOrientation() async throws {
        let (view1, view2) = try (PhotoSource.file(fixture("photo1")), PhotoSource.file(fixture("photo2")))
        let result = try await Remover(bundle: fixture("lively"), computeUnits: .cpuOnly).remove(view1, view2)
        try await result.photo.write(to: fixture("clean.jpg"))
        let written = try PhotoSource.file(fixture("clean.jpg")).info
        XCTAssertEqual(written.size, view1.info.size)
        XCTAssertEqual(written.orientation, .right)
        XCTAssertFalse(try colors(of: result.photo) == colors(of: view1.decode()))
    }

    func testDisplayP3ValuesAreNotConverted() async throws {
        let profile = try XCTUnwrap(CGColorSpace(name: CGColorSpace.displayP3)?.copyICCData()) as Data
        let photo = try PhotoSource(info: PhotoInfo(size: PixelSize(width: 5, height: 3), colorProfile: profile)) {
            photo in
            for index in 0..<photo.byteCount {
                photo.bytes.storeBytes(of: UInt8(truncatingIfNeeded: index * 83), toByteOffset: index, as: UInt8.self)
            }
        }.decode()
        try await photo.write(to: fixture("p3.png"))
        for source in try [PhotoSource.image(photo.cgImage()), PhotoSource.file(fixture("p3.png"))] {
            XCTAssertEqual(try colors(of: source.decode()), colors(of: photo))
        }
    }

    func testAPaddedPixelBufferArrivesTopFirstAsRGB() throws {
        let (width, height) = (5, 600)
        var created: CVPixelBuffer?
        CVPixelBufferCreate(nil, width, height, kCVPixelFormatType_32BGRA, nil, &created)
        let buffer = try XCTUnwrap(created)
        CVPixelBufferLockBaseAddress(buffer, [])
        let base = try XCTUnwrap(CVPixelBufferGetBaseAddress(buffer))
        var expected: [Int] = []
        for y in 0..<height {
            for x in 0..<width {
                let offset = y * CVPixelBufferGetBytesPerRow(buffer) + 4 * x
                base.storeBytes(
                    of: SIMD4<UInt8>(200, UInt8(40 * x), UInt8(y / 3), 255), toByteOffset: offset, as: SIMD4<UInt8>.self
                )
                expected += [y / 3, 40 * x, 200]
            }
        }
        CVPixelBufferUnlockBaseAddress(buffer, [])
        let actual = try colors(of: PhotoSource.pixelBuffer(buffer).decode())
        XCTAssertTrue(actual.elementsEqual(expected) { abs(Int($0) - $1) <= 1 })
    }

    func testWhatIsNoPhotoIsRefused() {
        XCTAssertThrowsError(try PhotoSource.data(Data("no photo".utf8)))
    }
}
