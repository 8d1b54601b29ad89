package unglass.demo

import android.content.Context
import android.media.ExifInterface
import unglass.android.focal35mm
import unglass.core.Capture
import unglass.core.CaptureFolder
import unglass.core.Held
import unglass.core.Shot
import unglass.core.Size
import unglass.demo.camera.Frame
import java.io.File
import java.time.LocalDateTime
import java.time.format.DateTimeFormatter
import kotlin.math.roundToInt

/** A photo, and what was known at its shutter. */
class Taken(val frame: Frame, val shot: Shot)

fun timestamp(): String = LocalDateTime.now().format(DateTimeFormatter.ofPattern("yyyyMMdd-HHmmss"))

/** Replaces the last capture, with the folder that `unglass run` reads. */
fun Context.storeCapture(first: Taken, second: Taken): File {
    val captures = File(cacheDir, "captures").apply { deleteRecursively() }
    val pair = CaptureFolder(File(captures, "capture-${timestamp()}").apply { mkdirs() })
    first.writeTo(pair.view1)
    second.writeTo(pair.view2)
    pair.write(Capture(first.shot, second.shot))
    return pair.folder
}

private fun Taken.writeTo(file: File) {
    val stream = frame.stream
    file.writeBytes(frame.jpeg)
    ExifInterface(file).apply {
        // A camera turns or tags its own JPEGs, but often leaves out the focal length that the model needs.
        if (!stream.isJpeg) {
            setAttribute(ExifInterface.TAG_ORIENTATION, "${Held(shot.orientation).exifTag(stream.sensorDegrees)}")
        }
        stream.lens.focal35mm(Size(stream.size.width, stream.size.height))?.let {
            setAttribute(ExifInterface.TAG_FOCAL_LENGTH_IN_35MM_FILM, "${it.roundToInt()}")
        }
        saveAttributes()
    }
}
