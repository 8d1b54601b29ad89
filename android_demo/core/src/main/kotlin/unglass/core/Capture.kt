package unglass.core

import kotlinx.serialization.SerialName
import kotlinx.serialization.Serializable
import kotlinx.serialization.json.Json

/** A camera's `LENS_POSE_ROTATION`, and its `LENS_POSE_TRANSLATION` in metres. */
@Serializable
data class LensPose(val rotation: Quaternion, val translation: List<Double>) {
    init {
        demand(translation.size == 3) { "a lens's translation must be 3 numbers, not $translation" }
    }
}

/** What was known at one shutter. [orientation] is that of [Held]. */
@Serializable
data class Shot(
    val orientation: Int,
    val attitude: Quaternion? = null,
    @SerialName("lens_pose") val lensPose: LensPose? = null,
)

/** capture.json: what a camera app knew at its two shutters. */
@Serializable
data class Capture(
    @SerialName("format_version") private val formatVersion: Int,
    val shots: List<Shot>,
    val front: Boolean = false,
) {
    constructor(first: Shot, second: Shot, front: Boolean = false) : this(FORMAT_VERSION, listOf(first, second), front)

    init {
        demand(formatVersion == FORMAT_VERSION && shots.size == 2) {
            "a capture must be of format version $FORMAT_VERSION and have two shots"
        }
    }

    /** A calibration wins over attitudes. Null if the phone had neither. */
    fun pose(): Pose? {
        val (first, second) = shots
        val (held, heldSecond) = shots.map { Held(it.orientation, front) }
        val (one, two) = shots.map { it.lensPose }
        if (one != null && two != null && one.translation != two.translation) { // equal ones are placeholders
            return Pose.between(one, two, held, heldSecond)
        }
        return Pose.between(first.attitude ?: return null, second.attitude ?: return null, held, heldSecond)
    }

    fun toJson() = Json.encodeToString(serializer(), this)

    companion object {
        private const val FORMAT_VERSION = 1

        fun parse(text: String) = explained<IllegalArgumentException, _>("the capture file is damaged") {
            Json.decodeFromString(serializer(), text)
        }
    }
}
