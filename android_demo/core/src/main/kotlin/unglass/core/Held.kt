package unglass.core

/**
 * How the phone was held for a photo, as the EXIF tag that its rear camera would write: 6 with its top up, 1 left,
 * 8 down and 3 right. 5, 2, 7 and 4 are their mirror images.
 */
data class Held(val orientation: Int = 6, val front: Boolean = false) {
    init {
        checkOrientation(orientation)
    }

    internal val isMirrored get() = orientation in MIRRORED

    /** From the device's axes to the upright photo's. For a mirrored photo, the result must also be negated. */
    internal val deviceToPhoto: Quaternion
        get() {
            val quartersLeft = (if (isMirrored) MIRRORED else PLAIN).indexOf(orientation)
            val rear = Quaternion.about(Vector.X, 180.0) * Quaternion.about(Vector.Z, 90.0 * quartersLeft)
            val plain = if (front) Quaternion.about(Vector.Y, 180.0) * rear else rear
            return if (isMirrored) Quaternion.about(Vector.X, 180.0) * plain else plain
        }

    /** The EXIF tag that makes a rear camera's pixels upright, given its `SENSOR_ORIENTATION`. */
    fun exifTag(sensorDegrees: Int): Int {
        demand(!front && !isMirrored) { "only a rear camera's plain photo has a tag that follows from $this" }
        return PLAIN[(PLAIN.indexOf(orientation) + 1 - quarters(sensorDegrees)).mod(4)]
    }

    companion object {
        // By quarter turns of the phone to the left.
        private val PLAIN = listOf(6, 1, 8, 3)
        private val MIRRORED = listOf(5, 2, 7, 4)

        /** From the clockwise degrees that `OrientationEventListener` gives. */
        fun turnedBy(degrees: Int) = Held(PLAIN[(-quarters(degrees)).mod(4)])

        private fun quarters(degrees: Int) = Math.round(degrees / 90f)
    }
}

internal fun checkOrientation(tag: Int) =
    demand(tag in 1..8) { "the orientation must be an EXIF tag from 1 to 8, not $tag" }
