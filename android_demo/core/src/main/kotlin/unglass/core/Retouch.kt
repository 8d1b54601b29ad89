package unglass.core

import kotlin.math.max
import kotlin.math.min

private const val TERMS = 4 // for each pixel: a slope, then an offset for each of red, green and blue
private const val FRACTION_BITS = 16
private const val ONE = 1 shl FRACTION_BITS

// Far beyond what can still change an 8-bit pixel, and low enough that no sum overflows.
private const val MAX_SLOPE = 32f
private const val MAX_OFFSET = 32f * 255

/** Adds the enlarged [correction], and [detail] times what the photo has that its working-size [view] lacks. */
internal fun applyCorrection(
    photo: Photo,
    view: Tensor,
    correction: Tensor,
    detail: Tensor,
    strength: Float,
    cancellation: Cancellation,
) {
    val working = Size(view.shape[3], view.shape[2])
    val placement = Placement(photo, working, photo.needsTurning(working))
    val area = working.width * working.height
    var terms = FloatArray(area * TERMS)
    placement.indices().forEachIndexed { index, target ->
        val fine = detail.values[index] * strength
        terms[target * TERMS] = (1 + fine).coerceIn(-MAX_SLOPE, MAX_SLOPE)
        for (channel in 0..2) {
            val at = channel * area + index
            val offset = (correction.values[at] * strength - fine * view.values[at]) * 255
            terms[target * TERMS + 1 + channel] = offset.coerceIn(-MAX_OFFSET, MAX_OFFSET) + 0.5f // to round
        }
    }

    // Interpolation only suits enlarging, so a photo below the working size gets the terms reduced first.
    val (width, height) = photo.size
    val small = placement.reduced
    val grid = Size(min(small.width, width), min(small.height, height))
    if (grid.width < small.width) terms = TriangleFilter(small.width, width).scale(terms, small.height, TERMS)
    if (grid.height < small.height) terms = TriangleFilter(small.height, height).scale(terms, 1, grid.width * TERMS)

    val enlargement = Enlargement(terms, grid, photo.size)
    photo.forEachStrip(cancellation) { top, rows, argb ->
        enlargement.applyTo(top, rows, argb)
        photo.write(top, rows, argb)
    }
}

/** Bilinear between pixel centres, in fixed point: from one sample to the next, each term grows by a constant step. */
private class Enlargement(private val terms: FloatArray, private val grid: Size, private val full: Size) {
    private val stepX = grid.width.toFloat() / full.width

    /** The first pixel at or past each sample's centre, and then the row's end. */
    private val firstPixels = IntArray(grid.width + 1) {
        min(Math.ceil((it + 0.5) * full.width / grid.width - 0.5).toInt(), full.width)
    }

    fun applyTo(top: Int, rows: Int, argb: IntArray) {
        val line = FloatArray(grid.width * TERMS)
        for (row in 0 until rows) {
            interpolateLine(top + row, line)
            val start = row * full.width
            applySpan(line, 0, 0, 0f, argb, start, start + firstPixels[0])
            for (sample in 0 until grid.width) {
                val next = min(sample + 1, grid.width - 1)
                val phase = (firstPixels[sample] + 0.5f) * stepX - 0.5f - sample
                val from = start + firstPixels[sample]
                applySpan(line, sample * TERMS, next * TERMS, phase, argb, from, start + firstPixels[sample + 1])
            }
        }
    }

    private fun interpolateLine(y: Int, line: FloatArray) {
        val position = ((y + 0.5) * grid.height / full.height - 0.5).coerceIn(0.0, grid.height - 1.0)
        val above = position.toInt() * line.size
        val below = min(position.toInt() + 1, grid.height - 1) * line.size
        val share = (position % 1).toFloat()
        for (index in line.indices) {
            line[index] = (terms[above + index] + (terms[below + index] - terms[above + index]) * share) * ONE
        }
    }

    private fun applySpan(line: FloatArray, left: Int, right: Int, phase: Float, argb: IntArray, from: Int, to: Int) {
        fun first(term: Int) = (line[left + term] + (line[right + term] - line[left + term]) * phase).toInt()
        fun step(term: Int) = ((line[right + term] - line[left + term]) * stepX).toInt()
        var slope = first(0)
        var red = first(1)
        var green = first(2)
        var blue = first(3)
        val slopeStep = step(0)
        val redStep = step(1)
        val greenStep = step(2)
        val blueStep = step(3)
        for (index in from until to) {
            val pixel = argb[index]
            argb[index] = (pixel ushr 24 shl 24) or
                (level((pixel shr 16 and 0xff) * slope + red) shl 16) or
                (level((pixel shr 8 and 0xff) * slope + green) shl 8) or
                level((pixel and 0xff) * slope + blue)
            slope += slopeStep
            red += redStep
            green += greenStep
            blue += blueStep
        }
    }

    private fun level(fixed: Int) = min(max(fixed shr FRACTION_BITS, 0), 255)
}
