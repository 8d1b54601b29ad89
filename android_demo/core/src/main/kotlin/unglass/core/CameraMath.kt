package unglass.core

import kotlin.math.hypot
import kotlin.math.min

private const val MAX_SHUTTER_AGE_NANOS = 1_000_000_000L

/** For a [photo] that is the largest centred crop of a sensor of that width and height, in millimetres. */
fun focal35mm(focalMm: Float, sensorWidthMm: Float, sensorHeightMm: Float, photo: Size): Double {
    val pixelMm = min(sensorWidthMm / photo.width, sensorHeightMm / photo.height)
    return focalMm * FILM_DIAGONAL_MM / (pixelMm * hypot(photo.width.toDouble(), photo.height.toDouble()))
}

/**
 * A camera's timestamp on the clock of the motion sensors, given that clock and the uptime as the shutter is reported.
 * A camera whose timestamps are not `REALTIME` nearly always counts uptime, which stops in sleep. If its timestamp
 * does not fit that either, the time of the report is the best that is known.
 */
fun shutterNanos(timestamp: Long, isRealtime: Boolean, realtimeNow: Long, uptimeNow: Long): Long = when {
    isRealtime -> timestamp
    uptimeNow - timestamp in 0..MAX_SHUTTER_AGE_NANOS -> realtimeNow - (uptimeNow - timestamp)
    else -> realtimeNow
}
