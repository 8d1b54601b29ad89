import XCTest

@testable import UnglassCore

final class StrideTests: XCTestCase {
    func testEachLayoutIsReadAndWritten() throws {
        let layouts: [(shape: [Int], strides: [Int], places: [Int])] = [
            ([], [], [0]),
            ([3], [2], [0, 2, 4]),
            ([1, 2, 3], [6, 3, 1], [0, 1, 2, 3, 4, 5]),
            ([1, 2, 2, 3], [32, 16, 4, 1], [0, 1, 2, 4, 5, 6, 16, 17, 18, 20, 21, 22]),  // padded rows and planes
            ([2, 3], [1, 2], [0, 2, 4, 1, 3, 5]),  // transposed
            ([2, 1, 2, 1, 2], [20, 20, 8, 8, 1], [0, 1, 8, 9, 20, 21, 28, 29]),
        ]
        for (shape, strides, places) in layouts {
            let numbered = (0...places.max()!).map(Float.init)
            let tensor = try numbered.withUnsafeBufferPointer {
                try Tensor(shape: shape, strides: strides, storage: $0)
            }
            XCTAssertEqual(tensor, Tensor(shape: shape, values: places.map(Float.init)))

            var written = numbered.map { _ in Float(-1) }
            try written.withUnsafeMutableBufferPointer { try tensor.copy(to: $0, strides: strides) }
            XCTAssertEqual(written, numbered.map { places.contains(Int($0)) ? $0 : -1 })
        }
    }

    func testStridesThatLeaveTheStorageAreRefused() throws {
        for strides in [[4, 1], [3], [-3, 1]] {
            try [Float](repeating: 0, count: 6).withUnsafeBufferPointer { storage in
                XCTAssertThrowsError(try Tensor(shape: [2, 3], strides: strides, storage: storage))
            }
        }
    }
}
