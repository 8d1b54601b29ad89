package unglass.android

import android.content.Context
import android.hardware.Sensor
import android.hardware.SensorEvent
import android.hardware.SensorEventListener
import android.hardware.SensorManager
import unglass.core.AttitudeStream
import unglass.core.Quaternion

/** Records how the phone is turned, on the clock of `SystemClock.elapsedRealtimeNanos`. */
class AttitudeSensor(context: Context, private val onSample: (Quaternion) -> Unit = {}) {
    private val manager = context.getSystemService(SensorManager::class.java)

    // The plain rotation vector follows the compass, which wanders. Without a gyroscope, it is worse than no pose.
    private val sensor = manager?.takeIf { it.getDefaultSensor(Sensor.TYPE_GYROSCOPE) != null }?.run {
        getDefaultSensor(Sensor.TYPE_GAME_ROTATION_VECTOR) ?: getDefaultSensor(Sensor.TYPE_ROTATION_VECTOR)
    }
    private val stream = AttitudeStream()
    private val listener = object : SensorEventListener {
        override fun onSensorChanged(event: SensorEvent) {
            stream.add(event.timestamp, Quaternion.of(event.values))
            stream.latest?.let(onSample)
        }

        override fun onAccuracyChanged(sensor: Sensor, accuracy: Int) {}
    }

    val isAvailable get() = sensor != null

    /** The sensor may choose a new heading at each start, so never relate attitudes from before and after one. */
    fun start() {
        stream.clear()
        if (sensor != null) manager?.registerListener(listener, sensor, PERIOD_MICROSECONDS)
    }

    fun stop() {
        manager?.unregisterListener(listener)
    }

    /** Null if the phone has no such sensor, or it has no samples around that time. */
    fun at(nanos: Long): Quaternion? = stream.at(nanos)

    private companion object {
        const val PERIOD_MICROSECONDS = 10_000
    }
}
