package unglass.core

import kotlinx.serialization.Serializable
import kotlin.math.abs
import kotlin.math.atan2
import kotlin.math.cos
import kotlin.math.sin
import kotlin.math.sqrt

data class Vector(val x: Double, val y: Double, val z: Double) {
    val length get() = sqrt(x * x + y * y + z * z)

    fun toList() = listOf(x, y, z)

    operator fun times(factor: Double) = Vector(x * factor, y * factor, z * factor)

    companion object {
        val ZERO = Vector(0.0, 0.0, 0.0)
        internal val X = Vector(1.0, 0.0, 0.0)
        internal val Y = Vector(0.0, 1.0, 0.0)
        internal val Z = Vector(0.0, 0.0, 1.0)
    }
}

/** A rotation, in the order of Android's rotation vector and `LENS_POSE_ROTATION`. */
@Serializable
data class Quaternion(val x: Double, val y: Double, val z: Double, val w: Double) {
    private val axis get() = Vector(x, y, z)
    internal val length get() = sqrt(x * x + y * y + z * z + w * w)
    val isRotation get() = abs(length - 1) <= UNIT_TOLERANCE
    val inverse get() = Quaternion(-x, -y, -z, w)

    /** How far it turns, from 0 to 180. */
    val degrees get() = Math.toDegrees(2 * atan2(axis.length, abs(w)))

    operator fun times(other: Quaternion) = Quaternion(
        w * other.x + x * other.w + y * other.z - z * other.y,
        w * other.y - x * other.z + y * other.w + z * other.x,
        w * other.z + x * other.y - y * other.x + z * other.w,
        w * other.w - x * other.x - y * other.y - z * other.z,
    )

    internal operator fun times(factor: Double) = Quaternion(x * factor, y * factor, z * factor, w * factor)

    internal fun rotate(vector: Vector) = (this * Quaternion(vector.x, vector.y, vector.z, 0.0) * inverse).axis

    /** The same rotation, of unit length and with w >= 0. */
    internal fun normalised(): Quaternion {
        demand(isRotation) { "$this is no unit quaternion" }
        return this * ((if (w < 0) -1 else 1) / length)
    }

    /** That [share] of the shortest turn to [other]. */
    internal fun towards(other: Quaternion, share: Double): Quaternion {
        val turn = (inverse * other).normalised()
        return if (turn.axis.length == 0.0) this else this * about(turn.axis, turn.degrees * share)
    }

    companion object {
        val IDENTITY = Quaternion(0.0, 0.0, 0.0, 1.0)
        private const val UNIT_TOLERANCE = 0.02

        /** From `SensorEvent.values` of a rotation vector, or from `LENS_POSE_ROTATION`. */
        fun of(xyzw: FloatArray): Quaternion {
            demand(xyzw.size >= 4) { "a quaternion needs x, y, z and w, not ${xyzw.toList()}" }
            return Quaternion(xyzw[0].toDouble(), xyzw[1].toDouble(), xyzw[2].toDouble(), xyzw[3].toDouble())
        }

        internal fun about(axis: Vector, degrees: Double): Quaternion {
            val half = Math.toRadians(degrees) / 2
            val (x, y, z) = axis * (sin(half) / axis.length)
            return Quaternion(x, y, z, cos(half))
        }
    }
}
