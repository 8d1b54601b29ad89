package unglass.demo

import android.content.Context
import android.graphics.Bitmap
import android.graphics.Canvas
import android.graphics.Color
import android.graphics.Paint
import android.graphics.RectF
import android.view.MotionEvent
import android.view.View

/** The original to the left of a line that follows the finger, and the cleaned photo to its right. */
class BeforeAfterView(context: Context) : View(context) {
    private var pictures: Pair<Bitmap, Bitmap>? = null
    private var split = 0.5f
    private val frame = RectF()
    private val paint = Paint(Paint.FILTER_BITMAP_FLAG or Paint.ANTI_ALIAS_FLAG).apply {
        color = Color.WHITE
        strokeWidth = dp(2).toFloat()
    }

    init {
        contentDescription = "The photo before, on the left, and after, on the right. Drag to compare."
    }

    fun show(before: Bitmap, after: Bitmap) {
        pictures = before to after
        invalidate()
    }

    override fun onDraw(canvas: Canvas) {
        val (before, after) = pictures ?: return
        val scale = minOf(width.toFloat() / after.width, height.toFloat() / after.height)
        frame.set(0f, 0f, after.width * scale, after.height * scale)
        frame.offset((width - frame.width()) / 2, (height - frame.height()) / 2)
        val line = frame.left + split * frame.width()

        canvas.drawBitmap(after, null, frame, paint)
        canvas.save()
        canvas.clipRect(frame.left, frame.top, line, frame.bottom)
        canvas.drawBitmap(before, null, frame, paint)
        canvas.restore()
        canvas.drawLine(line, frame.top, line, frame.bottom, paint)
        canvas.drawCircle(line, frame.centerY(), dp(12).toFloat(), paint)
    }

    override fun onTouchEvent(event: MotionEvent): Boolean {
        if (frame.isEmpty) return false
        split = ((event.x - frame.left) / frame.width()).coerceIn(0f, 1f)
        invalidate()
        return true
    }
}
