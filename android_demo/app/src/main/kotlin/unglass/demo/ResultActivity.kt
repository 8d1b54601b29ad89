package unglass.demo

import android.app.Activity
import android.content.ClipData
import android.content.Context
import android.content.Intent
import android.content.pm.ActivityInfo
import android.graphics.Bitmap
import android.net.Uri
import android.os.Bundle
import unglass.android.Cleaned
import unglass.android.Picture
import unglass.core.Cancellation
import unglass.core.CaptureFolder
import unglass.core.Progress
import java.io.File
import kotlin.math.roundToInt

/** Cleans a capture or picked photos, and shows the result. All it needs is in its intent, so it can start over. */
class ResultActivity : Activity() {
    private class Shown(val cleaned: Cleaned, val before: Bitmap, val after: Bitmap)

    private val slider by lazy { BeforeAfterView(this) }
    private val status by lazy { statusLine() }
    private val bar by lazy { progressBar() }
    private val back by lazy { button("Cancel", ::finish) }
    private val save by lazy { button("Save", ::savePhoto).apply { isEnabled = false } }
    private val capture by lazy { intent.getStringExtra(CAPTURE)?.let { CaptureFolder(File(it)) } }
    private var job: Cancellation? = null
    private var cleaned: Cleaned? = null

    override fun onCreate(state: Bundle?) {
        super.onCreate(state)
        window.colorMode = ActivityInfo.COLOR_MODE_WIDE_COLOR_GAMUT
        val share = button("Share capture", ::shareCapture).apply { isVisible = capture != null }
        showScreen(slider, bar, status, row(back, save, share))
        job = app.worker.start(::showProgress, ::showResult, ::clean)
    }

    override fun onDestroy() {
        job?.cancel()
        super.onDestroy()
    }

    private fun clean(cancellation: Cancellation, report: (Progress) -> Unit): Shown {
        val views = capture?.run { listOf(Picture.of(view1), Picture.of(view2)) }
            ?: intent.clipData?.uris().orEmpty().map { Picture.of(this, it) }
        val before = views[0].preview(PREVIEW_SIDE)
        val cleaned = app.unglass.removeNow(
            views[0],
            views.getOrNull(1),
            capture?.read()?.pose(),
            cancellation = cancellation,
            onProgress = report,
        )
        return Shown(cleaned, before, cleaned.preview(PREVIEW_SIDE))
    }

    private fun showProgress(progress: Progress) {
        bar.show(progress)
        status.text = "Cleaning: ${progress.step}"
    }

    private fun showResult(result: Result<Shown>) {
        bar.isVisible = false
        back.text = "Back"
        val shown = result.getOrElse { return showFailure(it) }
        cleaned = shown.cleaned
        save.isEnabled = true
        slider.show(shown.before, shown.after)
        val verdict = shown.cleaned.unchanged?.let { "Left unchanged, because ${it.reason}." } ?: "Drag to compare."
        val confidence = shown.cleaned.confidence?.let { " Confidence: ${(it * 100).roundToInt()}%." }
        status.text = verdict + confidence.orEmpty()
    }

    private fun showFailure(error: Throwable) {
        status.text = error.asSentence()
    }

    /** Not cancelled with the screen: leaving it must not lose the photo. */
    private fun savePhoto() {
        val photo = cleaned ?: return
        save.isEnabled = false
        status.text = "Saving…"
        fun done(result: Result<Unit>) {
            save.isEnabled = result.isFailure
            status.text = result.exceptionOrNull()?.asSentence() ?: "Saved in $GALLERY_FOLDER."
        }
        app.worker.start(onDone = ::done) { _, _ -> applicationContext.saveToGallery(photo) }
    }

    private fun shareCapture() {
        capture?.let { share("${it.folder.name}.zip", ::showFailure, it::zipTo) }
    }

    companion object {
        private const val CAPTURE = "capture"
        private const val PREVIEW_SIDE = 2048

        fun forCapture(context: Context, folder: File): Intent =
            Intent(context, ResultActivity::class.java).putExtra(CAPTURE, folder.path)

        fun forPhotos(context: Context, uris: List<Uri>) = Intent(context, ResultActivity::class.java).apply {
            clipData = ClipData.newRawUri(null, uris[0]).apply { uris.drop(1).forEach { addItem(ClipData.Item(it)) } }
            addFlags(Intent.FLAG_GRANT_READ_URI_PERMISSION)
        }
    }
}

fun ClipData.uris(): List<Uri> = List(itemCount) { getItemAt(it).uri }
