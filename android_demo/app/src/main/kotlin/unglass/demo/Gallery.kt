package unglass.demo

import android.content.ContentValues
import android.content.Context
import android.os.Environment
import android.provider.MediaStore.Images.Media
import unglass.android.Cleaned
import unglass.core.UnglassException
import java.io.File
import java.nio.file.Files

val GALLERY_FOLDER = "${Environment.DIRECTORY_PICTURES}/unglass"

/** Needs no permission. Other apps see the photo only once it is whole. */
fun Context.saveToGallery(cleaned: Cleaned) {
    val jpeg = File(cacheDir, "cleaned.jpg").also { cleaned.saveJpeg(it) }
    val values = ContentValues().apply {
        put(Media.DISPLAY_NAME, "unglass-${timestamp()}.jpg")
        put(Media.MIME_TYPE, "image/jpeg")
        put(Media.RELATIVE_PATH, GALLERY_FOLDER)
        put(Media.IS_PENDING, 1)
    }
    fun refusal() = UnglassException("the gallery does not take the photo")
    val uri = contentResolver.insert(Media.EXTERNAL_CONTENT_URI, values) ?: throw refusal()
    try {
        (contentResolver.openOutputStream(uri) ?: throw refusal()).use { Files.copy(jpeg.toPath(), it) }
        contentResolver.update(uri, ContentValues().apply { put(Media.IS_PENDING, 0) }, null, null)
    } catch (error: Exception) {
        contentResolver.delete(uri, null, null)
        throw error
    } finally {
        jpeg.delete()
    }
}
