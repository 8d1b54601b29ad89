package unglass.android

import android.content.Context
import android.graphics.Bitmap
import android.graphics.BitmapFactory
import android.media.ExifInterface
import android.net.Uri
import unglass.core.Size
import unglass.core.UnglassException
import unglass.core.explained
import java.io.File
import java.io.FileNotFoundException
import java.io.IOException
import java.io.InputStream

/** A photo to give to [Unglass]. Nothing is read until it is needed. */
class Picture private constructor(
    /** Takes the least length that its shorter side must keep, or null for the full size. */
    internal val open: (Int?) -> BitmapPhoto,
) {
    /** Upright, and no longer than [maxSide]. It decodes, so call it off the main thread. */
    fun preview(maxSide: Int): Bitmap = open(maxSide / 2).run { preview(maxSide).also { release() } }

    companion object {
        /**
         * [orientation] is the EXIF tag that would make the pixels upright. With [inPlace], a mutable `ARGB_8888`
         * bitmap is cleaned where it is, and no full-size copy is made.
         */
        fun of(bitmap: Bitmap, orientation: Int = 1, focal35mm: Double? = null, inPlace: Boolean = false) = Picture {
            if (bitmap.isRecycled) throw UnglassException("the bitmap has been recycled")
            val size = Size(bitmap.width, bitmap.height)
            BitmapPhoto(size, orientation, focal35mm, callers = bitmap, inPlace = inPlace) { bitmap }
        }

        fun of(file: File) = encoded(file.name, file::inputStream)

        /** A JPEG as a camera delivers it, or any other format that Android decodes. */
        fun of(encoded: ByteArray) = encoded("the photo", encoded::inputStream)

        fun of(context: Context, uri: Uri): Picture {
            val resolver = context.applicationContext.contentResolver
            return encoded("$uri") { resolver.openInputStream(uri) ?: throw FileNotFoundException("its app crashed") }
        }

        // BitmapFactory leaves the pixels as they are stored; ImageDecoder needs a second copy to turn them.
        private fun encoded(name: String, stream: () -> InputStream) = Picture { leastSide ->
            fun <T> reading(read: (InputStream) -> T) =
                explained<Exception, _>("cannot read $name") { stream().buffered().use(read) }
            fun undecodable() = UnglassException("$name is no photo that Android decodes, or too large for the memory")

            val options = BitmapFactory.Options().apply { inJustDecodeBounds = true }
            fun decode() = reading { BitmapFactory.decodeStream(it, null, options) }
            decode()
            if (options.outWidth <= 0) throw undecodable()
            // Only a JPEG is averaged as it is reduced: other formats would skip pixels.
            if (leastSide != null && options.outMimeType == "image/jpeg") {
                val reduction = minOf(options.outWidth, options.outHeight) / maxOf(leastSide, 1)
                options.inSampleSize = reduction.coerceIn(1, 8).takeHighestOneBit()
                decode()
            }
            val exif = reading(::exifOrNull)
            BitmapPhoto(
                Size(options.outWidth, options.outHeight),
                exif?.getAttributeInt(ExifInterface.TAG_ORIENTATION, 1)?.takeIf { it in 1..8 } ?: 1,
                exif?.getAttributeInt(ExifInterface.TAG_FOCAL_LENGTH_IN_35MM_FILM, 0)?.takeIf { it > 0 }?.toDouble(),
                exif,
            ) {
                options.inJustDecodeBounds = false
                options.inMutable = true
                decode() ?: throw undecodable()
            }
        }

        private fun exifOrNull(stream: InputStream) = try {
            ExifInterface(stream)
        } catch (_: IOException) {
            null // damaged metadata does not spoil the pixels
        }
    }
}
