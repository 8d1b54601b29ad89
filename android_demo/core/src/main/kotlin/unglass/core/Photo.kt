package unglass.core

import java.util.stream.IntStream

/**
 * Pixels as they are stored, in the photo's own colour space, as 8-bit ARGB. They are never turned or copied whole.
 * Several threads read and write at once, each its own rows.
 */
interface Photo {
    /** As stored. */
    val size: Size

    /** The EXIF tag that would make the pixels upright. */
    val orientation: Int get() = 1

    /** The focal length in millimetres, as for 35 mm film. */
    val focal35mm: Double? get() = null

    fun read(top: Int, rows: Int, argb: IntArray)

    /** Only view 1 is written, and only if it changes. */
    fun write(top: Int, rows: Int, argb: IntArray)

    /** Called on view 2 when it has been read, which is before view 1 is: the two need never be in memory together. */
    fun release() {}
}

private const val ROWS_AT_ONCE = 16 // keeps a strip of a 48 MP photo in the cache

/** Hands over each strip of rows as (top, rows, pixels), on several threads. */
internal fun Photo.forEachStrip(cancellation: Cancellation, visit: (Int, Int, IntArray) -> Unit) {
    // Failures wait for all threads, so that none touches the photo after this returns.
    val failures = arrayOfNulls<Throwable>(THREADS)
    IntStream.range(0, THREADS).parallel().forEach { thread ->
        failures[thread] = runCatching {
            val argb = IntArray(size.width * ROWS_AT_ONCE)
            for (top in thread * ROWS_AT_ONCE until size.height step THREADS * ROWS_AT_ONCE) {
                cancellation.check()
                val rows = minOf(ROWS_AT_ONCE, size.height - top)
                read(top, rows, argb)
                visit(top, rows, argb)
            }
        }.exceptionOrNull()
    }
    failures.forEach { if (it != null) throw it }
}
