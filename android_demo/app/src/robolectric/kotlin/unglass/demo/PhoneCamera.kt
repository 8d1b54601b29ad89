package unglass.demo

import android.content.Context
import android.graphics.ImageFormat
import android.hardware.camera2.CameraCharacteristics
import android.hardware.camera2.CameraManager
import android.util.Size
import android.util.SizeF
import org.robolectric.Shadows.shadowOf
import org.robolectric.annotation.Implementation
import org.robolectric.annotation.Implements
import org.robolectric.shadow.api.Shadow
import org.robolectric.shadows.ShadowCameraCharacteristics
import org.robolectric.shadows.StreamConfigurationMapBuilder

/** Robolectric's own shadow knows no physical cameras. */
@Implements(CameraCharacteristics::class)
class ShadowMultiCamera : ShadowCameraCharacteristics() {
    var lenses = emptySet<String>()

    @Implementation
    fun getPhysicalCameraIds() = lenses
}

fun CameraCharacteristics.addLenses(vararg ids: String) = Shadow.extract<ShadowMultiCamera>(this).run {
    lenses = ids.toSet()
    val capability = CameraCharacteristics.REQUEST_AVAILABLE_CAPABILITIES_LOGICAL_MULTI_CAMERA
    set(CameraCharacteristics.REQUEST_AVAILABLE_CAPABILITIES, intArrayOf(capability))
}

/** Gives the simulated phone a rear camera of that focal length, as for 35 mm film, whose lens lies [x] m aside. */
fun Context.addCamera(id: String, focal35mm: Float, x: Float = 0f): CameraCharacteristics {
    val outputs = StreamConfigurationMapBuilder.newBuilder()
    for (size in listOf(Size(4000, 3000), Size(1920, 1080), Size(1440, 1080))) {
        outputs.addOutputSize(size)
        outputs.addOutputSize(ImageFormat.YUV_420_888, size).addOutputSize(BLOB, size)
    }
    val camera = ShadowCameraCharacteristics.newCameraCharacteristics()
    shadowOf(camera).apply {
        set(CameraCharacteristics.LENS_FACING, CameraCharacteristics.LENS_FACING_BACK)
        set(CameraCharacteristics.SENSOR_ORIENTATION, 90)
        set(CameraCharacteristics.SCALER_STREAM_CONFIGURATION_MAP, outputs.build())
        set(CameraCharacteristics.SENSOR_INFO_PHYSICAL_SIZE, SizeF(6.9228f, 5.1921f)) // a fifth of film's diagonal
        set(CameraCharacteristics.LENS_INFO_AVAILABLE_FOCAL_LENGTHS, floatArrayOf(focal35mm / 5))
        set(CameraCharacteristics.LENS_POSE_ROTATION, floatArrayOf(0.70711f, -0.70711f, 0f, 0f))
        set(CameraCharacteristics.LENS_POSE_TRANSLATION, floatArrayOf(x, 0f, 0f))
    }
    shadowOf(getSystemService(CameraManager::class.java)).addCamera(id, camera)
    return camera
}

private const val BLOB = 0x21 // the camera service's own name for JPEG
