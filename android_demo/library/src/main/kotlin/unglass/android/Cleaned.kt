package unglass.android

import android.graphics.Bitmap
import android.media.ExifInterface
import unglass.core.Outcome
import unglass.core.Unchanged
import unglass.core.explained
import java.io.File
import java.io.IOException
import java.nio.file.Files
import java.nio.file.StandardCopyOption

/** What stays true of a cleaned photo. The thumbnail is left out, since it shows the reflection. */
private val KEPT_TAGS = """
    Make Model Artist Copyright DateTime DateTimeOriginal SubSecTimeOriginal OffsetTimeOriginal
    ExposureTime FNumber ISOSpeedRatings FocalLength FocalLengthIn35mmFilm
    GPSLatitude GPSLatitudeRef GPSLongitude GPSLongitudeRef GPSAltitude GPSAltitudeRef
""".trim().split(Regex("\\s+"))

/** View 1 without its reflection, or as it was if [unchanged] says why. */
class Cleaned internal constructor(private val photo: BitmapPhoto, outcome: Outcome) {
    /** At full size, in view 1's colour space, and lying as view 1 is stored: [orientation] makes it upright. */
    val bitmap: Bitmap = photo.bitmap
    val orientation: Int = photo.orientation

    /** The model's estimate of the chance that it improves the photo, if it has one. */
    val confidence: Float? = outcome.confidence
    val unchanged: Unchanged? = outcome.unchanged

    /** Upright, and no longer than [maxSide], for the screen. */
    fun preview(maxSide: Int): Bitmap = photo.preview(maxSide)

    /** With the colour profile, and view 1's camera, time and place. Call it off the main thread. */
    fun saveJpeg(file: File, quality: Int = 95): Unit = explained<IOException, _>("cannot write $file") {
        val draft = File.createTempFile(".unglass", ".jpg", file.absoluteFile.parentFile)
        try {
            val encoded = draft.outputStream().use { bitmap.compress(Bitmap.CompressFormat.JPEG, quality, it) }
            if (!encoded) throw IOException("the JPEG encoder failed")
            ExifInterface(draft).apply {
                for (tag in KEPT_TAGS) photo.exif?.getAttribute(tag)?.let { setAttribute(tag, it) }
                setAttribute(ExifInterface.TAG_ORIENTATION, "$orientation")
                saveAttributes()
            }
            Files.move(draft.toPath(), file.toPath(), StandardCopyOption.ATOMIC_MOVE)
        } finally {
            draft.delete()
        }
    }
}
