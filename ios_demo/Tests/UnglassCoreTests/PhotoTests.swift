import XCTest

@testable import UnglassCore

/// Each case runs with its photos stored in all eight orientations.
final class PhotoTests: XCTestCase {
    func testInputsAreThoseOfPython() throws {
        struct Case: Decodable {
            let name: String, size: PixelSize, view1: StoredPhoto, view2: StoredPhoto?, pose: StoredPose?
            let inputs: [String: Manifest.StoredTensor], same_photo: Bool
        }
        for given in try Fixtures.cases("inputs", as: Case.self) {
            let pictures = try (given.view1.load(), given.view2?.load())
            for (orientation, other) in zip(PhotoOrientation.allCases, PhotoOrientation.allCases.reversed()) {
                let view1 = pictures.0.source(orientation)
                let framing = Framing(view1: view1.info, workingSize: given.size)
                let first = try framing.shrink(view1.decode(), job: Job())
                let second = try pictures.1.map { try framing.shrink($0.source(other).decode(), job: Job()) }
                let inputs = try framing.inputs(first, second, pose: given.pose?.load())
                XCTAssertEqual(inputs.mapValues(\.shape), given.inputs.mapValues(\.shape), given.name)
                XCTAssertEqual(second.map(first.isSamePhoto) ?? false, given.same_photo, given.name)
                for (name, stored) in given.inputs {
                    let (actual, expected) = try (XCTUnwrap(inputs[name]).values, stored.load().values)
                    let label = "\(given.name), \(orientation), \(name)"
                    XCTAssertLessThan(
                        largestDifference(actual, expected), name.hasPrefix("view") ? 1.01 / 255 : 1e-6, label)
                    XCTAssertLessThan(abs(meanDifference(actual, expected)), 0.25 / 255, label)
                }
            }
        }
    }

    func testTheCorrectionIsThatOfPython() throws {
        struct Case: Decodable {
            let name: String, photo: StoredPhoto, strength: Float, expected: StoredPhoto
            let view1: Manifest.StoredTensor, correction: Manifest.StoredTensor, detail: Manifest.StoredTensor
        }
        for given in try Fixtures.cases("corrections", as: Case.self) {
            let retouch = try Retouch(
                view: given.view1.load(), correction: given.correction.load(), detail: given.detail.load(),
                strength: given.strength)
            let size = PixelSize(width: given.view1.shape[3], height: given.view1.shape[2])
            let (before, after) = try (given.photo.load(), given.expected.load())
            for orientation in PhotoOrientation.allCases {
                let photo = try before.source(orientation).decode()
                try retouch.apply(to: photo, framing: Framing(view1: photo.info, workingSize: size), job: Job())
                let (actual, expected) = (photo.levels, after.stored(as: orientation).levels)
                XCTAssertLessThanOrEqual(largestDifference(actual, expected), 1, "\(given.name), \(orientation)")
                XCTAssertLessThan(abs(meanDifference(actual, expected)), 0.01, "\(given.name), \(orientation)")
            }
        }
    }

    func testImpossibleSizesAreRefusedAndAnUnknownFocalLengthIsDropped() async {
        for size in [PixelSize(width: 0, height: 4), PixelSize(width: 4, height: .max)] {
            await assertRefused("sides must be") { try PhotoSource(info: PhotoInfo(size: size)) { _ in }.decode() }
        }
        XCTAssertNil(PhotoInfo(size: PixelSize(width: 4, height: 4), focal35mm: 0).focal35mm)
    }

    /// Shows truncation in place of rounding, which stays within one level.
    private func meanDifference(_ actual: [Float], _ expected: [Float]) -> Float {
        zip(actual, expected).reduce(0) { $0 + ($1.0 - $1.1) } / Float(actual.count)
    }
}
