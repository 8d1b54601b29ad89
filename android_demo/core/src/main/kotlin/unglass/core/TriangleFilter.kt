package unglass.core

import kotlin.math.abs
import kotlin.math.max

/** Scales one axis with a triangle as wide as the reduction. On 8-bit pixels it is Pillow's `BILINEAR`, bit for bit. */
internal class TriangleFilter(from: Int, private val to: Int) {
    private val starts = IntArray(to)
    private val weights = Array(to) { index ->
        val scale = from.toDouble() / to
        val radius = max(scale, 1.0)
        val centre = (index + 0.5) * scale
        val start = max((centre - radius + 0.5).toInt(), 0).also { starts[index] = it }
        val end = minOf((centre + radius + 0.5).toInt(), from)
        val heights = DoubleArray(end - start) { max(1 - abs(start + it + 0.5 - centre) / radius, 0.0) }
        val total = heights.sum()
        IntArray(heights.size) { (heights[it] / total * ONE + 0.5).toInt() }
    }

    /** From the line of pixels that begins at [offset], to every [stride]th pixel of [target] from [first] on. */
    fun scale(source: IntArray, offset: Int, target: IntArray, first: Int, stride: Int) {
        for (index in 0 until to) {
            val taps = weights[index]
            val start = offset + starts[index]
            var redAndBlue = (ONE / 2L shl 32) + ONE / 2 // one multiplication serves both
            var green = ONE / 2
            for (tap in taps.indices) {
                val pixel = source[start + tap]
                redAndBlue += ((pixel and 0xff0000).toLong() shl 16 or (pixel and 0xff).toLong()) * taps[tap]
                green += (pixel shr 8 and 0xff) * taps[tap]
            }
            val red = (redAndBlue shr 32 + BITS).toInt()
            target[first + index * stride] = red shl 16 or (green shr BITS shl 8) or (redAndBlue.toInt() shr BITS)
        }
    }

    /** Scales the middle axis of [source], whose innermost axis has [inner] values. */
    fun scale(source: FloatArray, outer: Int, inner: Int): FloatArray {
        val target = FloatArray(outer * to * inner)
        for (line in 0 until outer) for (index in 0 until to) {
            val end = (line * to + index) * inner
            for ((tap, weight) in weights[index].withIndex()) {
                val start = line * (source.size / outer) + (starts[index] + tap) * inner
                for (value in 0 until inner) target[end + value] += source[start + value] * weight / ONE
            }
        }
        return target
    }

    private companion object {
        const val BITS = 22
        const val ONE = 1 shl BITS
    }
}
