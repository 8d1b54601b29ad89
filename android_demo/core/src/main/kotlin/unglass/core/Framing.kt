package unglass.core

import kotlin.math.hypot
import kotlin.math.min

private const val DEFAULT_FOCAL_35MM = 26.0 // a phone's main camera
internal val FILM_DIAGONAL_MM = hypot(36.0, 24.0)
private val LUMA = floatArrayOf(0.299f, 0.587f, 0.114f)
private const val SAME_PHOTO_RMS = 0.75 / 255 // more than decoding or saving again changes
private const val SAME_PHOTO_BLOCK = 4

/** A bundle's five inputs. A lone photo is paired with itself at the identity pose, as in training. */
internal fun bundleInputs(first: Photo, second: Photo?, pose: Pose?, size: Size, cancellation: Cancellation): Tensors {
    val turn = first.needsTurning(size)
    val focal = focalLengths(first, second ?: first, turn) + focalLengths(second ?: first, first, turn)
    val known = if (second == null) Pose() else pose
    val (direction, rotation) = (known ?: Pose()).let { if (turn) it.turnedLeft() else it }
    val view2 = second?.let { toWorkingSize(it, size, turn, cancellation) }
    second?.release()
    val view1 = toWorkingSize(first, size, turn, cancellation)
    return mapOf(
        "view1" to view1,
        "view2" to (view2 ?: view1),
        "pose" to row(direction.toList() + rotation.run { listOf(w, x, y, z) }),
        "pose_known" to row(listOf(if (known == null) 0.0 else 1.0)),
        "focal" to row(focal),
    )
}

/** Whether two working-size views differ by less than saving again would make them, in grey blocks. */
internal fun areSamePhoto(first: Tensor, second: Tensor): Boolean {
    val (_, _, height, width) = first.shape
    var squares = 0.0
    var blocks = 0
    for (top in 0 until height step SAME_PHOTO_BLOCK) for (left in 0 until width step SAME_PHOTO_BLOCK) {
        val bottom = min(top + SAME_PHOTO_BLOCK, height)
        val right = min(left + SAME_PHOTO_BLOCK, width)
        var sum = 0.0
        for (channel in 0..2) for (y in top until bottom) for (x in left until right) {
            val index = (channel * height + y) * width + x
            sum += LUMA[channel] * (first.values[index] - second.values[index])
        }
        val mean = sum / ((bottom - top) * (right - left))
        squares += mean * mean
        blocks++
    }
    return squares / blocks < SAME_PHOTO_RMS * SAME_PHOTO_RMS
}

private fun row(values: List<Double>) = Tensor(listOf(1, values.size), values.map { it.toFloat() }.toFloatArray())

private fun focalLengths(photo: Photo, other: Photo, turn: Boolean): List<Double> {
    val millimetres = photo.focal35mm ?: other.focal35mm ?: DEFAULT_FOCAL_35MM
    val (width, height) = if (turn) photo.uprightSize.swapped else photo.uprightSize
    val pixels = millimetres / FILM_DIAGONAL_MM * hypot(width.toDouble(), height.toDouble())
    return listOf(pixels / width, pixels / height)
}

private fun toWorkingSize(photo: Photo, size: Size, turn: Boolean, cancellation: Cancellation): Tensor {
    val placement = Placement(photo, size, turn)
    val (width, height) = photo.size
    val small = placement.reduced

    // Each pass writes its lines as columns, so that the next reads along memory.
    val columns = IntArray(small.width * height)
    val across = TriangleFilter(width, small.width)
    photo.forEachStrip(cancellation) { top, rows, argb ->
        for (row in 0 until rows) across.scale(argb, row * width, columns, top + row, height)
    }
    val pixels = IntArray(small.width * small.height)
    val down = TriangleFilter(height, small.height)
    for (column in 0 until small.width) down.scale(columns, column * height, pixels, column, small.width)

    val planes = FloatArray(3 * pixels.size)
    placement.indices().forEachIndexed { index, source ->
        for (channel in 0..2) {
            planes[channel * pixels.size + index] = (pixels[source] shr (16 - 8 * channel) and 0xff) / 255f
        }
    }
    return Tensor(listOf(1, 3, size.height, size.width), planes)
}
