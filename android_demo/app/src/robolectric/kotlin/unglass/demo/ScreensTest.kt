package unglass.demo

import android.Manifest.permission.CAMERA
import android.app.Activity
import android.content.ClipData
import android.content.Intent
import android.graphics.Bitmap
import android.graphics.Canvas
import android.graphics.ImageFormat
import android.graphics.SurfaceTexture
import android.hardware.Sensor
import android.hardware.SensorManager
import android.hardware.camera2.CameraCharacteristics
import android.hardware.camera2.CameraManager
import android.net.Uri
import android.provider.MediaStore
import android.util.Size
import android.view.Surface
import android.view.SurfaceHolder
import android.view.SurfaceView
import android.view.View
import android.view.ViewGroup
import android.widget.TextView
import org.robolectric.Robolectric
import org.robolectric.RuntimeEnvironment
import org.robolectric.Shadows.shadowOf
import org.robolectric.shadows.SensorEventBuilder
import org.robolectric.shadows.ShadowSensor
import unglass.android.Picture
import unglass.core.CaptureFolder
import unglass.core.Held
import unglass.demo.camera.Frame
import unglass.demo.camera.RearCamera
import unglass.demo.camera.Stream
import java.io.File
import kotlin.math.cos
import kotlin.math.sin
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertNotNull
import kotlin.test.assertNull
import kotlin.test.assertTrue

/** The simulated camera opens and configures, but takes no pictures: the tests hand over the stills. */
class ScreensTest : OnAndroid() {
    private inline fun <reified A : Activity> launch(intent: Intent? = null) =
        Robolectric.buildActivity(A::class.java, intent).setup()

    private val View.family: List<View>
        get() = listOf(this) + if (this is ViewGroup) List(childCount) { getChildAt(it).family }.flatten() else listOf()

    private fun Activity.shown(words: String) =
        window.decorView.family.filterIsInstance<TextView>().find { it.isShown && words in it.text }

    private fun Activity.await(words: String) = waitUntil { shown(words)?.isEnabled == true }

    private fun Activity.press(label: String) = await(label).also { shown(label)!!.performClick() }

    private fun Activity.nextIntent() = waitUntil { shadowOf(this).peekNextStartedActivity() != null }
        .let { shadowOf(this).nextStartedActivity }

    private fun Activity.sharedFile(): ByteArray {
        val sent = nextIntent().getParcelableExtra(Intent.EXTRA_INTENT, Intent::class.java)!!
        val uri = sent.getParcelableExtra(Intent.EXTRA_STREAM, Uri::class.java)!!
        assertEquals(sent.type, contentResolver.getType(uri))
        return contentResolver.openInputStream(uri)!!.use { it.readBytes() }
    }

    private fun Activity.screenshot(name: String) {
        val screen = window.decorView
        val bitmap = Bitmap.createBitmap(screen.width, screen.height, Bitmap.Config.ARGB_8888)
        screen.draw(Canvas(bitmap))
        file("screen-$name.png").outputStream().use { bitmap.compress(Bitmap.CompressFormat.PNG, 100, it) }
    }

    private fun Activity.makeSurface() {
        val holder = shadowOf(window.decorView.family.filterIsInstance<SurfaceView>().single()).fakeSurfaceHolder
        val surface = Surface(SurfaceTexture(0))
        val withSurface = object : SurfaceHolder by holder {
            override fun getSurface() = surface
        }
        holder.callbacks.forEach { it.surfaceChanged(withSurface, 0, 1440, 1080) }
    }

    private fun still(name: String, lens: CameraCharacteristics) =
        Frame(Stream(lens, Size(512, 384), ImageFormat.JPEG), file(name).readBytes())

    @Test
    fun `two shots are guided, cleaned, saved and shared`() {
        shadowOf(app).grantPermissions(CAMERA)
        val lens = app.addCamera("0", 24f)
        val sensors = shadowOf(app.getSystemService(SensorManager::class.java))
        val rotation = ShadowSensor.newInstance(Sensor.TYPE_GAME_ROTATION_VECTOR).also(sensors::addSensor)
        sensors.addSensor(ShadowSensor.newInstance(Sensor.TYPE_GYROSCOPE))
        fun turn(nanos: Long, degrees: Double) {
            val half = Math.toRadians(degrees / 2).toFloat()
            val event = SensorEventBuilder.newBuilder().setSensor(rotation).setTimestamp(nanos)
            sensors.sendSensorEventToListeners(event.setValues(floatArrayOf(sin(half), 0f, 0f, cos(half))).build())
        }

        val camera = launch<CameraActivity>().get()
        camera.makeSurface()
        camera.press("Take photo 1")
        turn(100, 0.0)
        camera.onStill(listOf(still("view1.jpg", lens)), Held(1), 100)
        turn(200, 10.0)
        camera.await("Aim at the same spot")
        turn(300, 2.0)
        camera.await("Move a hand's width")
        waitUntil { camera.shown("Start over")!!.width > 0 }
        camera.screenshot("camera")
        turn(400, 0.0)
        camera.press("Take photo 2")
        camera.onStill(listOf(still("view2.jpg", lens)), Held(1), 350)

        val result = launch<ResultActivity>(camera.nextIntent()).get()
        result.await("Drag to compare. Confidence: ")
        result.screenshot("result")
        result.press("Share capture")
        file("shared.zip").writeBytes(result.sharedFile()) // Python runs it

        val gallery = file("gallery.jpg")
        val entry = Uri.withAppendedPath(MediaStore.Images.Media.EXTERNAL_CONTENT_URI, "1")
        shadowOf(app.contentResolver).registerOutputStream(entry, gallery.outputStream())
        result.press("Save")
        result.await("Saved in Pictures/unglass")
    }

    @Test
    fun `both lenses give their calibration, and an upright tag`() {
        shadowOf(app).grantPermissions(CAMERA)
        app.addCamera("0", 24f).addLenses("2", "3", "4")
        app.addCamera("2", 70f, x = -0.01f)
        app.addCamera("3", 13f, x = 0.015f)
        app.addCamera("4", 24f)
        val choices = RearCamera.find(app.getSystemService(CameraManager::class.java)!!)!!.dualChoices
        val streams = choices.flatten().map { "${it.physicalId} ${it.size.width}" }
        assertEquals(listOf("4 4000", "3 4000", "4 1440", "3 1440"), streams)

        val camera = launch<CameraActivity>().get().apply { makeSurface() }
        camera.press("Both lenses")
        camera.press("Take both photos")
        val frames = choices[0].mapIndexed { index, stream -> Frame(stream, file("view${index + 1}.jpg").readBytes()) }
        camera.onStill(frames, Held(6), 0)
        val pair = CaptureFolder(File(camera.nextIntent().getStringExtra("capture")!!))
        assertEquals(1.0, pair.read().pose()!!.direction.x, 1e-6)
        assertEquals(384 to 512, Picture.of(pair.view2).preview(512).run { width to height })
    }

    @Test
    fun `a first shot survives rotation, but not the background or a failure`() {
        shadowOf(app).grantPermissions(CAMERA)
        val lens = app.addCamera("0", 24f)
        val screen = launch<CameraActivity>()
        val camera = screen.get().apply { makeSurface() }
        camera.await("With no gyroscope")
        camera.onStill(listOf(still("view1.jpg", lens)), Held(), 0)
        camera.await("Take photo 2")
        RuntimeEnvironment.setQualifiers("+land")
        screen.configurationChange()
        assertNotNull(screen.get().shown("Take photo 2"))
        screen.pause().resume()
        camera.await("Take photo 1")
        camera.onFailure("another app took the camera")
        camera.press("Try again")
        camera.await("Take photo 1")
    }

    @Test
    fun `without the permission, photos can still be picked`() {
        val camera = launch<CameraActivity>().get()
        assertEquals(listOf(CAMERA), shadowOf(camera).lastRequestedPermission.requestedPermissions.toList())
        shadowOf(camera).clearNextStartedActivities()
        assertNotNull(camera.shown("may not use the camera"))
        camera.press("Pick photos")
        val picked = ClipData.newRawUri(null, Uri.fromFile(file("view1.jpg"))).apply { addItem(getItemAt(0)) }
        shadowOf(camera).receiveResult(camera.nextIntent(), Activity.RESULT_OK, Intent().apply { clipData = picked })
        val result = launch<ResultActivity>(camera.nextIntent()).get()
        result.await("Left unchanged, because the photos are the same")
        assertNull(result.shown("Share capture"))
    }

    @Test
    fun `the self-test shows its table and shares JSON`() {
        val screen = launch<SelfTestActivity>().get()
        screen.press("Share JSON")
        screen.screenshot("self-test")
        assertNotNull(screen.shown("PASSED"))
        assertTrue("\"run_ms\"" in String(screen.sharedFile()))
    }
}
