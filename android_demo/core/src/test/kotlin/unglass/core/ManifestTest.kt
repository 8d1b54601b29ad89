package unglass.core

import java.io.File
import java.nio.file.Files
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith

class ManifestTest {
    private val words = mapOf(
        "version" to "format version 2.*upgrade",
        "hash" to "SHA-256",
        "missing" to "is missing",
        "path" to "does not stay inside",
        "wiring" to "stage \\d|outputs",
        "syntax" to "manifest is damaged",
    )

    @Test
    fun manifests() = forEachCase("manifests") { case ->
        fun load() = ModelBundle(case["folder"].file).also { Remover(it) }
        val refused = case["refused"].orNull?.text
        if (refused == null) {
            val bundle = load()
            assertEquals(listOf(0.5f, -2f), bundle.read(bundle.manifest.constants.getValue("noise")).values.toList())
        } else {
            val message = assertFailsWith<UnglassException> { load() }.message.orEmpty()
            assertContains(message, Regex(words.getValue(refused)))
            assertEquals(1, message.lines().size)
        }
    }

    @Test
    fun `a link may not lead out of the bundle, unless the manifest's leads there too`() {
        val good = File(VECTORS, "bundles/good")
        val linked = Files.createTempDirectory(VECTORS.toPath(), "linked").toFile()
        for (entry in good.listFiles().orEmpty()) {
            Files.createSymbolicLink(File(linked, entry.name).toPath(), entry.absoluteFile.toPath())
        }
        Remover(ModelBundle(linked))

        File(good, "manifest.json").copyTo(File(linked, "manifest.json"), overwrite = true)
        val refusal = assertFailsWith<UnglassException> { Remover(ModelBundle(linked)) }
        assertContains(refusal.message.orEmpty(), "leads out")
    }

    @Test
    fun `a shape's sides are above zero`() {
        val text = File(VECTORS, "bundles/good/manifest.json").readText().replace("[2]", "[-1, -2]")
        val refusal = assertFailsWith<UnglassException> { Manifest.parse(text) }
        assertContains(refusal.message.orEmpty(), "no tensor's shape")
    }

    @Test
    fun `a folder without a manifest is no bundle`() {
        assertContains(assertFailsWith<UnglassException> { ModelBundle(VECTORS) }.message.orEmpty(), "is not a bundle")
    }
}
