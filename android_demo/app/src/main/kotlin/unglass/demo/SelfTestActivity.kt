package unglass.demo

import android.app.Activity
import android.graphics.Typeface
import android.os.Bundle
import android.widget.ScrollView
import android.widget.TextView
import unglass.core.Cancellation
import unglass.core.Progress
import unglass.core.SelfTestReport

/** Parity with PyTorch, and time, for each stage and compute unit on this phone. */
class SelfTestActivity : Activity() {
    private val table by lazy { TextView(this) }
    private val status by lazy { statusLine() }
    private val bar by lazy { progressBar() }
    private val again by lazy { button("Run again", ::start) }
    private val share by lazy { button("Share JSON", ::shareReport) }
    private var job: Cancellation? = null
    private var report: SelfTestReport? = null

    override fun onCreate(state: Bundle?) {
        super.onCreate(state)
        table.apply {
            typeface = Typeface.MONOSPACE
            textSize = 12f
            keepScreenOn = true
            setPadding(dp(16), dp(16), dp(16), dp(16))
        }
        showScreen(ScrollView(this).apply { addView(table) }, bar, status, row(again, share))
    }

    override fun onStart() {
        super.onStart()
        if (report == null) start()
    }

    /** Android slows an app in the background, so the times would mislead: it starts over on return. */
    override fun onStop() {
        job?.cancel()
        super.onStop()
    }

    private fun start() {
        show(null, running = true)
        job = app.unglass.selfTest(::showProgress) { result ->
            show(result.getOrNull(), running = false)
            result.onFailure(::showFailure)
        }
    }

    private fun show(finished: SelfTestReport?, running: Boolean) {
        report = finished
        table.text = finished?.toText()
        status.text = null
        bar.isVisible = running
        again.isEnabled = !running
        share.isEnabled = finished != null
    }

    private fun showProgress(progress: Progress) {
        bar.show(progress)
        status.text = progress.step
    }

    private fun showFailure(error: Throwable) {
        status.text = error.asSentence()
    }

    private fun shareReport() {
        val json = report?.toJson() ?: return
        share("self-test-${timestamp()}.json", ::showFailure) { it.writeText(json) }
    }
}
