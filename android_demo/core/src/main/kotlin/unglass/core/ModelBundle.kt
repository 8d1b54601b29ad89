package unglass.core

import java.io.File
import java.io.IOException
import java.nio.ByteBuffer
import java.nio.ByteOrder
import java.security.MessageDigest
import java.util.concurrent.ConcurrentHashMap

/** A bundle's folder: its manifest, and files that are checked against their hashes when first used. */
class ModelBundle(val folder: File) {
    val manifest = explained<IOException, _>("$folder is not a bundle") {
        Manifest.parse(File(folder, "manifest.json").readText())
    }
    private val sound: MutableSet<String> = ConcurrentHashMap.newKeySet()

    // Model caches and build tools make every file a link, the manifest too.
    private val homes = listOf(folder.canonicalFile, File(folder, "manifest.json").canonicalFile.parentFile)

    /** `unglass embed` may leave out the golden tensors that the manifest lists. */
    val hasGolden get() = manifest.golden.values.any { File(folder, it.path).isFile }

    internal fun onnx(graph: String): Manifest.GraphFile = manifest.graphs.getValue(graph).targets["onnx"]
        ?: throw UnglassException("the bundle has no ONNX graph $graph; export it whole, with --target onnx")

    /** Checks the files around the graph too, where its weights may be. */
    internal fun graphFile(graph: String): File {
        val path = onnx(graph).path
        manifest.files.keys.filter { it.startsWith(path.substringBeforeLast('/') + "/") }.forEach(::checked)
        return checked(path)
    }

    internal fun read(stored: Manifest.StoredTensor): Tensor {
        val bytes = checked(stored.path).readBytes()
        demand(bytes.size.toLong() == stored.shape.fold(Float.SIZE_BYTES.toLong(), Long::times)) {
            "the bundle is damaged: ${stored.path} is not of the shape ${stored.shape}"
        }
        return Tensor(stored.shape, ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer())
    }

    private fun checked(name: String): File {
        val file = File(folder, name)
        if (name !in sound) {
            demand(file.isFile) { "the bundle is damaged: $name is missing" }
            demand(homes.any { file.canonicalFile.startsWith(it) }) {
                "the bundle is refused: $name is a link that leads out of it"
            }
            demand(sha256(file) == manifest.files[name]) { "the bundle is damaged: $name does not match its SHA-256" }
            sound += name
        }
        return file
    }

    private fun sha256(file: File): String = explained<IOException, _>("cannot read the bundle") {
        val digest = MessageDigest.getInstance("SHA-256")
        file.forEachBlock(1 shl 16) { block, length -> digest.update(block, 0, length) }
        digest.digest().joinToString("") { "%02x".format(it) }
    }
}
