package unglass.android

import android.hardware.camera2.CameraCharacteristics
import android.os.SystemClock
import unglass.core.LensPose
import unglass.core.Quaternion
import unglass.core.Size
import unglass.core.focal35mm
import unglass.core.shutterNanos

/** Null if the phone has no calibration of this camera, or says that it holds mere defaults. */
fun CameraCharacteristics.lensPose(): LensPose? {
    val calibrated = listOf(
        CameraCharacteristics.LENS_POSE_REFERENCE_PRIMARY_CAMERA,
        CameraCharacteristics.LENS_POSE_REFERENCE_GYROSCOPE,
        null, // which stands for the primary camera
    )
    if (get(CameraCharacteristics.LENS_POSE_REFERENCE) !in calibrated) return null
    val rotation = Quaternion.of(get(CameraCharacteristics.LENS_POSE_ROTATION) ?: return null)
    val translation = get(CameraCharacteristics.LENS_POSE_TRANSLATION)?.map { it.toDouble() } ?: return null
    return LensPose(rotation, translation).takeIf { rotation.isRotation && translation.all { it.isFinite() } }
}

/** Of a photo of that size, as the sensor lies, taken without zoom. */
fun CameraCharacteristics.focal35mm(photo: Size): Double? {
    val focal = get(CameraCharacteristics.LENS_INFO_AVAILABLE_FOCAL_LENGTHS)?.firstOrNull() ?: return null
    val sensor = get(CameraCharacteristics.SENSOR_INFO_PHYSICAL_SIZE) ?: return null
    return focal35mm(focal, sensor.width, sensor.height, photo).takeIf { it > 0 && it.isFinite() }
}

/** Call this in `onCaptureStarted`: it puts the timestamp given there on the clock of [AttitudeSensor]. */
fun CameraCharacteristics.onSensorClock(timestamp: Long): Long {
    val source = get(CameraCharacteristics.SENSOR_INFO_TIMESTAMP_SOURCE)
    val isRealtime = source == CameraCharacteristics.SENSOR_INFO_TIMESTAMP_SOURCE_REALTIME
    return shutterNanos(timestamp, isRealtime, SystemClock.elapsedRealtimeNanos(), System.nanoTime())
}
