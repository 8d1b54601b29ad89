package unglass.demo.camera

import android.graphics.ImageFormat
import android.hardware.camera2.CameraAccessException
import android.hardware.camera2.CameraCharacteristics
import android.hardware.camera2.CameraManager
import android.hardware.camera2.CameraMetadata.REQUEST_AVAILABLE_CAPABILITIES_LOGICAL_MULTI_CAMERA
import android.hardware.camera2.CameraMetadata.REQUEST_AVAILABLE_CAPABILITIES_MONOCHROME
import android.util.Size
import android.view.SurfaceHolder
import unglass.android.focal35mm
import kotlin.math.abs

/** One kind of still from one lens. */
class Stream(val lens: CameraCharacteristics, val size: Size, val format: Int, val physicalId: String? = null) {
    val isJpeg get() = format == ImageFormat.JPEG
    val sensorDegrees get() = lens[CameraCharacteristics.SENSOR_ORIENTATION] ?: 90
}

/** The phone's main rear camera, and the streams to ask of it. */
class RearCamera private constructor(
    val manager: CameraManager,
    val id: String,
    val characteristics: CameraCharacteristics,
    val still: Stream,
) {
    private val outputs = characteristics[CameraCharacteristics.SCALER_STREAM_CONFIGURATION_MAP]

    val previewSize: Size = outputs?.getOutputSizes(SurfaceHolder::class.java).orEmpty()
        .filter { it.width <= 1920 && it.height <= 1080 } // the most that is guaranteed
        .run { filter(::hasStillsShape).ifEmpty { this } }
        .maxByOrNull { it.area } ?: Size(640, 480)

    /**
     * Pairs of streams from two lenses, the best first; empty if the phone exposes no second lens. Phones are likeliest
     * to accept two physical streams in YUV and of one size, and some accept only small ones.
     */
    val dualChoices: List<List<Stream>> = twoLenses()?.let { lenses ->
        val sizes = (lenses.values + characteristics).map { it.sizes(ImageFormat.YUV_420_888).toSet() }
            .reduce { common, more -> common intersect more }
            .filter(::hasStillsShape)
        listOf(13_000_000, previewSize.area)
            .mapNotNull { limit -> sizes.filter { it.area <= limit }.maxByOrNull { it.area } }
            .distinct()
            .map { size -> lenses.map { (id, lens) -> Stream(lens, size, ImageFormat.YUV_420_888, id) } }
    }.orEmpty()

    /** The main lens, then the widest other, which is likeliest to see all that the main one does. */
    private fun twoLenses(): Map<String, CameraCharacteristics>? {
        if (!characteristics.can(REQUEST_AVAILABLE_CAPABILITIES_LOGICAL_MULTI_CAMERA)) return null
        fun CameraCharacteristics.focal() = focal35mm(unglass.core.Size(still.size.width, still.size.height))
        val own = characteristics.focal() ?: return null
        val lenses = characteristics.physicalCameraIds.associateWith(manager::getCameraCharacteristics)
            .filterValues { !it.can(REQUEST_AVAILABLE_CAPABILITIES_MONOCHROME) }
            .filterValues { it.sizes(ImageFormat.YUV_420_888).isNotEmpty() }
        val focals = lenses.mapNotNull { (id, lens) -> lens.focal()?.let { id to it } }.toMap()
        val main = focals.minByOrNull { abs(it.value - own) }?.key ?: return null
        val other = (focals - main).minByOrNull { it.value }?.key ?: return null
        return listOf(main, other).associateWith(lenses::getValue)
    }

    private fun hasStillsShape(size: Size) =
        abs(size.width.toDouble() / size.height - still.size.width.toDouble() / still.size.height) < 0.02

    companion object {
        /** Null if the phone has none that can be used. */
        fun find(manager: CameraManager): RearCamera? = try {
            manager.cameraIdList.firstNotNullOfOrNull { id ->
                val camera = manager.getCameraCharacteristics(id)
                camera.sizes(ImageFormat.JPEG).maxByOrNull { it.area }
                    ?.takeIf { camera[CameraCharacteristics.LENS_FACING] == CameraCharacteristics.LENS_FACING_BACK }
                    ?.let { RearCamera(manager, id, camera, Stream(camera, it, ImageFormat.JPEG)) }
            }
        } catch (_: CameraAccessException) {
            null
        }
    }
}

private val Size.area get() = width * height

private fun CameraCharacteristics.sizes(format: Int) =
    get(CameraCharacteristics.SCALER_STREAM_CONFIGURATION_MAP)?.getOutputSizes(format).orEmpty().toList()

private fun CameraCharacteristics.can(capability: Int) =
    get(CameraCharacteristics.REQUEST_AVAILABLE_CAPABILITIES)?.contains(capability) == true
