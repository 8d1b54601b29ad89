package unglass.demo.camera

import android.hardware.camera2.CameraCaptureSession
import android.hardware.camera2.CameraDevice
import android.hardware.camera2.CaptureFailure
import android.hardware.camera2.CaptureRequest
import android.hardware.camera2.CaptureResult
import android.hardware.camera2.TotalCaptureResult
import android.hardware.camera2.params.OutputConfiguration
import android.hardware.camera2.params.SessionConfiguration
import android.media.ImageReader
import android.os.Handler
import android.os.HandlerThread
import android.os.Looper
import android.view.Surface
import unglass.android.onSensorClock
import unglass.core.Held

private const val STILL_TIMEOUT_MS = 10_000L
private val JPEG_DEGREES = mapOf(1 to 0, 6 to 90, 3 to 180, 8 to 270)

// One thread for all sessions, so that each is closed before the next opens, and late callbacks still have a home.
private val cameraThread by lazy { Handler(HandlerThread("camera").apply { start() }.looper) }

/**
 * An open camera with a preview, and the first of the [choices] of still streams that the phone accepts.
 * Call it on the main thread, where the [listener] hears from it until [close]. After a failure, make a new one.
 */
class CameraSession(
    private val camera: RearCamera,
    private val choices: List<List<Stream>>,
    private val preview: Surface,
    private val listener: Listener,
) : AutoCloseable {
    interface Listener {
        fun onReady()

        /** A frame from each stream, and the middle of the exposure on the motion sensors' clock. */
        fun onStill(frames: List<Frame>, held: Held, nanos: Long)

        fun onFailure(reason: String)
    }

    private class Still(val held: Held, streams: Int) {
        val frames = arrayOfNulls<Frame>(streams)
        var startNanos = 0L
        var exposureNanos: Long? = null
    }

    private val main = Handler(Looper.getMainLooper())

    @Volatile
    private var closed = false

    // These belong to the camera's thread.
    private var released = false
    private var device: CameraDevice? = null
    private var session: CameraCaptureSession? = null
    private var streams = emptyList<Stream>()
    private var readers = emptyList<ImageReader>()
    private var still: Still? = null
    private var locked = false

    private val deviceCallback = object : CameraDevice.StateCallback() {
        override fun onOpened(opened: CameraDevice) {
            device = opened
            if (released) opened.close() else guarded { configure(opened, 0) }
        }

        override fun onDisconnected(lost: CameraDevice) = lose(lost, "another app took the camera")

        override fun onError(lost: CameraDevice, error: Int) = lose(lost, "the camera is busy or failed (error $error)")

        private fun lose(lost: CameraDevice, reason: String) {
            lost.close()
            fail(reason)
        }
    }

    init {
        onCameraThread { camera.manager.openCamera(camera.id, deviceCallback, cameraThread) }
    }

    /** Holds exposure and white balance, so that two shots differ by their viewpoints alone. */
    fun lockExposure(lock: Boolean) = onCameraThread {
        locked = lock
        repeatPreview()
    }

    fun takeStill(held: Held) = onCameraThread {
        val ready = checkNotNull(session) { "the camera is not ready" }
        val taking = Still(held, streams.size).also { still = it }
        val request = request(ready, CameraDevice.TEMPLATE_STILL_CAPTURE, readers.map { it.surface })
        request[CaptureRequest.JPEG_ORIENTATION] = JPEG_DEGREES.getValue(held.exifTag(camera.still.sensorDegrees))
        // A buffered frame would be from before the press, perhaps while the phone still moved.
        request[CaptureRequest.CONTROL_ENABLE_ZSL] = false
        ready.capture(request.build(), StillCallback(taking), cameraThread)
        cameraThread.postDelayed({ if (still === taking) fail("the camera gave no photo") }, STILL_TIMEOUT_MS)
    }

    override fun close() {
        closed = true
        cameraThread.post(::release)
    }

    private fun configure(device: CameraDevice, choice: Int) {
        readers.forEach { it.close() }
        streams = choices.getOrNull(choice) ?: return fail("the phone does not accept these camera streams")
        readers = streams.mapIndexed { index, stream ->
            ImageReader.newInstance(stream.size.width, stream.size.height, stream.format, 2).apply {
                setOnImageAvailableListener({ guarded { receive(it, index) } }, cameraThread)
            }
        }
        val outputs = readers.zip(streams) { reader, stream ->
            OutputConfiguration(reader.surface).apply { setPhysicalCameraId(stream.physicalId) }
        } + OutputConfiguration(preview)
        val callback = object : CameraCaptureSession.StateCallback() {
            override fun onConfigured(configured: CameraCaptureSession) = guarded {
                session = configured
                repeatPreview()
                tell { onReady() }
            }

            override fun onConfigureFailed(refused: CameraCaptureSession) = guarded { configure(device, choice + 1) }
        }
        val regular = SessionConfiguration.SESSION_REGULAR
        device.createCaptureSession(SessionConfiguration(regular, outputs, { cameraThread.post(it) }, callback))
    }

    private fun repeatPreview() {
        val ready = session ?: return
        ready.setRepeatingRequest(request(ready, CameraDevice.TEMPLATE_PREVIEW, listOf(preview)).build(), null, null)
    }

    /** The templates focus continuously. This exposure mode has no flash, which the glass would throw back. */
    private fun request(session: CameraCaptureSession, template: Int, targets: List<Surface>) =
        session.device.createCaptureRequest(template).apply {
            targets.forEach(::addTarget)
            set(CaptureRequest.CONTROL_AE_MODE, CaptureRequest.CONTROL_AE_MODE_ON)
            set(CaptureRequest.CONTROL_AE_LOCK, locked)
            set(CaptureRequest.CONTROL_AWB_LOCK, locked)
        }

    private inner class StillCallback(private val taking: Still) : CameraCaptureSession.CaptureCallback() {
        override fun onCaptureStarted(of: CameraCaptureSession, request: CaptureRequest, time: Long, frame: Long) {
            taking.startNanos = camera.characteristics.onSensorClock(time)
        }

        override fun onCaptureCompleted(of: CameraCaptureSession, request: CaptureRequest, result: TotalCaptureResult) {
            taking.exposureNanos = result[CaptureResult.SENSOR_EXPOSURE_TIME] ?: 0
            deliverIfWhole()
        }

        override fun onCaptureFailed(of: CameraCaptureSession, request: CaptureRequest, failure: CaptureFailure) =
            fail("the camera lost the photo")
    }

    private fun receive(reader: ImageReader, index: Int) {
        reader.acquireNextImage()?.use { still?.frames?.set(index, Frame(streams[index], it.toJpeg())) }
        deliverIfWhole()
    }

    /** The images and the result come in any order. */
    private fun deliverIfWhole() {
        val taking = still ?: return
        val exposure = taking.exposureNanos ?: return
        val frames = taking.frames.map { it ?: return }
        still = null
        tell { onStill(frames, taking.held, taking.startNanos + exposure / 2) }
    }

    private fun onCameraThread(action: () -> Unit) {
        cameraThread.post { guarded(action) }
    }

    /** Camera2 throws several unrelated kinds when the camera or the permission goes away during a call. */
    private fun guarded(action: () -> Unit) {
        try {
            if (!released) action()
        } catch (error: Exception) {
            fail("the camera failed: ${error.message}")
        }
    }

    private fun fail(reason: String) {
        if (!released) tell { onFailure(reason) }
        release()
    }

    private fun release() {
        released = true
        still = null
        device?.close()
        readers.forEach { it.close() }
    }

    private fun tell(message: Listener.() -> Unit) {
        main.post { if (!closed) listener.message() }
    }
}
