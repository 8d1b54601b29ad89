package unglass.core

/** The last minute of a rotation sensor's samples. One thread may add while another asks. */
class AttitudeStream {
    private class Sample(val nanos: Long, val attitude: Quaternion)

    private val samples = ArrayDeque<Sample>()

    val latest: Quaternion? @Synchronized get() = samples.lastOrNull()?.attitude

    /** Skips a sample that is out of order or no rotation, as a sensor may give while it starts. */
    @Synchronized
    fun add(nanos: Long, attitude: Quaternion) {
        if (!attitude.isRotation || samples.isNotEmpty() && nanos <= samples.last().nanos) return
        samples.addLast(Sample(nanos, attitude.normalised()))
        while (samples.first().nanos < nanos - KEEP_NANOS) samples.removeFirst()
    }

    @Synchronized
    fun clear() = samples.clear()

    /** Between the two nearest samples. Null outside the samples, or in a gap. */
    @Synchronized
    fun at(nanos: Long): Quaternion? {
        val found = samples.binarySearchBy(nanos) { it.nanos }
        if (found >= 0) return samples[found].attitude
        val before = samples.getOrNull(-found - 2) ?: return null
        val after = samples.getOrNull(-found - 1) ?: return null
        val interval = after.nanos - before.nanos
        if (interval > GAP_NANOS && interval > GAP_INTERVALS * medianInterval()) return null
        return before.attitude.towards(after.attitude, (nanos - before.nanos).toDouble() / interval)
    }

    private fun medianInterval() = samples.zipWithNext { a, b -> b.nanos - a.nanos }.sorted().let { it[it.size / 2] }

    private companion object {
        const val KEEP_NANOS = 60_000_000_000

        // A gap is longer than both.
        const val GAP_NANOS = 250_000_000
        const val GAP_INTERVALS = 5
    }
}
