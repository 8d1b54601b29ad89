package unglass.demo

import android.graphics.Bitmap
import android.graphics.BitmapFactory
import android.graphics.ColorSpace
import android.graphics.Gainmap
import android.net.Uri
import android.os.Looper
import unglass.android.Cleaned
import unglass.android.Picture
import unglass.android.Unglass
import unglass.core.UnglassException
import unglass.demo.camera.Plane
import unglass.demo.camera.packNv21
import java.nio.ByteBuffer
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertFalse
import kotlin.test.assertNull
import kotlin.test.assertSame
import kotlin.test.assertTrue

class LibraryTest : OnAndroid() {
    private fun bitmap(name: String) =
        BitmapFactory.decodeFile(file(name).path, BitmapFactory.Options().apply { inMutable = true })

    @Test
    fun `large sideways files are cleaned off the main thread, with the bundle in the assets`() {
        var result: Result<Cleaned>? = null
        val loopers = mutableSetOf<Looper?>()
        val views = Picture.of(file("sideways1.jpg")) to Picture.of(app, Uri.fromFile(file("sideways2.jpg")))
        Unglass(app).remove(views.first, views.second, onProgress = { loopers += Looper.myLooper() }) { result = it }
        assertNull(result)
        waitUntil { result != null }
        assertEquals(setOf<Looper?>(Looper.getMainLooper()), loopers)
        result!!.getOrThrow().saveJpeg(file("sideways-cleaned.jpg")) // Python compares it with its own
    }

    @Test
    fun `a cancelled job stays silent, and the next one runs`() {
        val heard = mutableListOf<String>()
        val photo = Picture.of(file("view1.jpg").readBytes())
        app.unglass.remove(photo, photo) { heard += "cancelled" }.cancel()
        app.unglass.remove(photo, photo) { heard += "${it.getOrThrow().unchanged}" }
        waitUntil { heard.isNotEmpty() }
        assertEquals(listOf("SAME_PHOTO"), heard)
    }

    @Test
    fun `a bitmap keeps its colour space and its values, and is written only if that is asked`() {
        val second = Picture.of(file("view2.jpg"))
        val plain = bitmap("view1.jpg")
        val expected = app.unglass.removeNow(Picture.of(plain), second).bitmap
        assertTrue(plain.sameAs(bitmap("view1.jpg")) && levelsApart(plain, expected) > 1)

        val p3 = ColorSpace.get(ColorSpace.Named.DISPLAY_P3)
        val wide = bitmap("view1.jpg").apply {
            setColorSpace(p3)
            gainmap = Gainmap(Bitmap.createBitmap(8, 8, Bitmap.Config.ALPHA_8))
        }
        val cleaned = app.unglass.removeNow(Picture.of(wide, inPlace = true), second)
        assertSame(wide, cleaned.bitmap)
        assertEquals(0.0, levelsApart(expected, wide))
        assertFalse(wide.hasGainmap())
        cleaned.saveJpeg(file("wide.jpg"))
        assertEquals(p3, bitmap("wide.jpg").colorSpace)

        val narrow = plain.copy(Bitmap.Config.RGB_565, false)
        assertTrue(levelsApart(expected, app.unglass.removeNow(Picture.of(narrow), second).bitmap) < 5)
        assertFalse(narrow.isRecycled)
    }

    @Test
    fun `previews are upright`() {
        for (tag in 1..8) {
            val preview = Picture.of(bitmap("upright1.png"), orientation = tag).preview(1000)
            assertEquals(0.0, levelsApart(bitmap("upright$tag.png"), preview), "tag $tag")
        }
        assertEquals(225 to 300, Picture.of(file("sideways1.jpg")).preview(300).run { width to height })
    }

    @Test
    fun `what is no photo is refused`() {
        for ((picture, words) in mapOf(
            Picture.of(file("runs.json")) to "runs.json is no photo",
            Picture.of(file("absent.jpg")) to "cannot read absent.jpg",
            Picture.of(bitmap("view1.jpg").apply { recycle() }) to "recycled",
        )) {
            val refusal = assertFailsWith<UnglassException> { app.unglass.removeNow(picture) }
            assertContains(refusal.message.orEmpty(), words)
        }
    }

    @Test
    fun `padded and interleaved planes are packed`() {
        fun plane(text: String, rowStride: Int, pixelStride: Int) =
            Plane(ByteBuffer.wrap(text.toByteArray()), rowStride, pixelStride)
        val luma = plane("abcd..efgh..ijkl..mnop", 6, 1)
        val packed = packNv21(luma, plane("1.2..3.4", 5, 2), plane("56.78", 3, 1), 4, 4)
        assertEquals("abcdefghijklmnop51627384", String(packed))
    }
}
