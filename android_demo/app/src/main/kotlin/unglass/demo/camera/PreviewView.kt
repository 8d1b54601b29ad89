package unglass.demo.camera

import android.content.Context
import android.view.Surface
import android.view.SurfaceHolder
import android.view.SurfaceView

/** The live picture, whole and undistorted. Android turns a SurfaceView's content with the display. */
class PreviewView(context: Context, camera: RearCamera, private val onChange: () -> Unit) : SurfaceView(context) {
    private val size = camera.previewSize
    private val sensorDegrees = camera.still.sensorDegrees

    /** Null until there is one of the size that the camera needs. */
    var surface: Surface? = null
        private set(value) {
            if (field == value) return
            field = value
            onChange()
        }

    init {
        keepScreenOn = true
        holder.setFixedSize(size.width, size.height)
        holder.addCallback(
            object : SurfaceHolder.Callback {
                override fun surfaceCreated(holder: SurfaceHolder) {}

                override fun surfaceChanged(holder: SurfaceHolder, format: Int, width: Int, height: Int) {
                    surface = holder.surface.takeIf { width == size.width && height == size.height }
                }

                override fun surfaceDestroyed(holder: SurfaceHolder) {
                    surface = null
                }
            },
        )
    }

    override fun onMeasure(widthSpec: Int, heightSpec: Int) {
        val onItsSide = (sensorDegrees / 90 + (display?.rotation ?: Surface.ROTATION_0)) % 2 == 1
        val aspect = if (onItsSide) size.height.toFloat() / size.width else size.width.toFloat() / size.height
        val width = minOf(MeasureSpec.getSize(widthSpec).toFloat(), MeasureSpec.getSize(heightSpec) * aspect)
        setMeasuredDimension(width.toInt(), (width / aspect).toInt())
    }
}
