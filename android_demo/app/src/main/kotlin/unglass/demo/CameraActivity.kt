package unglass.demo

import android.Manifest.permission.CAMERA
import android.app.Activity
import android.content.ActivityNotFoundException
import android.content.Intent
import android.content.pm.PackageManager
import android.hardware.camera2.CameraManager
import android.net.Uri
import android.os.Bundle
import android.provider.Settings
import android.view.Gravity
import android.view.OrientationEventListener
import android.view.ViewGroup.LayoutParams.MATCH_PARENT
import android.widget.CheckBox
import android.widget.FrameLayout
import android.widget.Toast
import unglass.android.AttitudeSensor
import unglass.android.lensPose
import unglass.core.Cancellation
import unglass.core.Held
import unglass.core.Quaternion
import unglass.core.Shot
import unglass.demo.camera.CameraSession
import unglass.demo.camera.Frame
import unglass.demo.camera.PreviewView
import unglass.demo.camera.RearCamera
import java.io.File

/** The live preview, and the three ways to a pair: two shots, both lenses at once, or the gallery. */
class CameraActivity : Activity(), CameraSession.Listener {
    private var camera: RearCamera? = null
    private var preview: PreviewView? = null
    private val frame by lazy { FrameLayout(this) }
    private val hint by lazy { statusLine() }
    private val shutter by lazy { button("", ::onShutter) }
    private val startOver by lazy { button("Start over") { setFirst(null) } }
    private val bothLenses by lazy { CheckBox(this) }
    private val attitudes by lazy { AttitudeSensor(this, ::onAttitude) }
    private val turning by lazy {
        object : OrientationEventListener(this) {
            override fun onOrientationChanged(degrees: Int) {
                if (degrees != ORIENTATION_UNKNOWN) gravityHeld = Held.turnedBy(degrees)
            }
        }
    }

    private var resumed = false
    private var session: CameraSession? = null
    private var ready = false
    private var failure: String? = null
    private var gravityHeld: Held? = null
    private var first: Taken? = null
    private var turnedAway = false
    private var storing: Cancellation? = null
    private var unseen: File? = null

    private val permitted get() = checkSelfPermission(CAMERA) == PackageManager.PERMISSION_GRANTED

    override fun onCreate(state: Bundle?) {
        super.onCreate(state)
        bothLenses.text = "Both lenses"
        bothLenses.setOnClickListener { restartCamera() }
        val pick = button("Pick photos", ::pickPhotos)
        val selfTest = button("Self-test") { startActivity(Intent(this, SelfTestActivity::class.java)) }
        showScreen(frame, hint, row(shutter, startOver, bothLenses), row(pick, selfTest))
        if (state == null && !permitted) requestPermissions(arrayOf(CAMERA), ASKED_AT_LAUNCH)
    }

    override fun onResume() {
        super.onResume()
        resumed = true
        // Without the permission, Android hides the lenses' calibration.
        if (camera == null && permitted) findCamera()
        attitudes.start()
        turning.enable()
        restartCamera()
        showUnseen()
    }

    override fun onPause() {
        resumed = false
        attitudes.stop()
        turning.disable()
        restartCamera()
        super.onPause()
    }

    override fun onDestroy() {
        storing?.cancel()
        super.onDestroy()
    }

    override fun onRequestPermissionsResult(request: Int, permissions: Array<String>, results: IntArray) {
        // Once Android has stopped asking, the button can only lead to the settings.
        val refused = results.singleOrNull() == PackageManager.PERMISSION_DENIED
        if (request == ASKED_BY_BUTTON && refused && !shouldShowRequestPermissionRationale(CAMERA)) {
            startActivity(Intent(Settings.ACTION_APPLICATION_DETAILS_SETTINGS, Uri.parse("package:$packageName")))
        }
    }

    private fun findCamera() {
        val found = getSystemService(CameraManager::class.java)?.let(RearCamera::find) ?: return
        camera = found
        preview = PreviewView(this, found, ::restartCamera)
        frame.addView(preview, FrameLayout.LayoutParams(MATCH_PARENT, MATCH_PARENT, Gravity.CENTER))
    }

    /** Closes the camera, and opens it if all it needs is there. A first shot is dropped: its exposure is lost. */
    private fun restartCamera() {
        session?.close()
        session = null
        ready = false
        failure = null
        val found = camera
        val surface = preview?.surface
        if (resumed && found != null && surface != null) {
            val choices = if (bothLenses.isChecked) found.dualChoices else listOf(listOf(found.still))
            session = CameraSession(found, choices, surface, this)
        }
        setFirst(null)
    }

    private fun onShutter() {
        when {
            !permitted -> requestPermissions(arrayOf(CAMERA), ASKED_BY_BUTTON)
            failure != null -> restartCamera()
            else -> {
                // The second shot is framed as the first, even if the phone has tipped past a diagonal since.
                val byDisplay = Held.turnedBy(-90 * (frame.display?.rotation ?: 0))
                session?.takeStill(first?.let { Held(it.shot.orientation) } ?: gravityHeld ?: byDisplay)
                ready = false
                render()
            }
        }
    }

    override fun onReady() {
        ready = true
        render()
    }

    override fun onFailure(reason: String) {
        failure = reason
        ready = false
        setFirst(null)
    }

    override fun onStill(frames: List<Frame>, held: Held, nanos: Long) {
        val taken = listOfNotNull(first) + frames.map { frame ->
            val lensPose = if (frames.size > 1) frame.stream.lens.lensPose() else null
            Taken(frame, Shot(held.orientation, attitudes.at(nanos), lensPose))
        }
        ready = true
        if (taken.size == 1) return setFirst(taken[0])
        storing = app.worker.start(onDone = ::onStored) { _, _ -> applicationContext.storeCapture(taken[0], taken[1]) }
        setFirst(null)
    }

    private fun onStored(result: Result<File>) {
        storing = null
        render()
        unseen = result.onFailure { say(it.asSentence()) }.getOrNull()
        if (resumed) showUnseen() // Android lets no screen open from the background
    }

    private fun showUnseen() {
        unseen?.let { startActivity(ResultActivity.forCapture(this, it)) }
        unseen = null
    }

    private fun onAttitude(now: Quaternion) {
        val away = first?.shot?.attitude?.let { (it.inverse * now).degrees > MAX_TURN_DEGREES } ?: false
        if (away == turnedAway) return
        turnedAway = away
        render()
    }

    private fun setFirst(taken: Taken?) {
        first = taken
        turnedAway = false
        session?.lockExposure(taken != null)
        render()
    }

    private fun render() {
        shutter.isEnabled = !permitted || failure != null || ready && storing == null
        startOver.isVisible = first != null
        startOver.isEnabled = ready
        bothLenses.isVisible = first == null && !camera?.dualChoices.isNullOrEmpty()
        shutter.text = when {
            !permitted -> "Allow the camera"
            failure != null -> "Try again"
            bothLenses.isChecked -> "Take both photos"
            first == null -> "Take photo 1"
            else -> "Take photo 2"
        }
        hint.text = when {
            !permitted -> "unglass may not use the camera. You can still pick two photos."
            camera == null -> "This device has no rear camera. You can still pick two photos."
            failure != null -> "Sorry, $failure."
            !ready || storing != null -> "Hold still…"
            bothLenses.isChecked -> "One press takes a photo with each of two lenses."
            turnedAway -> "Aim at the same spot as for photo 1."
            first != null -> "Move a hand's width to the side, keep aiming at the same spot, and take photo 2."
            attitudes.isAvailable -> "Aim through the glass, and take photo 1."
            else -> "Aim through the glass, and take photo 1. With no gyroscope, the pose stays unknown."
        }
    }

    private fun pickPhotos() {
        val intent = Intent(Intent.ACTION_OPEN_DOCUMENT).addCategory(Intent.CATEGORY_OPENABLE).setType("image/*")
        try {
            startActivityForResult(intent.putExtra(Intent.EXTRA_ALLOW_MULTIPLE, true), PICKED)
            say("Select the photo to clean, and then the second view.")
        } catch (_: ActivityNotFoundException) {
            say("This device has no app for picking photos.")
        }
    }

    override fun onActivityResult(request: Int, result: Int, data: Intent?) {
        if (request != PICKED || result != RESULT_OK) return
        val uris = data?.clipData?.uris() ?: listOfNotNull(data?.data)
        if (uris.size in 1..2) startActivity(ResultActivity.forPhotos(this, uris)) else say("Pick two photos.")
    }

    private fun say(text: String) = Toast.makeText(this, text, Toast.LENGTH_LONG).show()

    private companion object {
        const val ASKED_AT_LAUNCH = 1
        const val ASKED_BY_BUTTON = 2
        const val PICKED = 3
        const val MAX_TURN_DEGREES = 10 // beyond this, much of view 1 is outside view 2
    }
}
