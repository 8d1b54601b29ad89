package unglass.core

/** Where the working image's pixels lie in a reduced copy of a photo as it is stored, which may be on its side. */
internal class Placement(photo: Photo, private val working: Size, private val turn: Boolean) {
    private val orientation = photo.orientation
    private val upright = if (turn) working.swapped else working
    val reduced = if (photo.liesOnItsSide) upright.swapped else upright

    /** For each pixel of the working image, row by row, its index in the reduced copy. */
    fun indices(): IntArray {
        val flipsX = orientation in listOf(2, 3, 6, 7)
        val flipsY = orientation in listOf(3, 4, 7, 8)
        return IntArray(working.width * working.height) { index ->
            val column = index % working.width
            val row = index / working.width
            val x = (if (turn) working.height - 1 - row else column).let { if (flipsX) upright.width - 1 - it else it }
            val y = (if (turn) column else row).let { if (flipsY) upright.height - 1 - it else it }
            if (orientation > 4) x * reduced.width + y else y * reduced.width + x
        }
    }
}

private val Photo.liesOnItsSide get() = orientation > 4

internal val Photo.uprightSize get() = if (liesOnItsSide) size.swapped else size

/** Whether the photo is portrait and the working size landscape, or the reverse. */
internal fun Photo.needsTurning(working: Size) =
    uprightSize.run { width.compareTo(height) } * working.width.compareTo(working.height) < 0
