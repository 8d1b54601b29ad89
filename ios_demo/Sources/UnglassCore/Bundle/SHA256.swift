import Foundation

#if canImport(CryptoKit)
    import CryptoKit
#else
    import COpenSSL
#endif

/// In lower-case hexadecimal, as the manifest has it.
func sha256(_ data: Data) -> String {
    #if canImport(CryptoKit)
        let digest = Array(SHA256.hash(data: data))
    #else
        var digest = [UInt8](repeating: 0, count: Int(SHA256_DIGEST_LENGTH))
        data.withUnsafeBytes { _ = SHA256($0.bindMemory(to: UInt8.self).baseAddress, $0.count, &digest) }
    #endif
    return digest.map { String(format: "%02x", $0) }.joined()
}
