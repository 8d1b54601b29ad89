import Foundation

extension Encodable {
    func encodedAsJSON() throws -> Data {
        let encoder = JSONEncoder()
        encoder.outputFormatting = [.prettyPrinted, .sortedKeys, .withoutEscapingSlashes]
        encoder.keyEncodingStrategy = .convertToSnakeCase
        return try encoder.encode(self)
    }
}

extension Decodable {
    /// Names the key at fault, which Foundation's own message does not.
    static func decoded(fromJSON json: Data) throws -> Self {
        func problem(_ what: String, at path: [CodingKey]) -> UnglassError {
            UnglassError(
                path.isEmpty ? "it is no JSON object" : "\(path.map(\.stringValue).joined(separator: ".")) \(what)")
        }
        do {
            return try JSONDecoder().decode(Self.self, from: json)
        } catch DecodingError.keyNotFound(let key, let context) {
            throw problem("is missing", at: context.codingPath + [key])
        } catch DecodingError.typeMismatch(_, let context), DecodingError.valueNotFound(_, let context),
            DecodingError.dataCorrupted(let context)
        {
            throw problem("has a value of the wrong kind", at: context.codingPath)
        }
    }
}
