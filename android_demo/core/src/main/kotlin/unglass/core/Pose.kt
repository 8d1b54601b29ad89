package unglass.core

import kotlin.math.abs

/**
 * Camera 2 in camera 1's axes: x right, y down, z forward, of the upright photo.
 * [direction] points to camera 2's centre; it is scaled to unit length, and zeros mean unknown.
 */
class Pose(direction: Vector = Vector.ZERO, rotation: Quaternion = Quaternion.IDENTITY) {
    val direction = if (direction.length == 0.0) Vector.ZERO else direction * (1 / direction.length)
    val rotation = rotation.normalised()

    init {
        demand(direction.length.isFinite()) { "a pose needs a finite direction, not $direction" }
    }

    operator fun component1() = direction

    operator fun component2() = rotation

    /** The same pose after both photos are turned a quarter counter-clockwise. */
    internal fun turnedLeft() = Pose(direction.run { Vector(y, -x, z) }, rotation.run { Quaternion(y, -x, z, w) })

    override fun toString() = "Pose(direction=$direction, rotation=$rotation)"

    companion object {
        /** The 24 turns that take each axis onto an axis, each with both signs. */
        private val RIGHT_ANGLES by lazy {
            val parts = listOf(-1.0, 0.0, 1.0)
            buildList {
                for (x in parts) for (y in parts) for (z in parts) for (w in parts) {
                    if (listOf(x, y, z, w).count { it != 0.0 } in listOf(1, 2, 4)) add(Quaternion(x, y, z, w))
                }
            }.map { it * (1 / it.length) }
        }

        /** From the device's rotations to the world at two shutters, and its [step] in the world, if that is known. */
        fun between(
            first: Quaternion,
            second: Quaternion,
            held: Held = Held(),
            heldSecond: Held = held,
            step: Vector = Vector.ZERO,
        ): Pose {
            demand(held.isMirrored == heldSecond.isMirrored) {
                "one photo is mirrored and the other is not, so no pose relates them"
            }
            val worldToPhoto = held.deviceToPhoto * first.normalised().inverse
            return Pose(
                worldToPhoto.rotate(step) * (if (held.isMirrored) -1.0 else 1.0),
                worldToPhoto * second.normalised() * heldSecond.deviceToPhoto.inverse,
            )
        }

        /** From the calibrations of two cameras of one phone. */
        fun between(first: LensPose, second: LensPose, held: Held = Held(), heldSecond: Held = held): Pose {
            val (x, y, z) = second.translation.zip(first.translation, Double::minus)
            return between(tilt(first), tilt(second), held, heldSecond, Vector(x, y, z))
        }

        /** Sensors may be mounted a quarter or half turn apart, which making each photo upright undoes. */
        private fun tilt(lens: LensPose): Quaternion {
            val toDevice = lens.rotation.normalised().inverse
            return RIGHT_ANGLES.map { toDevice * it }.maxBy { abs(it.w) }
        }
    }
}
