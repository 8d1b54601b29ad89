package unglass.demo

import android.app.Activity
import android.view.Gravity
import android.view.View
import android.view.ViewGroup.LayoutParams.MATCH_PARENT
import android.view.ViewGroup.LayoutParams.WRAP_CONTENT
import android.widget.Button
import android.widget.LinearLayout
import android.widget.ProgressBar
import android.widget.TextView
import unglass.core.Progress
import unglass.core.UnglassException

fun View.dp(size: Int) = (size * resources.displayMetrics.density).toInt()

var View.isVisible: Boolean
    get() = visibility == View.VISIBLE
    set(shown) {
        visibility = if (shown) View.VISIBLE else View.GONE
    }

fun Activity.button(label: String, onClick: () -> Unit) = Button(this).apply {
    text = label
    isAllCaps = false
    setOnClickListener { onClick() }
}

fun Activity.statusLine() = TextView(this).apply {
    gravity = Gravity.CENTER
    minLines = 2 // so that the picture above does not jump as the text changes
    accessibilityLiveRegion = View.ACCESSIBILITY_LIVE_REGION_POLITE
    setPadding(dp(16), dp(8), dp(16), dp(8))
}

fun Activity.progressBar() = ProgressBar(this, null, android.R.attr.progressBarStyleHorizontal)

fun ProgressBar.show(now: Progress) {
    max = now.total
    progress = now.done
}

fun Activity.row(vararg views: View) = LinearLayout(this).apply {
    for (view in views) addView(view, LinearLayout.LayoutParams(0, MATCH_PARENT, 1f))
}

/** [main] takes the room that the views [below] leave. */
fun Activity.showScreen(main: View, vararg below: View) = setContentView(
    LinearLayout(this).apply {
        orientation = LinearLayout.VERTICAL
        fitsSystemWindows = true
        addView(main, LinearLayout.LayoutParams(MATCH_PARENT, 0, 1f))
        for (view in below) addView(view, LinearLayout.LayoutParams(MATCH_PARENT, WRAP_CONTENT))
    },
)

fun Throwable.asSentence() = if (this is UnglassException) "Sorry, $message." else "Something went wrong: $this"
