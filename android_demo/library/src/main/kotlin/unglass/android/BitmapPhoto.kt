package unglass.android

import android.graphics.Bitmap
import android.graphics.BlendMode
import android.graphics.Canvas
import android.graphics.ColorSpace
import android.graphics.Matrix
import android.graphics.Paint
import android.graphics.Rect
import android.media.ExifInterface
import android.os.Build
import unglass.core.Photo
import unglass.core.Size

private val SRGB = ColorSpace.get(ColorSpace.Named.SRGB)

/**
 * A bitmap that is loaded when first read. The [callers] bitmap is never recycled, and is copied before the first
 * write unless [inPlace] allows otherwise.
 */
internal class BitmapPhoto(
    override val size: Size,
    override val orientation: Int,
    override val focal35mm: Double?,
    val exif: ExifInterface? = null,
    private val callers: Bitmap? = null,
    private val inPlace: Boolean = false,
    private val load: () -> Bitmap,
) : Photo {
    private var loaded: Bitmap? = null
    private val replacing = Paint().apply { blendMode = BlendMode.SRC }

    val bitmap: Bitmap
        @Synchronized get() = loaded ?: load().let {
            loaded = it
            if (it.config == Bitmap.Config.ARGB_8888) it else replaceByCopy(it)
        }

    // getPixels and setPixels convert to and from sRGB, which would dull a Display P3 photo. So each strip of such a
    // photo passes through a small bitmap, whose label is changed without touching its values.
    @Synchronized
    override fun read(top: Int, rows: Int, argb: IntArray) {
        if (bitmap.colorSpace == SRGB) return bitmap.getPixels(argb, 0, size.width, 0, top, size.width, rows)
        val strip = Bitmap.createBitmap(size.width, rows, Bitmap.Config.ARGB_8888, true, bitmap.colorSpace ?: SRGB)
        Canvas(strip).drawBitmap(bitmap, area(top, rows), area(0, rows), replacing)
        strip.setColorSpace(SRGB)
        strip.getPixels(argb, 0, size.width, 0, 0, size.width, rows)
        strip.recycle()
    }

    @Synchronized
    override fun write(top: Int, rows: Int, argb: IntArray) {
        if (!bitmap.isMutable || bitmap === callers && !inPlace) replaceByCopy(bitmap)
        dropGainMap()
        if (bitmap.colorSpace == SRGB) return bitmap.setPixels(argb, 0, size.width, 0, top, size.width, rows)
        val strip = Bitmap.createBitmap(argb, size.width, rows, Bitmap.Config.ARGB_8888)
        strip.setColorSpace(bitmap.colorSpace ?: SRGB)
        Canvas(bitmap).drawBitmap(strip, null, area(top, rows), replacing)
        strip.recycle()
    }

    @Synchronized
    override fun release() {
        if (loaded !== callers) loaded?.recycle()
        loaded = null
    }

    /** Upright, and no longer than [maxSide]. */
    fun preview(maxSide: Int): Bitmap {
        val scale = minOf(1f, maxSide.toFloat() / maxOf(size.width, size.height))
        val upright = Matrix().apply {
            setScale(scale, scale)
            postRotate(listOf(0f, 0f, 180f, 180f, 90f, 90f, 270f, 270f)[orientation - 1])
            if (orientation in listOf(2, 4, 5, 7)) postScale(-1f, 1f)
        }
        return Bitmap.createBitmap(bitmap, 0, 0, size.width, size.height, upright, true)
    }

    /** An Ultra HDR photo's gain map still holds the reflection. */
    private fun dropGainMap() {
        if (Build.VERSION.SDK_INT >= 34 && bitmap.hasGainmap()) bitmap.gainmap = null
    }

    private fun area(top: Int, rows: Int) = Rect(0, top, size.width, top + rows)

    private fun replaceByCopy(source: Bitmap): Bitmap {
        val copy = source.copy(Bitmap.Config.ARGB_8888, true) ?: throw OutOfMemoryError()
        release()
        loaded = copy
        return copy
    }
}
