package unglass.demo.camera

import android.graphics.ImageFormat
import android.graphics.Rect
import android.graphics.YuvImage
import android.media.Image
import java.io.ByteArrayOutputStream
import java.nio.ByteBuffer

private const val JPEG_QUALITY = 97

/** One lens's still. */
class Frame(val stream: Stream, val jpeg: ByteArray)

/** One of a YUV image's planes, whose rows may be padded and whose values may be interleaved with another's. */
class Plane(val buffer: ByteBuffer, val rowStride: Int, val pixelStride: Int)

fun Image.toJpeg(): ByteArray {
    if (format == ImageFormat.JPEG) return planes[0].buffer.run { ByteArray(remaining()).also { get(it) } }
    val (y, u, v) = planes.map { Plane(it.buffer, it.rowStride, it.pixelStride) }
    val image = YuvImage(packNv21(y, u, v, width, height), ImageFormat.NV21, width, height, null)
    val out = ByteArrayOutputStream()
    check(image.compressToJpeg(Rect(0, 0, width, height), JPEG_QUALITY, out)) { "the JPEG encoder failed" }
    return out.toByteArray()
}

/** All of Y, then V and U in turns at half the size. */
fun packNv21(y: Plane, u: Plane, v: Plane, width: Int, height: Int): ByteArray {
    val packed = ByteArray(width * height * 3 / 2)
    fun Plane.copy(columns: Int, rows: Int, first: Int, step: Int) {
        val line = ByteArray((columns - 1) * pixelStride + 1) // the last row ends at its last value
        for (row in 0 until rows) {
            buffer.position(row * rowStride)
            buffer.get(line)
            for (column in 0 until columns) packed[first + row * width + column * step] = line[column * pixelStride]
        }
    }
    y.copy(width, height, first = 0, step = 1)
    v.copy(width / 2, height / 2, first = width * height, step = 2)
    u.copy(width / 2, height / 2, first = width * height + 1, step = 2)
    return packed
}
