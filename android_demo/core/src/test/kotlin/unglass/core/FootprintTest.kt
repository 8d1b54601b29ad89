package unglass.core

import org.junit.Assume.assumeTrue
import java.io.File
import java.nio.ByteBuffer
import java.nio.ByteOrder
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertTrue

class FootprintTest {
    @Test
    fun `48 MP need the photo and less than 150 MB`() {
        assumeTrue("needs Linux", STATUS.exists())
        // A process of its own, whose small heap makes it collect garbage promptly, as a phone does.
        val java = File(System.getProperty("java.home"), "bin/java").path
        val options = listOf("-Xmx32m", "-XX:+UseSerialGC", "-XX:MaxDirectMemorySize=1g", "-XX:ActiveProcessorCount=4")
        val program = listOf("-cp", System.getProperty("java.class.path"), "unglass.core.FootprintTestKt")
        val process = ProcessBuilder(listOf(java) + options + program + listOf("8000", "6000", "2")).apply {
            environment()["MALLOC_MMAP_THRESHOLD_"] = "131072" // glibc then gives large blocks back, as Android does
        }.redirectErrorStream(true).start()
        val output = process.inputReader().readText().also(::print)
        assertEquals(0, process.waitFor(), output)
        assertTrue(output.substringAfter("beyond the photo: ").substringBefore(" MB").toInt() < 150, output)
    }
}

/** Takes WIDTH HEIGHT RUNS. Prints the shipped bundle's times, and how much the whole process grew. */
fun main(arguments: Array<String>) {
    val (width, height, runs) = arguments.map { it.toInt() }
    val pair = case("runs", "shipped")
    val (source, second) = listOf("view1", "view2").map { Enlarged(pair[it].toPhoto(), Size(width, height)) }
    val photo = NativePhoto(source)
    val before = megabytes("VmRSS")

    val remover = Remover(ModelBundle(case("bundles", "shipped")["folder"].file))
    repeat(runs) {
        photo.fill()
        val starts = mutableListOf<Long>()
        val outcome = remover.remove(photo, second, pair["pose"].toPose()) { starts += System.nanoTime() }
        check(outcome.unchanged == null) { "nothing was applied: $outcome" }
        val ms = (starts + System.nanoTime()).zipWithNext { start, end -> (end - start) / 1_000_000 }
        val stages = ms.sum() - ms.first() - ms.last()
        println("${width}x$height: ${ms.sum()} ms; reading ${ms.first()}, stages $stages, applying ${ms.last()}")
    }
    println("beyond the photo: ${megabytes("VmHWM") - before} MB")
}

private val STATUS = File("/proc/self/status")

private fun megabytes(key: String) =
    STATUS.readLines().first { it.startsWith(key) }.filter { it.isDigit() }.toLong() * 1024 / 1_000_000

private fun nativeInts(count: Int) = ByteBuffer.allocateDirect(4 * count).order(ByteOrder.nativeOrder()).asIntBuffer()

/** A large photo that is as quick to read as a bitmap, but stores each row of a small one only once. */
private class Enlarged(small: ArrayPhoto, override val size: Size) : Photo {
    private val lines = small.size.height
    private val wide = nativeInts(lines * size.width).apply {
        val (width) = small.size
        for (y in 0 until lines) for (x in 0 until size.width) put(small.pixels[y * width + x * width / size.width])
    }

    override fun read(top: Int, rows: Int, argb: IntArray) = repeat(rows) { row ->
        wide.get((top + row) * lines / size.height * size.width, argb, row * size.width, size.width)
    }

    override fun write(top: Int, rows: Int, argb: IntArray) = error("view 2 is never written")
}

/** Outside the Java heap, like a bitmap's pixels. */
private class NativePhoto(private val source: Photo) : Photo {
    override val size = source.size
    private val pixels = nativeInts(size.width * size.height)

    fun fill() = source.forEachStrip(Cancellation(), ::write)

    override fun read(top: Int, rows: Int, argb: IntArray) {
        pixels.get(top * size.width, argb, 0, rows * size.width)
    }

    override fun write(top: Int, rows: Int, argb: IntArray) {
        pixels.put(top * size.width, argb, 0, rows * size.width)
    }
}
